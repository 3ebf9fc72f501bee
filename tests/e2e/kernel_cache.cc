// kernel_cache FOLDER KEY [FILE_SIZE_LIMIT]
// Uses the GPU delegate's cache as the delegate does, without a GPU. Prints `hit` or `miss`.
#include <sys/resource.h>

#include <csignal>
#include <cstdio>

#include "gpu/kernel_cache.cc"

struct Model : tflite::Allocation {
  Model() : Allocation(nullptr, Type::kMemory) {}
  const void* base() const override { return "model"; }
  size_t bytes() const override { return 5; }
  bool valid() const override { return true; }
};

int main(int count, char** arguments) {
  if (count > 3) {
    const rlimit limit = {std::stoul(arguments[3]), std::stoul(arguments[3])};
    std::signal(SIGXFSZ, SIG_DFL);
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  Model model;
  TfLiteTensor constant = {};
  constant.allocation = &model;
  TfLiteContext context = {};
  context.tensors = &constant;
  context.tensors_size = 1;
  int none = 0;
  TfLiteDelegateParams nodes = {};
  nodes.input_tensors = reinterpret_cast<TfLiteIntArray*>(&none);

  const std::string kernels(5000, 'k');
  const bool hit = litesmith::LoadKernels(arguments[1], arguments[2], &context, &nodes) == kernels;
  if (!hit) litesmith::SaveKernels(arguments[1], arguments[2], &context, &nodes, kernels);
  std::puts(hit ? "hit" : "miss");
}
