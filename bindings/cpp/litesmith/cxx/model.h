// Models and error reporters. Include litesmith/cxx/api.h, or one of upstream's names for it.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <memory>

#include "tensorflow/lite/c/c_api.h"

#define TF_LITE_REPORT_ERROR(reporter, ...) \
  do { static_cast<::tflite::ErrorReporter*>(reporter)->Report(__VA_ARGS__); } while (false)

namespace tflite {
// This keeps the names apart from those of a real TensorFlow Lite in the same program.
inline namespace over_c {

class ErrorReporter {
 public:
  virtual ~ErrorReporter() = default;
  virtual int Report(const char* format, va_list arguments) = 0;

  int Report(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = Report(format, arguments);
    va_end(arguments);
    return length;
  }
};

struct StderrReporter : ErrorReporter {
  using ErrorReporter::Report;

  int Report(const char* format, va_list arguments) override {
    const int length = std::vfprintf(stderr, format, arguments);
    std::fputc('\n', stderr);
    return length;
  }
};

inline ErrorReporter* DefaultErrorReporter() {
  static StderrReporter reporter;
  return &reporter;
}

// Each way to build one verifies the model, and gives null for a bad one.
class FlatBufferModel {
 public:
  static std::unique_ptr<FlatBufferModel> BuildFromFile(const char* path,
                                                        ErrorReporter* reporter = nullptr) {
    reporter = reporter ? reporter : DefaultErrorReporter();
    return Own(TfLiteModelCreateFromFileWithErrorReporter(path, Forward, reporter), reporter);
  }

  // The buffer must outlive the model and its interpreters.
  static std::unique_ptr<FlatBufferModel> BuildFromBuffer(const char* buffer, size_t size,
                                                          ErrorReporter* reporter = nullptr) {
    reporter = reporter ? reporter : DefaultErrorReporter();
    return Own(TfLiteModelCreateWithErrorReporter(buffer, size, Forward, reporter), reporter);
  }

  static std::unique_ptr<FlatBufferModel> VerifyAndBuildFromFile(
      const char* path, std::nullptr_t /* extra_verifier */ = nullptr,
      ErrorReporter* reporter = nullptr) {
    return BuildFromFile(path, reporter);
  }

  static std::unique_ptr<FlatBufferModel> VerifyAndBuildFromBuffer(
      const char* buffer, size_t size, std::nullptr_t /* extra_verifier */ = nullptr,
      ErrorReporter* reporter = nullptr) {
    return BuildFromBuffer(buffer, size, reporter);
  }

  FlatBufferModel(const FlatBufferModel&) = delete;
  FlatBufferModel& operator=(const FlatBufferModel&) = delete;
  ~FlatBufferModel() { TfLiteModelDelete(model_); }

  bool initialized() const { return true; }
  ErrorReporter* error_reporter() const { return reporter_; }
  // Litesmith's addition: the model, for the C API.
  const TfLiteModel* c_model() const { return model_; }

 private:
  FlatBufferModel(TfLiteModel* model, ErrorReporter* reporter)
      : model_(model), reporter_(reporter) {}

  static void Forward(void* reporter, const char* format, va_list arguments) {
    static_cast<ErrorReporter*>(reporter)->Report(format, arguments);
  }

  static std::unique_ptr<FlatBufferModel> Own(TfLiteModel* model, ErrorReporter* reporter) {
    return std::unique_ptr<FlatBufferModel>(model ? new FlatBufferModel(model, reporter) : nullptr);
  }

  TfLiteModel* model_;
  ErrorReporter* reporter_;
};

}  // namespace over_c
}  // namespace tflite
