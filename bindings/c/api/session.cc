#include "litesmith/session.h"

#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <forward_list>
#include <iterator>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "guards/guards.h"
#include "tensorflow/lite/c/c_api_internal.h"
#include "tensorflow/lite/core/create_op_resolver.h"
#include "tensorflow/lite/core/interpreter.h"
#include "tensorflow/lite/core/interpreter_builder.h"
#include "tensorflow/lite/core/model_builder.h"
#include "tensorflow/lite/interpreter_options.h"

namespace guards = litesmith::guards;

namespace {

struct Reporter : tflite::ErrorReporter {
  std::string text, taken;

  int Report(const char* format, va_list arguments) override {
    char line[1024];
    const int length = std::vsnprintf(line, sizeof line, format, arguments);
    if (text.size() < 16 * sizeof line) text += line;  // Warnings must not pile up for ever.
    return length;
  }
};

struct WithoutDelegates : tflite::MutableOpResolver {
  explicit WithoutDelegates(const tflite::MutableOpResolver& ops) { AddAll(ops); }
};

// Changes when the address or the shape of one of a graph's inputs or outputs does.
uint64_t Layout(tflite::Subgraph& graph) {
  uint64_t hash = 0;
  const auto mix = [&hash](uint64_t value) { hash = (hash ^ value) * 0x100000001b3; };
  for (const std::vector<int>* indices : {&graph.inputs(), &graph.outputs()}) {
    for (const int index : *indices) {
      const TfLiteTensor* tensor = graph.tensor(index);
      if (!tensor || !tensor->dims) continue;
      mix(reinterpret_cast<uintptr_t>(tensor->data.raw));
      mix(tensor->dims->size);
      for (int axis = 0; axis < tensor->dims->size; ++axis) mix(tensor->dims->data[axis]);
    }
  }
  return hash;
}

}  // namespace

// Each member must outlive those after it.
struct TfLiteSmithSession {
  Reporter reporter;
  TfLiteModel model;
  std::forward_list<std::string> names;  // Of custom ops.
  std::unique_ptr<tflite::MutableOpResolver> resolver;
  std::unique_ptr<tflite::Interpreter> interpreter;
  int last_invoked = 0;
};

namespace litesmith {

TfLiteStatus KeepTensor(tflite::Subgraph& graph, int index);  // In kept_tensors.cc.

// Whether there is a session, and it did not fail.
static bool IsUsable(TfLiteSmithSession* session) { return session && session->interpreter; }

// Null unless the session works, and has such a graph.
static tflite::Subgraph* Graph(TfLiteSmithSession* session, int subgraph) {
  if (!IsUsable(session)) return nullptr;
  tflite::Subgraph* graph = session->interpreter->subgraph(subgraph);
  if (!graph) TF_LITE_REPORT_ERROR(&session->reporter, "There is no subgraph %d.", subgraph);
  return graph;
}

static bool IsSide(int side) { return side == kTfLiteSmithInputs || side == kTfLiteSmithOutputs; }

static bool AreOps(const TfLiteSmithCustomOp* ops, int count) {
  if (!guards::IsArraySize(count) || (count && !ops)) return false;
  for (const TfLiteSmithCustomOp* op = ops; op != ops + count; ++op) {
    if (!op->name || !op->registration) return false;
    if (!guards::AreVersions(op->min_version, op->max_version)) return false;
  }
  return true;
}

static TfLiteSmithSession* Refuse(TfLiteSmithSession* session, const char* reason) {
  session->reporter.text = reason;
  return session;
}

// Gives a session that has its model an interpreter, or else an error.
static TfLiteSmithSession* Build(TfLiteSmithSession* session, int threads, int flags,
                                 const TfLiteSmithCustomOp* ops, int op_count) {
  const tflite::FlatBufferModel* model = session->model.impl.get();
  if (!model) return session;
  if (threads > guards::kMaxThreads) return Refuse(session, "num_threads is too large.");
  if (!AreOps(ops, op_count)) return Refuse(session, "A custom op lacks a name, code or versions.");
  session->resolver = tflite::CreateOpResolver();
  if (flags & kTfLiteSmithWithoutDefaultDelegates) {
    session->resolver = std::make_unique<WithoutDelegates>(*session->resolver);
  }
  for (const TfLiteSmithCustomOp* op = ops; op != ops + op_count; ++op) {
    session->names.push_front(op->name);
    session->resolver->AddCustom(session->names.front().c_str(), op->registration, op->min_version,
                                 op->max_version);
  }
  tflite::InterpreterOptions options;
  options.SetPreserveAllTensors(flags & kTfLiteSmithPreserveAllTensors);
  options.SetDisableDelegateClustering(flags & kTfLiteSmithNoDelegateClustering);
  options.SetCompressQuantizationZeroPoints(flags & kTfLiteSmithCompressZeroPoints);
  tflite::InterpreterBuilder builder(model->GetModel(), *session->resolver, &session->reporter,
                                     &options, model->allocation());
  if (builder.SetNumThreads(threads) != kTfLiteOk || builder(&session->interpreter) != kTfLiteOk) {
    session->interpreter.reset();
  } else {
    session->reporter.text.clear();  // Unresolved custom ops are reported again where they matter.
  }
  return session;
}

}  // namespace litesmith

using litesmith::Graph;
using litesmith::IsSide;
using litesmith::IsUsable;

TfLiteSmithSession* TfLiteSmithCreate(const char* path, const void* data, size_t size, int threads,
                                      int flags) {
  return TfLiteSmithCreateWithOps(path, data, size, threads, flags, nullptr, 0);
}

TfLiteSmithSession* TfLiteSmithCreateWithOps(const char* path, const void* data, size_t size,
                                             int threads, int flags, const TfLiteSmithCustomOp* ops,
                                             int op_count) {
  using Model = tflite::FlatBufferModel;
  auto* session = new TfLiteSmithSession;
#ifdef __wasm__
  path = nullptr;  // It has no files, and so imports nothing to open one.
#endif
  if (!path && !(data && guards::IsSize(size)))
    return litesmith::Refuse(session, "There is no model.");
  session->model.impl = path ? Model::VerifyAndBuildFromFile(path, nullptr, &session->reporter)
                             : Model::VerifyAndBuildFromBuffer(static_cast<const char*>(data), size,
                                                               nullptr, &session->reporter);
  return litesmith::Build(session, threads, flags, ops, op_count);
}

TfLiteSmithSession* TfLiteSmithCreateFromModel(const TfLiteModel* model, int threads, int flags,
                                               const TfLiteSmithCustomOp* ops, int op_count) {
  auto* session = new TfLiteSmithSession;
  if (!model) return litesmith::Refuse(session, "There is no model.");
  session->model = *model;
  return litesmith::Build(session, threads, flags, ops, op_count);
}

void TfLiteSmithDelete(TfLiteSmithSession* session) { delete session; }

const char* TfLiteSmithTakeError(TfLiteSmithSession* session) {
  if (!session) return "";
  session->reporter.taken = std::move(session->reporter.text);
  session->reporter.text.clear();
  return session->reporter.taken.c_str();
}

const TfLiteModel* TfLiteSmithModel(TfLiteSmithSession* session) {
  return session && session->model.impl ? &session->model : nullptr;
}

int TfLiteSmithSubgraphCount(TfLiteSmithSession* session) {
  return IsUsable(session) ? session->interpreter->subgraphs_size() : 0;
}

int TfLiteSmithTensorCount(TfLiteSmithSession* session, int subgraph) {
  const tflite::Subgraph* graph = Graph(session, subgraph);
  return graph ? graph->tensors_size() : 0;
}

TfLiteTensor* TfLiteSmithTensor(TfLiteSmithSession* session, int subgraph, int index) {
  tflite::Subgraph* graph = Graph(session, subgraph);
  return graph ? graph->tensor(index) : nullptr;
}

const char* TfLiteSmithNodeName(TfLiteSmithSession* session, int node) {
  if (!IsUsable(session)) return nullptr;
  const auto* found = session->interpreter->node_and_registration(node);
  if (!found) return nullptr;
  const auto code = static_cast<tflite::BuiltinOperator>(found->second.builtin_code);
  const bool named = code == tflite::BuiltinOperator_CUSTOM && found->second.custom_name;
  return named ? found->second.custom_name : tflite::EnumNameBuiltinOperator(code);
}

int TfLiteSmithNode(TfLiteSmithSession* session, int index, const TfLiteNode** node,
                    const TfLiteRegistration** registration) {
  if (!IsUsable(session) || !node || !registration) return 0;
  const auto* found = session->interpreter->node_and_registration(index);
  if (!found) return 0;
  *node = &found->first;
  *registration = &found->second;
  return 1;
}

int TfLiteSmithExecutionPlan(TfLiteSmithSession* session, const int** nodes) {
  if (!IsUsable(session) || !nodes) return 0;
  *nodes = session->interpreter->execution_plan().data();
  return session->interpreter->execution_plan().size();
}

int TfLiteSmithTensorIndices(TfLiteSmithSession* session, int node, TfLiteSmithSide side,
                             const int** indices) {
  if (!IsUsable(session) || !IsSide(side) || !indices) return 0;
  const tflite::Interpreter& interpreter = *session->interpreter;
  if (const auto* found = interpreter.node_and_registration(node)) {
    const TfLiteIntArray* list = side ? found->first.outputs : found->first.inputs;
    *indices = list->data;
    return list->size;
  }
  return node == -1 ? TfLiteSmithGraphTensors(session, 0, side, indices) : 0;
}

int TfLiteSmithGraphTensors(TfLiteSmithSession* session, int subgraph, TfLiteSmithSide side,
                            const int** indices) {
  const tflite::Subgraph* graph = Graph(session, subgraph);
  if (!graph || !IsSide(side) || !indices) return 0;
  const std::vector<int>& list = side ? graph->outputs() : graph->inputs();
  *indices = list.data();
  return list.size();
}

const char* TfLiteSmithSignature(TfLiteSmithSession* session, int position, int* subgraph) {
  if (!IsUsable(session) || !subgraph) return nullptr;
  const std::vector<const std::string*> keys = session->interpreter->signature_keys();
  if (static_cast<size_t>(position) >= keys.size()) return nullptr;
  *subgraph = session->interpreter->GetSubgraphIndexFromSignature(keys[position]->c_str());
  return keys[position]->c_str();
}

const char* TfLiteSmithSignatureTensor(TfLiteSmithSession* session, const char* key,
                                       TfLiteSmithSide side, int position, int* tensor) {
  if (!IsUsable(session) || !key || !IsSide(side) || !tensor) return nullptr;
  const auto& tensors = side ? session->interpreter->signature_outputs(key)
                             : session->interpreter->signature_inputs(key);
  if (static_cast<size_t>(position) >= tensors.size()) return nullptr;
  const auto entry = std::next(tensors.begin(), position);
  *tensor = entry->second;
  return entry->first.c_str();
}

TfLiteStatus TfLiteSmithKeepTensor(TfLiteSmithSession* session, int index) {
  if (!IsUsable(session)) return kTfLiteError;
  return litesmith::KeepTensor(session->interpreter->primary_subgraph(), index);
}

TfLiteStatus TfLiteSmithSetThreads(TfLiteSmithSession* session, int threads) {
  if (!IsUsable(session)) return kTfLiteError;
  return session->interpreter->SetNumThreads(threads);
}

TfLiteStatus TfLiteSmithAddDelegate(TfLiteSmithSession* session, TfLiteDelegate* delegate) {
  if (!IsUsable(session)) return kTfLiteError;
  return session->interpreter->ModifyGraphWithDelegate(delegate);
}

TfLiteStatus TfLiteSmithResize(TfLiteSmithSession* session, int subgraph, int index,
                               const int* shape, int rank, int strict) {
  tflite::Subgraph* graph = Graph(session, subgraph);
  if (!graph || !guards::CheckShape(*graph, shape, rank)) return kTfLiteError;
  const std::vector<int> dims(shape, shape + rank);
  return strict ? graph->ResizeInputTensorStrict(index, dims)
                : graph->ResizeInputTensor(index, dims);
}

TfLiteStatus TfLiteSmithAllocate(TfLiteSmithSession* session, const char* key) {
  if (!IsUsable(session)) return kTfLiteError;
  if (!key) return session->interpreter->AllocateTensors();
  auto* runner = session->interpreter->GetSignatureRunner(key);  // Applies the default delegate.
  return runner ? runner->AllocateTensors() : kTfLiteError;
}

TfLiteStatus TfLiteSmithResetVariables(TfLiteSmithSession* session) {
  if (!IsUsable(session)) return kTfLiteError;
  tflite::Interpreter& interpreter = *session->interpreter;
  for (const int index : interpreter.variables()) {
    const TfLiteTensor* tensor = interpreter.tensor(index);
    if (tensor->bytes && !tensor->data.raw) {
      TF_LITE_REPORT_ERROR(&session->reporter, "The variables have not been allocated.");
      return kTfLiteError;
    }
  }
  return interpreter.ResetVariableTensors();
}

int TfLiteSmithInvoke(TfLiteSmithSession* session, int subgraph) {
  tflite::Subgraph* graph = Graph(session, subgraph);
  if (!graph) return kTfLiteSmithFailed;
  tflite::Subgraph& main = session->interpreter->primary_subgraph();
  const auto layout = [&] { return Layout(main) + (graph == &main ? 0 : 3 * Layout(*graph)); };
  const uint64_t before = layout();
  // One graph may run another, and so move its tensors.
  const bool is_another = std::exchange(session->last_invoked, subgraph) != subgraph;
  bool failed = guards::CheckStringInputs(*graph) != kTfLiteOk || graph->Invoke() != kTfLiteOk;
  for (const int index : graph->outputs()) {
    failed = failed || (index >= 0 && graph->EnsureTensorDataIsReadable(index) != kTfLiteOk);
  }
  return (failed ? kTfLiteSmithFailed : 0) |
         (is_another || layout() != before ? kTfLiteSmithMoved : 0);
}

TfLiteStatus TfLiteSmithInvokeMain(TfLiteSmithSession* session) {
  if (!IsUsable(session)) return kTfLiteError;
  session->last_invoked = -1;  // So that TfLiteSmithInvoke says that tensors may have moved.
  return session->interpreter->Invoke();
}

TfLiteStatus TfLiteSmithSetCustomAllocation(TfLiteSmithSession* session, int subgraph, int index,
                                            const TfLiteCustomAllocation* allocation,
                                            int64_t flags) {
  tflite::Subgraph* graph = Graph(session, subgraph);
  if (!graph || !graph->tensor(index) || !allocation) return kTfLiteError;
  return graph->SetCustomAllocationForTensor(index, *allocation, flags);
}

TfLiteStatus TfLiteSmithAllowFloat16(TfLiteSmithSession* session, bool allow) {
  if (!IsUsable(session)) return kTfLiteError;
  for (size_t at = 0; at < session->interpreter->subgraphs_size(); ++at) {
    session->interpreter->subgraph(at)->context()->allow_fp32_relax_to_fp16 = allow;
  }
  return kTfLiteOk;
}

TfLiteSmithReporter TfLiteSmithErrorCollector() {
  return [](void* user_data, const char* format, va_list arguments) {
    if (!user_data || !format) return;
    char* text = static_cast<char*>(user_data);
    size_t used = std::strlen(text);
    if (used && used + 1 < kTfLiteSmithErrorBytes) text[used++] = '\n';
    std::vsnprintf(text + used, kTfLiteSmithErrorBytes - used, format, arguments);
  };
}
