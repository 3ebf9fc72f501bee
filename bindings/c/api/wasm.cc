#include "litesmith/wasm.h"

#include <cstdlib>

#include "tensorflow/lite/builtin_ops.h"

void* TfLiteSmithAllocateBytes(size_t size) { return std::malloc(size); }

void TfLiteSmithFreeBytes(void* bytes) { std::free(bytes); }

int TfLiteSmithTensorStatedDim(const TfLiteTensor* tensor, int axis) {
  const TfLiteIntArray* stated = tensor ? tensor->dims_signature : nullptr;
  if (stated && axis >= 0 && axis < stated->size) return stated->data[axis];
  return TfLiteTensorDim(tensor, axis);
}

int TfLiteSmithTensorIsPlanned(const TfLiteTensor* tensor) {
  return tensor && tensor->allocation_type == kTfLiteArenaRw && tensor->data.raw;
}

int TfLiteSmithDelegatedNodes(TfLiteSmithSession* session) {
  const int* plan;
  int taken = 0;
  for (int at = 0, count = TfLiteSmithExecutionPlan(session, &plan); at < count; ++at) {
    const TfLiteNode* node;
    const TfLiteRegistration* kernel;
    TfLiteSmithNode(session, plan[at], &node, &kernel);
    if (kernel->builtin_code != kTfLiteBuiltinDelegate) continue;
    taken += static_cast<const TfLiteDelegateParams*>(node->builtin_data)->nodes_to_replace->size;
  }
  return taken;
}
