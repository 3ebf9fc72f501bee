// MAX_POOL_2D of floats. XNNPACK's x86 kernel has only SSE2, and is slow at keeping NaN.
#include <immintrin.h>
#include <stddef.h>
#include <stdint.h>

#include "fixes/nan/from_either.h"
#include "src/xnnpack/microparams.h"

// Eight of these, from the right place, are the mask for the last channels.
static const int32_t kMasks[] = {-1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0, 0};

// `window` has a pointer for each of a pixel's `taps`. Offsets and steps are in bytes.
void litesmith_f32_max_pool_avx(size_t pixels, size_t taps, size_t channels, const float** window,
                                size_t offset, size_t offset_step, float* output,
                                size_t window_step, size_t output_step,
                                const struct xnn_f32_minmax_params* params) {
  const __m256 low = _mm256_set1_ps(params->scalar.min), high = _mm256_set1_ps(params->scalar.max);
  for (; pixels; --pixels) {
    const size_t whole = channels - channels % 8;
    for (size_t channel = 0; channel < whole; channel += 8) {
      __m256 largest = low;
      for (size_t tap = 0; tap < taps; ++tap) {
        const float* input = (const float*)((uintptr_t)window[tap] + offset) + channel;
        largest = _mm256_max_ps(largest, _mm256_loadu_ps(input));
      }
      _mm256_storeu_ps(output + channel, _mm256_min_ps(high, largest));
    }
    if (whole < channels) {
      const __m256i mask = _mm256_loadu_si256((const __m256i*)&kMasks[7 - channels % 8]);
      __m256 largest = low;
      for (size_t tap = 0; tap < taps; ++tap) {
        const float* input = (const float*)((uintptr_t)window[tap] + offset) + whole;
        largest = _mm256_max_ps(largest, _mm256_maskload_ps(input, mask));
      }
      _mm256_maskstore_ps(output + whole, mask, _mm256_min_ps(high, largest));
    }
    window = (const float**)((uintptr_t)window + window_step);
    offset += offset_step;
    output = (float*)((uintptr_t)output + output_step);
  }
}
