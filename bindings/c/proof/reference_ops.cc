// Gives custom ops to the reference runtime, so that models which have them can be compared.
// It is loaded as an external delegate, but takes no nodes: it fills in their missing kernels.
// It is used only in proofs, and never ships.
#include "tailoring/op_table.h"

namespace {

TfLiteStatus FillInKernels(TfLiteContext* context, TfLiteDelegate*) {
  TfLiteIntArray* plan;
  TF_LITE_ENSURE_STATUS(context->GetExecutionPlan(context, &plan));
  for (int index = 0; index < plan->size; ++index) {
    TfLiteNode* node;
    TfLiteRegistration* slot;
    TF_LITE_ENSURE_STATUS(
        context->GetNodeAndRegistration(context, plan->data[index], &node, &slot));
    const litesmith::Op* op = litesmith::Find(slot->builtin_code, slot->custom_name);
    if (!op || slot->prepare) continue;  // Only an unresolved op has no `prepare`.
    const TfLiteRegistration& kernel = *op->registration();
    slot->init = kernel.init;
    slot->free = kernel.free;
    slot->prepare = kernel.prepare;
    slot->invoke = kernel.invoke;
    if (kernel.init) {
      node->user_data = kernel.init(context, static_cast<const char*>(node->custom_initial_data),
                                    node->custom_initial_data_size);
    }
  }
  return kTfLiteOk;
}

}  // namespace

extern "C" {

[[gnu::visibility("default")]] TfLiteDelegate* tflite_plugin_create_delegate(
    char**, char**, size_t, void (*)(const char*)) {
  auto* delegate = new TfLiteDelegate{};
  delegate->Prepare = FillInKernels;
  delegate->flags = kTfLiteDelegateFlagsAllowDynamicTensors;
  return delegate;
}

[[gnu::visibility("default")]] void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
  delete delegate;
}

}  // extern "C"
