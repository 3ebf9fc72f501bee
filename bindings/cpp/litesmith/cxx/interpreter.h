// Interpreters and signature runners. Include litesmith/cxx/api.h, or one of upstream's names for it.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "litesmith/cxx/model.h"
#include "litesmith/session.h"

namespace tflite {
inline namespace over_c {

// The tensor type that holds a C++ type.
template <class T>
constexpr TfLiteType typeToTfLiteType() {
  using Plain = typename std::remove_cv<T>::type;
  if (std::is_same<Plain, float>::value) return kTfLiteFloat32;
  if (std::is_same<Plain, double>::value) return kTfLiteFloat64;
  if (std::is_same<Plain, bool>::value) return kTfLiteBool;
  if (std::is_same<Plain, TfLiteFloat16>::value) return kTfLiteFloat16;
  if (std::is_same<Plain, std::complex<float>>::value) return kTfLiteComplex64;
  if (std::is_same<Plain, std::complex<double>>::value) return kTfLiteComplex128;
  if (!std::is_integral<Plain>::value) return kTfLiteNoType;
  const bool is_signed = std::is_signed<Plain>::value;
  if (sizeof(Plain) == 1) return is_signed ? kTfLiteInt8 : kTfLiteUInt8;
  if (sizeof(Plain) == 2) return is_signed ? kTfLiteInt16 : kTfLiteUInt16;
  if (sizeof(Plain) == 4) return is_signed ? kTfLiteInt32 : kTfLiteUInt32;
  return is_signed ? kTfLiteInt64 : kTfLiteUInt64;
}

// A session, and where its errors go.
struct ReportingSession {
  TfLiteSmithSession* handle;
  ErrorReporter* reporter;
  // What the first allocation does first, whether it is the interpreter's or a signature runner's.
  std::shared_ptr<std::function<TfLiteStatus()>> first_step;

  TfLiteStatus Reported(TfLiteStatus status) const {
    const char* text = TfLiteSmithTakeError(handle);
    if (*text) reporter->Report("%s", text);
    return status;
  }

  TfLiteStatus Resize(int subgraph, int tensor, const std::vector<int>& shape, bool strict) const {
    const int rank = static_cast<int>(shape.size());
    return Reported(TfLiteSmithResize(handle, subgraph, tensor, shape.data(), rank, strict));
  }

  TfLiteStatus Allocate(const char* key) const {
    if (first_step && *first_step) TF_LITE_ENSURE_STATUS(std::exchange(*first_step, nullptr)());
    return Reported(TfLiteSmithAllocate(handle, key));
  }

  TfLiteStatus UseMemory(int subgraph, int tensor, const TfLiteCustomAllocation& allocation,
                         int64_t flags) const {
    return Reported(TfLiteSmithSetCustomAllocation(handle, subgraph, tensor, &allocation, flags));
  }

  TfLiteStatus Invoke(int subgraph) const {
    const bool failed = TfLiteSmithInvoke(handle, subgraph) & kTfLiteSmithFailed;
    return failed ? Reported(kTfLiteError) : kTfLiteOk;
  }
};

class SignatureRunner {
 public:
  SignatureRunner(ReportingSession session, const char* key, int subgraph)
      : session_(session),
        key_(key),
        subgraph_(subgraph),
        inputs_(session, key, kTfLiteSmithInputs),
        outputs_(session, key, kTfLiteSmithOutputs) {}

  const std::string& signature_key() const { return key_; }
  size_t input_size() const { return inputs_.names.size(); }
  size_t output_size() const { return outputs_.names.size(); }
  const std::vector<const char*>& input_names() const { return inputs_.names; }
  const std::vector<const char*>& output_names() const { return outputs_.names; }

  TfLiteTensor* input_tensor(const char* name) { return Tensor(inputs_, name); }
  const TfLiteTensor* output_tensor(const char* name) const { return Tensor(outputs_, name); }

  TfLiteStatus ResizeInputTensor(const char* name, const std::vector<int>& shape) {
    return Resize(name, shape, false);
  }
  TfLiteStatus ResizeInputTensorStrict(const char* name, const std::vector<int>& shape) {
    return Resize(name, shape, true);
  }
  TfLiteStatus AllocateTensors() {
    return session_.Allocate(is_placeholder_ ? nullptr : key_.c_str());
  }
  TfLiteStatus Invoke() { return session_.Invoke(subgraph_); }

  TfLiteStatus SetCustomAllocationForInputTensor(const char* name,
                                                 const TfLiteCustomAllocation& allocation,
                                                 int64_t flags = kTfLiteCustomAllocationFlagsNone) {
    return UseMemory(inputs_, name, allocation, flags);
  }
  TfLiteStatus SetCustomAllocationForOutputTensor(
      const char* name, const TfLiteCustomAllocation& allocation,
      int64_t flags = kTfLiteCustomAllocationFlagsNone) {
    return UseMemory(outputs_, name, allocation, flags);
  }

 private:
  friend class Interpreter;

  struct Side {
    std::vector<const char*> names;
    std::map<std::string, uint32_t> tensors;

    Side(ReportingSession session, const char* key, TfLiteSmithSide side) {
      int at = 0, tensor;
      while (const char* name =
                 TfLiteSmithSignatureTensor(session.handle, key, side, at++, &tensor)) {
        names.push_back(name);
        tensors[name] = static_cast<uint32_t>(tensor);
      }
    }
  };

  TfLiteTensor* Tensor(const Side& side, const char* name) const {
    const auto found = name ? side.tensors.find(name) : side.tensors.end();
    if (found == side.tensors.end()) {
      session_.reporter->Report("The signature has no tensor named %s", name ? name : "null");
      return nullptr;
    }
    return TfLiteSmithTensor(session_.handle, subgraph_, static_cast<int>(found->second));
  }

  TfLiteStatus Resize(const char* name, const std::vector<int>& shape, bool strict) {
    if (!Tensor(inputs_, name)) return kTfLiteError;
    return session_.Resize(subgraph_, static_cast<int>(inputs_.tensors.at(name)), shape, strict);
  }

  TfLiteStatus UseMemory(const Side& side, const char* name,
                         const TfLiteCustomAllocation& allocation, int64_t flags) {
    if (!Tensor(side, name)) return kTfLiteError;
    return session_.UseMemory(subgraph_, static_cast<int>(side.tensors.at(name)), allocation,
                              flags);
  }

  ReportingSession session_;
  std::string key_;
  int subgraph_;
  Side inputs_, outputs_;
  bool is_placeholder_ = false;
};

class Interpreter {
 public:
  using TfLiteDelegatePtr = std::unique_ptr<TfLiteDelegate, std::function<void(TfLiteDelegate*)>>;

  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter() { TfLiteSmithDelete(session_.handle); }

  TfLiteStatus AllocateTensors() { return session_.Allocate(nullptr); }
  TfLiteStatus Invoke() {
    const TfLiteStatus status = TfLiteSmithInvokeMain(handle());
    return status == kTfLiteOk ? status : session_.Reported(status);
  }
  TfLiteStatus ResetVariableTensors() {
    return session_.Reported(TfLiteSmithResetVariables(handle()));
  }
  TfLiteStatus SetNumThreads(int count) {
    TF_LITE_ENSURE_STATUS(session_.Reported(TfLiteSmithSetThreads(handle(), count)));
    threads_ = count;
    return kTfLiteOk;
  }
  TfLiteStatus ResizeInputTensor(int tensor, const std::vector<int>& shape) {
    return session_.Resize(0, tensor, shape, false);
  }
  TfLiteStatus ResizeInputTensorStrict(int tensor, const std::vector<int>& shape) {
    return session_.Resize(0, tensor, shape, true);
  }

  TfLiteStatus SetCustomAllocationForTensor(int tensor, const TfLiteCustomAllocation& allocation,
                                            int64_t flags = kTfLiteCustomAllocationFlagsNone) {
    return session_.UseMemory(0, tensor, allocation, flags);
  }
  void SetAllowFp16PrecisionForFp32(bool allow) {
    TfLiteSmithAllowFloat16(handle(), allow);
    allows_float16_ = allow;
  }
  bool GetAllowFp16PrecisionForFp32() const { return allows_float16_; }

  // The delegate must outlive the interpreter.
  TfLiteStatus ModifyGraphWithDelegate(TfLiteDelegate* delegate) {
    return session_.Reported(TfLiteSmithAddDelegate(handle(), delegate));
  }
  template <class Deleter>
  TfLiteStatus ModifyGraphWithDelegate(std::unique_ptr<TfLiteDelegate, Deleter> delegate) {
    TfLiteDelegate* plain = delegate.get();
    owned_.emplace_back(std::move(delegate));
    return ModifyGraphWithDelegate(plain);
  }

  const std::vector<int>& inputs() const { return inputs_; }
  const std::vector<int>& outputs() const { return outputs_; }
  const char* GetInputName(int at) const { return TfLiteTensorName(input_tensor(at)); }
  const char* GetOutputName(int at) const { return TfLiteTensorName(output_tensor(at)); }

  size_t tensors_size() const { return TfLiteSmithTensorCount(handle(), 0); }
  size_t subgraphs_size() const { return TfLiteSmithSubgraphCount(handle()); }
  TfLiteTensor* tensor(int index) { return TfLiteSmithTensor(handle(), 0, index); }
  const TfLiteTensor* tensor(int index) const { return TfLiteSmithTensor(handle(), 0, index); }
  TfLiteTensor* input_tensor(size_t at) { return tensor(At(inputs_, at)); }
  const TfLiteTensor* input_tensor(size_t at) const { return tensor(At(inputs_, at)); }
  TfLiteTensor* output_tensor(size_t at) { return tensor(At(outputs_, at)); }
  const TfLiteTensor* output_tensor(size_t at) const { return tensor(At(outputs_, at)); }

  // Each of these is null unless the tensor holds that type.
  template <class T> T* typed_tensor(int index) { return Data<T>(index); }
  template <class T> const T* typed_tensor(int index) const { return Data<T>(index); }
  template <class T> T* typed_input_tensor(int at) { return Data<T>(At(inputs_, at)); }
  template <class T> const T* typed_input_tensor(int at) const { return Data<T>(At(inputs_, at)); }
  template <class T> T* typed_output_tensor(int at) { return Data<T>(At(outputs_, at)); }
  template <class T> const T* typed_output_tensor(int at) const {
    return Data<T>(At(outputs_, at));
  }

  size_t nodes_size() const {
    int count = 0;
    while (TfLiteSmithNodeName(handle(), count)) ++count;
    return count;
  }
  const std::vector<int>& execution_plan() const {
    const int* nodes = nullptr;
    const int count = TfLiteSmithExecutionPlan(handle(), &nodes);
    std::vector<int> plan(nodes, nodes + count);
    if (plan != plan_) plan_ = plan;  // A caller may be walking the last answer.
    return plan_;
  }
  const std::pair<TfLiteNode, TfLiteRegistration>* node_and_registration(int index) const {
    const TfLiteNode* node;
    const TfLiteRegistration* registration;
    if (!TfLiteSmithNode(handle(), index, &node, &registration)) return nullptr;
    return &(nodes_[index] = {*node, *registration});
  }

  std::vector<const std::string*> signature_keys() const {
    std::vector<const std::string*> keys;
    for (const SignatureRunner& runner : runners_) keys.push_back(&runner.key_);
    return keys;
  }
  // With no key, the main graph's, or else the first. A model without signatures gets one, which has
  // its tensors' names.
  SignatureRunner* GetSignatureRunner(const char* key) {
    if (!key && runners_.empty()) return Placeholder();
    return const_cast<SignatureRunner*>(Runner(key));
  }
  const std::map<std::string, uint32_t>& signature_inputs(const char* key) const {
    return Runner(key) ? Runner(key)->inputs_.tensors : no_tensors_;
  }
  const std::map<std::string, uint32_t>& signature_outputs(const char* key) const {
    return Runner(key) ? Runner(key)->outputs_.tensors : no_tensors_;
  }

  int GetSubgraphIndexFromSignature(const char* key) const {
    return key && Runner(key) ? Runner(key)->subgraph_ : -1;
  }
  TfLiteTensor* input_tensor_by_signature(const char* name, const char* key) {
    return Runner(key) ? Runner(key)->Tensor(Runner(key)->inputs_, name) : nullptr;
  }
  const TfLiteTensor* output_tensor_by_signature(const char* name, const char* key) const {
    return Runner(key) ? Runner(key)->output_tensor(name) : nullptr;
  }

  ErrorReporter* error_reporter() const { return session_.reporter; }

  // Litesmith's additions. Keep an inner tensor before adding a delegate, and before allocating.
  TfLiteStatus KeepTensor(int index) {
    return session_.Reported(TfLiteSmithKeepTensor(handle(), index));
  }
  TfLiteSmithSession* handle() const { return session_.handle; }

 private:
  friend class InterpreterBuilder;

  Interpreter(ReportingSession session, int threads)
      : session_(session),
        threads_(threads),
        inputs_(Indices(kTfLiteSmithInputs)),
        outputs_(Indices(kTfLiteSmithOutputs)) {
    int at = 0, subgraph;
    while (const char* key = TfLiteSmithSignature(handle(), at++, &subgraph)) {
      if (static_cast<size_t>(subgraph) < subgraphs_size())
        runners_.emplace_back(session, key, subgraph);
    }
  }

  std::vector<int> Indices(TfLiteSmithSide side) const {
    const int* indices = nullptr;
    const int count = TfLiteSmithTensorIndices(handle(), -1, side, &indices);
    return std::vector<int>(indices, indices + count);
  }

  template <class T>
  T* Data(int index) const {
    const TfLiteTensor* found = tensor(index);
    return found && found->type == typeToTfLiteType<T>() ? static_cast<T*>(found->data.data)
                                                         : nullptr;
  }

  // Out of range, an index that no tensor has.
  static int At(const std::vector<int>& indices, size_t at) {
    return at < indices.size() ? indices[at] : -1;
  }

  SignatureRunner* Placeholder() {
    if (placeholder_) return placeholder_.get();
    placeholder_ = std::make_unique<SignatureRunner>(session_, "<placeholder signature>", 0);
    placeholder_->is_placeholder_ = true;
    AddByName(inputs_, "input", placeholder_->inputs_);
    AddByName(outputs_, "output", placeholder_->outputs_);
    return placeholder_.get();
  }

  // A tensor without a name gets `prefix` and its position.
  void AddByName(const std::vector<int>& indices, const char* prefix, SignatureRunner::Side& side) {
    for (size_t at = 0; at < indices.size(); ++at) {
      const char* own = TfLiteTensorName(tensor(indices[at]));
      side.tensors[own && *own ? own : prefix + std::to_string(at)] =
          static_cast<uint32_t>(indices[at]);
    }
    for (const auto& entry : side.tensors) side.names.push_back(entry.first.c_str());
  }

  const SignatureRunner* Runner(const char* key) const {
    for (const SignatureRunner& runner : runners_) {
      if (key ? runner.key_ == key : runner.subgraph_ == 0) return &runner;
    }
    return key || runners_.empty() ? nullptr : &runners_.front();
  }

  ReportingSession session_;
  int threads_;
  bool allows_float16_ = false;
  std::vector<int> inputs_, outputs_;
  std::vector<SignatureRunner> runners_;
  std::unique_ptr<SignatureRunner> placeholder_;
  std::vector<std::shared_ptr<void>> owned_;  // What must outlive the session.
  const std::map<std::string, uint32_t> no_tensors_{};
  mutable std::vector<int> plan_;
  mutable std::map<int, std::pair<TfLiteNode, TfLiteRegistration>> nodes_;
};

}  // namespace over_c
}  // namespace tflite
