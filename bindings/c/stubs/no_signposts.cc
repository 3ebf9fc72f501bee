// On iOS the interpreter asks for a profiler that is written in Objective-C. It gets none.
#include "tensorflow/lite/profiling/signpost_profiler.h"

std::unique_ptr<tflite::Profiler> tflite::profiling::MaybeCreateSignpostProfiler() {
  return nullptr;
}
