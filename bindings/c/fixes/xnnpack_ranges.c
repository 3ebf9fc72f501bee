// Gives the inputs that XNNPACK's approximations get wrong to its reference kernels, which call the
// C library. Every other input keeps the fast kernel, and so its bits.
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "src/xnnpack/config-types.h"
#include "src/xnnpack/hardware-config.h"
#include "src/xnnpack/microparams.h"
#include "src/xnnpack/reference-config.h"

struct range {
  enum xnn_unary_operator op;
  float low, high;
};

// Where each fast kernel is right.
static const struct range kRanges[] = {
    // It overflows from 88.38, where floats do from 88.72. It also loses NaN.
    {xnn_unary_exp, -INFINITY, 88.37f},
    // These subtract a multiple of 2 pi, of which they know 35 bits.
    {xnn_unary_sine, -0x1p18f, 0x1p18f},
    {xnn_unary_cosine, -0x1p18f, 0x1p18f},
#if !XNN_ARCH_ARM64
    // These square an estimate of 1 / sqrt(x), which must be neither infinite nor subnormal.
    {xnn_unary_square_root, 0, 0x1p125f},
    {xnn_unary_reciprocal_square_root, FLT_MIN, 0x1p125f},
#endif
};

// Takes the place of the kernel's parameters, since these ops have none.
struct kernels {
  xnn_vunary_ukernel_fn fast, reference;
  const struct range* range;
};
_Static_assert(sizeof(struct kernels) <= sizeof(union xnn_unary_uparams), "They must fit.");

static inline bool is_outside(float x, struct range range) {
  return !(x >= range.low) | !(x <= range.high);
}

// The compiler makes vector code of this, once for each caller's instructions.
static XNN_INLINE bool any_outside(const float* x, size_t count, struct range range) {
  int found = 0;
#pragma clang loop interleave(disable) unroll(disable)
  for (size_t at = 0; at < count; ++at) found |= is_outside(x[at], range);
  return found;
}

#if XNN_ARCH_X86_64
__attribute__((target("avx2"))) static bool any_outside_avx2(const float* x, size_t count,
                                                             struct range range) {
  return any_outside(x, count, range);
}

__attribute__((target("avx512f"))) static bool any_outside_avx512(const float* x, size_t count,
                                                                  struct range range) {
  return any_outside(x, count, range);
}
#endif

static bool needs_reference(const float* x, size_t count, struct range range) {
#if XNN_ARCH_X86_64
  const uint64_t features = xnn_init_hardware_config()->arch_flags;
  if (features & xnn_arch_x86_avx512f) return any_outside_avx512(x, count, range);
  if (features & xnn_arch_x86_avx2) return any_outside_avx2(x, count, range);
#endif
  return any_outside(x, count, range);
}

// Gives each run of inputs that are all inside the range, or all outside, to its kernel.
static void split_between_kernels(const float* x, float* y, size_t count,
                                  const struct kernels* kernels,
                                  const union xnn_unary_uparams* params) {
  for (size_t start = 0, end = 0; start < count; start = end) {
    const bool outside = is_outside(x[start], *kernels->range);
    while (end < count && is_outside(x[end], *kernels->range) == outside) ++end;
    const xnn_vunary_ukernel_fn kernel = outside ? kernels->reference : kernels->fast;
    kernel((end - start) * sizeof(float), x + start, y + start, params);
  }
}

static void range_checked_kernel(size_t bytes, const void* input, void* output,
                                 const union xnn_unary_uparams* params) {
  enum { kBlock = 1024 };  // So that the kernel finds its input in the cache.
  struct kernels kernels;
  memcpy(&kernels, params, sizeof(kernels));
  const size_t total = bytes / sizeof(float);
  for (size_t start = 0; start < total; start += kBlock) {
    const size_t count = total - start < kBlock ? total - start : kBlock;
    const float* x = (const float*)input + start;
    float* y = (float*)output + start;
    if (needs_reference(x, count, *kernels.range)) {
      split_between_kernels(x, y, count, &kernels, params);
    } else {
      kernels.fast(count * sizeof(float), x, y, params);
    }
  }
}

// Returns a config for `op` that is right for every float32: `config`, or one that needs `params`.
const struct xnn_unary_elementwise_config* litesmith_range_checked_config(
    enum xnn_unary_operator op, const struct xnn_unary_elementwise_config* config,
    union xnn_unary_uparams* params) {
  static const struct xnn_unary_elementwise_config checked = {.ukernel = range_checked_kernel};
  for (size_t at = 0; at < sizeof(kRanges) / sizeof(*kRanges); ++at) {
    if (kRanges[at].op != op) continue;
    const struct xnn_unary_elementwise_config* reference =
        xnn_init_unary_reference_config(op, xnn_datatype_fp32, xnn_datatype_fp32);
    if (!reference) break;
    const struct kernels kernels = {config->ukernel, reference->ukernel, &kRanges[at]};
    memcpy(params, &kernels, sizeof(kernels));
    return &checked;
  }
  return config;
}
