#include "litesmith/about.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <string>

#include "guards/guards.h"
#include "tensorflow/lite/schema/schema_utils.h"
#include "tailoring/this_build.h"

namespace litesmith {
namespace {

// Lines, each of which is there once.
struct UniqueLines {
  std::string text = "\n";
  int count = 0;

  void Add(const char* format, ...) {
    char line[256] = "\n";
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(line + 1, sizeof line - 1, format, arguments);
    va_end(arguments);
    if (text.find(line) != std::string::npos) return;
    text.append(line + 1).push_back('\n');
    ++count;
  }
};

void CheckNode(const tflite::OperatorCode& code, const tflite::Operator& node,
               const tflite::SubGraph& graph, UniqueLines& reasons) {
  const tflite::BuiltinOperator builtin = tflite::GetBuiltinCode(&code);
  const bool is_named = builtin == tflite::BuiltinOperator_CUSTOM && code.custom_code();
  const char* name = is_named ? code.custom_code()->c_str() : EnumNameBuiltinOperator(builtin);
  const Op* op = Find(builtin, name);
  if (is_named && ExternalLibrary(name)) return;
  if (!op && *name) return reasons.Add("It needs %s, which this runtime lacks.", name);
  if (!op) return reasons.Add("It needs op %d, which is newer than this runtime.", builtin);
  if (code.version() < op->min_version || code.version() > op->max_version) {
    reasons.Add("It needs version %d of %s, and this runtime has %d to %d.", code.version(), name,
                op->min_version, op->max_version);
  }
  for (const auto* indices : {node.inputs(), node.outputs()}) {
    if (!indices || !graph.tensors()) continue;
    for (const uint32_t index : *indices) {
      if (index >= graph.tensors()->size()) continue;  // An optional input that is left out.
      const tflite::TensorType type = graph.tensors()->Get(index)->type();
      if (op->Has(type)) continue;
      reasons.Add("It needs %s for %s, which this runtime lacks.", name, EnumNameTensorType(type));
    }
  }
}

void CheckModel(const void* data, size_t size, UniqueLines& reasons) {
  // The weights of a model over 2 GB come after its flatbuffer.
  flatbuffers::Verifier verifier(static_cast<const uint8_t*>(data),
                                 std::min<size_t>(size, FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  const bool is_sound = data && guards::IsSize(size) && tflite::VerifyModelBuffer(verifier);
  const tflite::Model* model = is_sound ? tflite::GetModel(data) : nullptr;
  if (!model || !model->subgraphs()) return reasons.Add("It is damaged, or is not a model.");
  const auto* codes = model->operator_codes();
  for (const tflite::SubGraph* graph : *model->subgraphs()) {
    if (!graph->operators()) continue;
    for (const tflite::Operator* node : *graph->operators()) {
      if (!codes || node->opcode_index() >= codes->size()) return reasons.Add("It is damaged.");
      CheckNode(*codes->Get(node->opcode_index()), *node, *graph, reasons);
    }
  }
}

}  // namespace
}  // namespace litesmith

const char* TfLiteSmithVersion() { return litesmith::Version(); }

const char* TfLiteSmithOpName(int position) {
  const auto ops = litesmith::Ops();
  return static_cast<size_t>(position) < ops.size() ? ops[position].Name() : nullptr;
}

const char* TfLiteSmithKernelFamily(int position) {
  return position < 0 ? nullptr : litesmith::KernelFamily(position);
}

const char* TfLiteSmithDescription() { return litesmith::Description(); }

int TfLiteSmithCheckModel(const void* model, size_t size, char* reasons, size_t capacity) {
  litesmith::UniqueLines found;
  if (const char* cpu = litesmith::UnmetCpu()) found.Add("This runtime needs %s or newer.", cpu);
  litesmith::CheckModel(model, size, found);
  if (reasons && litesmith::guards::IsSize(capacity)) {
    // Some C libraries refuse a capacity above INT_MAX.
    std::snprintf(reasons, std::min(capacity, found.text.size()), "%s", found.text.c_str() + 1);
  }
  return found.count;
}
