// The operations that avx2/vectors.h describes, on 512-bit vectors: AVX-512, and VNNI if WITH_VNNI.
#include <immintrin.h>

#include "kernels/kernels.h"

typedef __m512i Ints;
typedef __m512 Floats;

enum { kLanes = 16, kTileRows = 12 };

INLINE Ints load(const void* from) { return _mm512_loadu_si512(from); }
INLINE Ints repeat_32(int32_t value) { return _mm512_set1_epi32(value); }
INLINE Ints repeat_16(int16_t value) { return _mm512_set1_epi16(value); }
INLINE Floats repeat_float(float value) { return _mm512_set1_ps(value); }
INLINE Ints add_32(Ints a, Ints b) { return _mm512_add_epi32(a, b); }
INLINE Ints multiply_32(Ints a, Ints b) { return _mm512_mullo_epi32(a, b); }
INLINE Floats to_floats(Ints a) { return _mm512_cvtepi32_ps(a); }
INLINE Ints subtract_16(Ints a, Ints b) { return _mm512_sub_epi16(a, b); }
INLINE Floats multiply_add(Floats a, Floats b, Floats sums) {
  return __builtin_elementwise_fma(a, b, sums);
}

INLINE __mmask32 mask_of(size_t count) { return (__mmask32)((UINT64_C(1) << count) - 1); }

INLINE Ints load_widened(const void* from, size_t count, bool is_signed) {
  const __m256i bytes = _mm256_maskz_loadu_epi8(mask_of(count), from);
  return is_signed ? _mm512_cvtepi8_epi16(bytes) : _mm512_cvtepu8_epi16(bytes);
}

INLINE void copy_widened(int32_t* to, const uint8_t* from, bool is_signed) {
  const __m128i bytes = _mm_loadu_si128((const __m128i*)from);
  _mm256_storeu_si256((__m256i*)to,
                      is_signed ? _mm256_cvtepi8_epi16(bytes) : _mm256_cvtepu8_epi16(bytes));
}

INLINE Ints add_pairs(Ints sums, Ints a, Ints b) {
#if WITH_VNNI
  __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));  // The intrinsic gets split in two.
  return sums;
#else
  sums = add_32(sums, _mm512_madd_epi16(a, b));
  __asm__ volatile("" : "+v"(sums));
  return sums;
#endif
}

#if WITH_VNNI
INLINE Ints add_quads(Ints sums, Ints a, Ints b) { return _mm512_dpbusd_epi32(sums, a, b); }
#endif

INLINE Ints pair_lower(Ints a, Ints b) { return _mm512_unpacklo_epi16(a, b); }
INLINE Ints pair_upper(Ints a, Ints b) { return _mm512_unpackhi_epi16(a, b); }

INLINE void load_paired(const void* from, Ints halves[2]) {
  const Ints first = load(from), second = load((const Ints*)from + 1);
  halves[0] = _mm512_shuffle_i32x4(first, second, 0x88);
  halves[1] = _mm512_shuffle_i32x4(first, second, 0xdd);
}

INLINE Ints scaled(Ints sums, Floats scales, Floats most) {
  return _mm512_cvtps_epi32(_mm512_min_ps(_mm512_mul_ps(_mm512_cvtepi32_ps(sums), scales), most));
}

INLINE Ints join_paired(Ints a, Ints b) { return _mm512_packs_epi32(a, b); }
INLINE Ints join(Ints a, Ints b) {
  return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), join_paired(a, b));
}

INLINE void store_narrowed(uint8_t* to, size_t count, Ints numbers, Ints zero_point, Ints least,
                           UNUSED bool is_signed) {
  numbers = _mm512_max_epi16(_mm512_adds_epi16(numbers, zero_point), least);
  __m256i bytes = _mm512_cvtepi16_epi8(numbers);
  __asm__("" : "+v"(bytes));  // The instruction that also stores is slow.
  _mm256_mask_storeu_epi8(to, mask_of(count), bytes);
}

INLINE Floats clamped(Floats values, Floats low, Floats high) {
  return _mm512_min_ps(high, _mm512_max_ps(low, values));
}

INLINE void store_floats(float* to, size_t count, Floats values) {
  _mm512_mask_storeu_ps(to, mask_of(smaller(count, kLanes)), values);
}
