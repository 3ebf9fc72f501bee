// Creates Arm NN's delegate, with its exceptions turned into errors.
//
// It throws when it cannot optimise, load or run a graph. The runtime above it has no exceptions,
// so the process would end. A wrapper fits other revisions than the pin, as a patch might not.
#include <algorithm>
#include <armnn/BackendRegistry.hpp>
#include <armnn_delegate.hpp>
#include <exception>
#include <string_view>
#include <utility>

namespace {

template <typename Result, typename Call>
Result CatchingExceptions(TfLiteContext* context, Result failure, Call call) {
  try {
    return call();
  } catch (const std::exception& error) {
    context->ReportError(context, "Arm NN failed: %s", error.what());
    return failure;
  }
}

// Arm NN has one kernel for all graphs. The first call says which.
const TfLiteRegistration& ArmnnKernel(const TfLiteRegistration* first = nullptr) {
  static const TfLiteRegistration kernel = *first;
  return kernel;
}

thread_local decltype(TfLiteContext::ReplaceNodeSubsetsWithDelegateKernels) replace_nodes;

TfLiteStatus ReplaceWithCatchingKernel(TfLiteContext* context, TfLiteRegistration kernel,
                                       const TfLiteIntArray* nodes, TfLiteDelegate* delegate) {
  ArmnnKernel(&kernel);
  // Its `prepare` gives an error after a null from `init`.
  kernel.init = [](TfLiteContext* context, const char* buffer, size_t size) {
    return CatchingExceptions<void*>(context, nullptr,
                                     [&] { return ArmnnKernel().init(context, buffer, size); });
  };
  kernel.invoke = [](TfLiteContext* context, TfLiteNode* node) {
    return CatchingExceptions(context, kTfLiteError,
                              [&] { return ArmnnKernel().invoke(context, node); });
  };
  return replace_nodes(context, kernel, nodes, delegate);
}

TfLiteStatus Prepare(TfLiteContext* context, TfLiteDelegate* delegate) {
  replace_nodes =
      std::exchange(context->ReplaceNodeSubsetsWithDelegateKernels, ReplaceWithCatchingKernel);
  const TfLiteStatus status = CatchingExceptions(
      context, kTfLiteError, [&] { return armnnDelegate::DoPrepare(context, delegate); });
  context->ReplaceNodeSubsetsWithDelegateKernels = replace_nodes;
  return status;
}

armnn::BackendId DefaultBackend() {
  for (const char* name : {"CpuAcc", "GpuAcc"}) {
    if (armnn::BackendRegistryInstance().IsBackendRegistered(name)) return name;
  }
  return "CpuRef";
}

}  // namespace

extern "C" TfLiteDelegate* ArmnnSmithCreateDelegate(char** keys, char** values, size_t count,
                                                    void (*report)(const char*)) {
  try {
    armnnDelegate::DelegateOptions options(keys, values, count, report);
    // Arm NN's own default is the reference backend, which is slow and may not have been built.
    if (std::find(keys, keys + count, std::string_view("backends")) == keys + count) {
      options.SetBackends({DefaultBackend()});
    }
    TfLiteDelegate* delegate = armnnDelegate::TfLiteArmnnDelegateCreate(options);
    delegate->Prepare = Prepare;
    return delegate;
  } catch (const std::exception& error) {
    if (report) report(error.what());
    return nullptr;
  }
}

extern "C" void ArmnnSmithDestroyDelegate(TfLiteDelegate* delegate) {
  armnnDelegate::TfLiteArmnnDelegateDelete(delegate);
}
