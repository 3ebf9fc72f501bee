// Splits work among the interpreter's threads.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "tensorflow/lite/kernels/cpu_backend_context.h"
#include "tensorflow/lite/kernels/cpu_backend_threadpool.h"

namespace litesmith {

// Calls work(first, end) for parts of 0 to `count`. `cost` is all of its multiplications.
template <typename Work>
void InParallel(TfLiteContext* context, size_t count, double cost, const Work& work) {
  constexpr double kLeastCost = 100e3;  // Below this, waking a thread takes longer than its part.
  auto* backend = tflite::CpuBackendContext::GetFromContext(context);
  const size_t parts =
      std::min<double>({cost / kLeastCost, 1.0 * count, 1.0 * backend->max_num_threads()});
  if (parts < 2) return work(0, count);

  struct Part : tflite::cpu_backend_threadpool::Task {
    void Run() override { (*whole)(first, end); }
    const Work* whole;
    size_t first, end;
  };
  std::vector<Part> tasks(parts);
  for (size_t at = 0; at < parts; ++at) {
    tasks[at].whole = &work;
    tasks[at].first = uint64_t{count} * at / parts;
    tasks[at].end = uint64_t{count} * (at + 1) / parts;
  }
  tflite::cpu_backend_threadpool::Execute(static_cast<int>(parts), tasks.data(), backend);
}

}  // namespace litesmith
