// Litesmith's own XNNPACK microkernels. docs/kernels.md explains them.
//
// They are written once, in this folder's headers. Each set in toolchains/kernels.toml compiles them
// for its instructions, and has a function for each config that returns its kernels.
#ifndef LITESMITH_KERNELS_H_
#define LITESMITH_KERNELS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "src/xnnpack/microfnptr.h"
#include "src/xnnpack/microparams.h"

// A matrix product, and how its weights must be packed.
typedef struct {
  xnn_gemm_ukernel_fn direct;
  xnn_igemm_ukernel_fn indirect;
  uint8_t rows, columns;  // Of the tile that it computes at a time.
  uint8_t step;           // How many inputs one instruction multiplies for each output: 2 or 4.
} Gemm;

// The same for dynamic-range layers, whose outputs are floats. Its step is 2.
typedef struct {
  xnn_dqgemm_ukernel_fn direct;
  xnn_dqigemm_ukernel_fn indirect;
  uint8_t rows, columns;
} DynamicGemm;

// Depthwise convolutions, by the most taps that each takes. XNNPACK has no uint8 one for 3 taps.
typedef struct {
  xnn_dwconv_ukernel_fn taps_3, taps_9, taps_25;
  uint8_t channels;  // How many are packed together.
} Depthwise;

// Packs weights for a Gemm, as XNNPACK's own functions for any tile do, but several times faster.
// `weights` has the axes [groups][columns][taps][channels].
void litesmith_pack_int8(size_t groups, size_t columns, size_t taps, size_t channels,
                         size_t tile_columns, size_t step, size_t shuffle, const void* weights,
                         const void* bias, const void* scales, void* packed, size_t extra_bytes,
                         const void* params);
void litesmith_pack_uint8(size_t groups, size_t columns, size_t taps, size_t channels,
                          size_t tile_columns, size_t step, size_t shuffle, const void* weights,
                          const void* bias, const void* scales, void* packed, size_t extra_bytes,
                          const void* params);

// The kernels are specialised by inlining them with constant arguments.
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("clang loop unroll(full)")
#define UNUSED __attribute__((unused))

INLINE size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

#endif  // LITESMITH_KERNELS_H_
