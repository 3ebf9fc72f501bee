// The inner tensors that stay readable after a run: those that the build names, and those asked for.
// The list is beside the subgraphs and not in them, since Bazel's delegates know their layout.
#include <cstring>
#include <forward_list>
#include <mutex>
#include <vector>

#include "litesmith/session.h"
#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/c/c_api_internal.h"
#include "tensorflow/lite/core/subgraph.h"
#include "tailoring/this_build.h"

namespace litesmith {
namespace {

struct KeptTensor {
  const tflite::Subgraph* graph;
  int tensor;
};

struct Registry {
  std::mutex mutex;
  std::forward_list<KeptTensor> list;
};

Registry& registry() {
  static Registry* const shared = new Registry;  // An interpreter may outlive static destructors.
  return *shared;
}

bool IsNamedByTheBuild(const TfLiteTensor& tensor) {
  for (const char* name : KeptTensorNames()) {
    if (tensor.name && !std::strcmp(tensor.name, name)) return true;
  }
  return false;
}

// XNNPACK runs a DEQUANTIZE or DENSIFY of a constant once, into memory of its own.
bool IsUnpackedWeight(const tflite::Subgraph& graph, int index) {
  for (size_t at = graph.nodes_size();
       at--;) {  // Backwards, to meet a DENSIFY behind a DEQUANTIZE.
    const auto& [node, op] = graph.nodes_and_registration()[at];
    if (node.inputs->size != 1 || node.outputs->size != 1 || node.outputs->data[0] != index)
      continue;
    if (op.builtin_code == kTfLiteBuiltinDensify) return true;
    if (op.builtin_code != kTfLiteBuiltinDequantize) return false;
    const TfLiteTensor* input = graph.tensor(node.inputs->data[0]);
    if (input && input->allocation_type == kTfLiteMmapRo) return true;
    index = node.inputs->data[0];
  }
  return false;
}

}  // namespace

// Sets `outputs` to a graph's outputs and its kept tensors, and returns whether it keeps any.
bool AddKeptTensors(const tflite::Subgraph& graph, std::vector<int>& outputs) {
  std::vector<int> kept = graph.outputs();
  if (!KeptTensorNames().empty() && graph.GetSubgraphIndex() == 0) {
    for (int index = 0; graph.tensor(index); ++index) {
      if (IsNamedByTheBuild(*graph.tensor(index))) kept.push_back(index);
    }
  }
  std::lock_guard<std::mutex> lock(registry().mutex);
  for (const KeptTensor& entry : registry().list) {
    if (entry.graph == &graph) kept.push_back(entry.tensor);
  }
  if (kept.size() == graph.outputs().size()) return false;
  if (kept != outputs) outputs = std::move(kept);  // A caller may be walking the last answer.
  return true;
}

void ForgetKeptTensors(const tflite::Subgraph& graph) {
  std::lock_guard<std::mutex> lock(registry().mutex);
  registry().list.remove_if([&graph](const KeptTensor& kept) { return kept.graph == &graph; });
}

TfLiteStatus KeepTensor(tflite::Subgraph& graph, int index) {
  if (!graph.tensor(index)) {
    graph.ReportError("There is no tensor %d to keep.", index);
    return kTfLiteError;
  }
  if (IsUnpackedWeight(graph, index)) {
    graph.ReportError("Tensor %d is an unpacked weight, which cannot be kept.", index);
    return kTfLiteError;
  }
  for (size_t other = 0; other < graph.tensors_size(); ++other) {
    const TfLiteTensor& tensor = *graph.tensor(other);
    if (tensor.delegate || (tensor.allocation_type == kTfLiteArenaRw && tensor.data.raw)) {
      graph.ReportError("Keep tensors before adding delegates, and before allocating.");
      return kTfLiteError;
    }
  }
  std::lock_guard<std::mutex> lock(registry().mutex);
  registry().list.push_front({&graph, index});
  return kTfLiteOk;
}

}  // namespace litesmith

TfLiteStatus TfLiteSmithInterpreterKeepTensor(TfLiteInterpreter* interpreter, int index) {
  if (!interpreter) return kTfLiteError;
  return litesmith::KeepTensor(interpreter->impl->primary_subgraph(), index);
}
