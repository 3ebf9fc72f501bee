// Op resolvers and the builder. Include litesmith/cxx/api.h, or one of upstream's names for it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "litesmith/cxx/interpreter.h"
#include "litesmith/cxx/model.h"

#if __has_include("litesmith/weight_cache.h")  // Builds without XNNPACK lack it.
#include "litesmith/weight_cache.h"
#endif

namespace tflite {
inline namespace over_c {

// Every resolver has the library's own ops.
class OpResolver {
 public:
  virtual ~OpResolver() = default;

 protected:
  friend class InterpreterBuilder;

  struct Custom {
    std::string name;
    TfLiteRegistration registration;
    int min_version, max_version;
  };

  std::vector<Custom> custom_;
  bool applies_xnnpack_ = false;
};

class MutableOpResolver : public OpResolver {
 public:
  void AddCustom(const char* name, const TfLiteRegistration* registration, int version = 1) {
    AddCustom(name, registration, version, version);
  }
  void AddCustom(const char* name, const TfLiteRegistration* registration, int min_version,
                 int max_version) {
    if (name && registration) custom_.push_back({name, *registration, min_version, max_version});
  }
  void AddAll(const MutableOpResolver& other) {
    custom_.insert(custom_.end(), other.custom_.begin(), other.custom_.end());
  }
};

class InterpreterBuilder {
 public:
  InterpreterBuilder(const FlatBufferModel& model, const OpResolver& resolver)
      : model_(&model), resolver_(resolver) {}

  TfLiteStatus SetNumThreads(int count) {
    if (count < -1) {
      model_->error_reporter()->Report("num_threads should be >= 0, or -1 for the default.");
      return kTfLiteError;
    }
    threads_ = count;
    return kTfLiteOk;
  }

  // The delegate must outlive the interpreter. As upstream does, this reports a null one and goes on.
  void AddDelegate(TfLiteDelegate* delegate) {
    if (delegate) {
      delegates_.push_back(delegate);
    } else {
      model_->error_reporter()->Report("Null delegate.");
    }
  }

  // Litesmith's addition: see Interpreter::KeepTensor.
  void KeepTensor(int index) { kept_.push_back(index); }

#ifdef LITESMITH_WEIGHT_CACHE_H_
  // Litesmith's addition: XNNPACK keeps its packed weights in this folder. As without a cache, it is
  // applied by the first allocation, with the number of threads that has been set by then.
  void SetWeightCache(const std::string& folder) {
    apply_cache_ = [folder](Interpreter& interpreter) {
      const TfLiteModel* model = TfLiteSmithModel(interpreter.handle());
      auto* cache = TfLiteSmithWeightCacheOpen(model, folder.c_str(), interpreter.threads_);
      interpreter.owned_.emplace_back(cache, TfLiteSmithWeightCacheClose);
      TF_LITE_ENSURE_STATUS(
          interpreter.ModifyGraphWithDelegate(TfLiteSmithWeightCacheDelegate(cache)));
      TfLiteSmithWeightCacheSave(cache);
      return kTfLiteOk;
    };
  }
#endif

  TfLiteStatus operator()(std::unique_ptr<Interpreter>* interpreter) {
    if (!interpreter) return kTfLiteError;
    interpreter->reset();
    const auto first_step = std::make_shared<std::function<TfLiteStatus()>>();
    const ReportingSession session = {CreateSession(), model_->error_reporter(), first_step};
    if (!TfLiteSmithSubgraphCount(session.handle)) {
      session.Reported(kTfLiteError);
      TfLiteSmithDelete(session.handle);
      return kTfLiteError;
    }
    std::unique_ptr<Interpreter> built(new Interpreter(session, threads_));
    for (const int index : kept_) TF_LITE_ENSURE_STATUS(built->KeepTensor(index));
    for (TfLiteDelegate* delegate : delegates_) {
      TF_LITE_ENSURE_STATUS(built->ModifyGraphWithDelegate(delegate));
    }
    if (apply_cache_) *first_step = [apply = apply_cache_, to = built.get()] { return apply(*to); };
    *interpreter = std::move(built);
    return kTfLiteOk;
  }

  TfLiteStatus operator()(std::unique_ptr<Interpreter>* interpreter, int threads) {
    if (interpreter) interpreter->reset();
    TF_LITE_ENSURE_STATUS(SetNumThreads(threads));
    return (*this)(interpreter);
  }

 private:
  TfLiteSmithSession* CreateSession() const {
    std::vector<TfLiteSmithCustomOp> ops;
    for (const OpResolver::Custom& op : resolver_.custom_) {
      ops.push_back({op.name.c_str(), &op.registration, op.min_version, op.max_version});
    }
    const int flags =
        resolver_.applies_xnnpack_ && !apply_cache_ ? 0 : +kTfLiteSmithWithoutDefaultDelegates;
    return TfLiteSmithCreateFromModel(model_->c_model(), threads_, flags, ops.data(),
                                      static_cast<int>(ops.size()));
  }

  const FlatBufferModel* model_;
  const OpResolver& resolver_;
  int threads_ = -1;
  std::vector<TfLiteDelegate*> delegates_;
  std::vector<int> kept_;
  std::function<TfLiteStatus(Interpreter&)> apply_cache_;
};

}  // namespace over_c

namespace ops {
namespace builtin {
inline namespace over_c {

class BuiltinOpResolver : public MutableOpResolver {
 public:
  BuiltinOpResolver() { applies_xnnpack_ = true; }
};

class BuiltinOpResolverWithoutDefaultDelegates : public BuiltinOpResolver {
 public:
  BuiltinOpResolverWithoutDefaultDelegates() { applies_xnnpack_ = false; }
};

using BuiltinOpResolverWithXNNPACK = BuiltinOpResolver;

}  // namespace over_c
}  // namespace builtin
}  // namespace ops
}  // namespace tflite
