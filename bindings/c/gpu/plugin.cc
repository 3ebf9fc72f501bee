// The external-delegate entry points. Upstream's compare option names the wrong way round.
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/numbers.h"
#include "litesmith/gpu.h"
#include "tensorflow/lite/delegates/gpu/cl/cl_device.h"
#include "tensorflow/lite/delegates/gpu/cl/opencl_wrapper.h"
#include "tensorflow/lite/core/model_builder.h"
#ifndef CL_DELEGATE_NO_GL
#include "tensorflow/lite/delegates/gpu/gl/egl_environment.h"
#endif

namespace {

using Options = TfLiteGpuDelegateOptionsV2;

constexpr int kPrecision = TFLITE_GPU_INFERENCE_PRIORITY_MAX_PRECISION;
constexpr int kLatency = TFLITE_GPU_INFERENCE_PRIORITY_MIN_LATENCY;
constexpr int kMemory = TFLITE_GPU_INFERENCE_PRIORITY_MIN_MEMORY_USAGE;

std::string OpenClDevice() {
  tflite::gpu::cl::CLDevice device;
  if (!tflite::gpu::cl::LoadOpenCL().ok() || !CreateDefaultGPUDevice(&device).ok()) return "";
  return device.GetInfo().opencl_info.device_name + " (OpenCL)";
}

std::string OpenGlDevice() {
#ifndef CL_DELEGATE_NO_GL
  using tflite::gpu::gl::EglEnvironment;
  std::unique_ptr<EglEnvironment> egl;
  if (EglEnvironment::NewEglEnvironment(&egl).ok() && egl->gpu_info().IsApiOpenGl31OrAbove()) {
    return egl->gpu_info().opengl_info.renderer_name + " (OpenGL ES)";
  }
#endif
  return "";
}

struct OptionParser {
  Options options = TfLiteGpuDelegateOptionsV2Default();
  bool precision_loss = false;
  int priority = 0;

  bool Set(std::string_view key, const char* text) {
    const std::string_view value = text;
    if (key == "precision_loss") return absl::SimpleAtob(value, &precision_loss);
    if (key == "priority") {
      priority = value == "precision" ? kPrecision : value == "latency" ? kLatency : kMemory;
      return priority != kMemory || value == "memory";
    }
    if (key == "backend") {
      options.experimental_flags |= value == "opencl" ? TFLITE_GPU_EXPERIMENTAL_FLAGS_CL_ONLY
                                                      : TFLITE_GPU_EXPERIMENTAL_FLAGS_GL_ONLY;
      return value == "opencl" || value == "opengl";
    }
    if (key == "cache" || key == "serialization_dir") return *(options.serialization_dir = text);
    if (key == "model_token") return *(options.model_token = text);
    if (key == "experimental_flags") return absl::SimpleAtoi(value, &options.experimental_flags);
    for (const auto& [name, field] : {
             std::pair{"is_precision_loss_allowed", &Options::is_precision_loss_allowed},
             {"inference_preference", &Options::inference_preference},
             {"inference_priority1", &Options::inference_priority1},
             {"inference_priority2", &Options::inference_priority2},
             {"inference_priority3", &Options::inference_priority3},
             {"max_delegated_partitions", &Options::max_delegated_partitions},
         }) {
      if (key == name) return absl::SimpleAtoi(value, &(options.*field));
    }
    return false;
  }

  Options Finish() {
    // The delegate uses half precision unless precision comes before latency and memory.
    if (precision_loss) {
      options.inference_priority1 = priority ? priority : kLatency;
    } else if (priority && priority != kPrecision) {
      options.inference_priority2 = priority;
    }
    if (options.serialization_dir) {
      options.experimental_flags |= TFLITE_GPU_EXPERIMENTAL_FLAGS_ENABLE_SERIALIZATION;
      if (!options.model_token) options.model_token = "model";
    }
    return options;
  }
};

}  // namespace

// Unused code here could build an interpreter, and Windows' linker wants it whole before dropping it.
namespace litesmith {
bool HasCodeFor(const TfLiteRegistration&, const tflite::Operator&, const tflite::SubGraph&,
                tflite::ErrorReporter*) {
  return true;
}
}  // namespace litesmith

const char* TfLiteSmithGpuDevice(int flags) {
  thread_local char name[256];
  std::string found = flags & TFLITE_GPU_EXPERIMENTAL_FLAGS_GL_ONLY ? "" : OpenClDevice();
  if (found.empty() && !(flags & TFLITE_GPU_EXPERIMENTAL_FLAGS_CL_ONLY)) found = OpenGlDevice();
  name[found.copy(name, sizeof name - 1)] = '\0';
  return *name ? name : nullptr;
}

TfLiteDelegate* tflite_plugin_create_delegate(const char* const* keys, const char* const* values,
                                              size_t count, void (*report)(const char*)) {
  const auto refuse = [report](const std::string& reason) -> TfLiteDelegate* {
    if (report) report(reason.c_str());
    return nullptr;
  };
  OptionParser parser;
  for (size_t at = 0; at < count; ++at) {
    if (!parser.Set(keys[at], values[at])) {
      return refuse(std::string("The GPU delegate has no option ") + keys[at] + "=" + values[at] +
                    ". It takes precision_loss, priority, cache and backend.");
    }
  }
  const Options options = parser.Finish();
  if (!TfLiteSmithGpuDevice(options.experimental_flags)) {
    return refuse("There is no GPU device. It needs a driver for OpenCL or OpenGL ES 3.1.");
  }
  return TfLiteGpuDelegateV2Create(&options);
}

void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
  TfLiteGpuDelegateV2Delete(delegate);
}
