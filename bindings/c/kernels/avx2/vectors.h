// The operations that the kernels are written in, on 256-bit vectors: AVX2, and VNNI if WITH_VNNI.
#include <immintrin.h>
#include <string.h>

#include "kernels/kernels.h"

typedef __m256i Ints;
typedef __m256 Floats;

enum {
  kLanes = 8,     // Of 32 bits.
  kTileRows = 6,  // With two sums for each, this leaves four of the sixteen registers.
};

INLINE Ints load(const void* from) { return _mm256_loadu_si256(from); }
INLINE Ints repeat_32(int32_t value) { return _mm256_set1_epi32(value); }
INLINE Ints repeat_16(int16_t value) { return _mm256_set1_epi16(value); }
INLINE Floats repeat_float(float value) { return _mm256_set1_ps(value); }
INLINE Ints add_32(Ints a, Ints b) { return _mm256_add_epi32(a, b); }
INLINE Ints multiply_32(Ints a, Ints b) { return _mm256_mullo_epi32(a, b); }
INLINE Floats to_floats(Ints a) { return _mm256_cvtepi32_ps(a); }
INLINE Ints subtract_16(Ints a, Ints b) { return _mm256_sub_epi16(a, b); }
INLINE Floats multiply_add(Floats a, Floats b, Floats sums) {
  return __builtin_elementwise_fma(a, b, sums);
}

// Loads 2 * kLanes bytes as 16-bit numbers. Only `count` are needed, but XNNPACK lets a kernel read
// 16 bytes past the end of its input.
INLINE Ints load_widened(const void* from, UNUSED size_t count, bool is_signed) {
  const __m128i bytes = _mm_loadu_si128(from);
  return is_signed ? _mm256_cvtepi8_epi16(bytes) : _mm256_cvtepu8_epi16(bytes);
}

// Copies 16 bytes as 16-bit numbers.
INLINE void copy_widened(int32_t* to, const uint8_t* from, bool is_signed) {
  const __m128i bytes = _mm_loadu_si128((const __m128i*)from);
  _mm256_storeu_si256((__m256i*)to,
                      is_signed ? _mm256_cvtepi8_epi16(bytes) : _mm256_cvtepu8_epi16(bytes));
}

// Adds two products of 16-bit numbers to each sum.
INLINE Ints add_pairs(Ints sums, Ints a, Ints b) {
#if WITH_VNNI
  return _mm256_dpwssd_epi32(sums, a, b);
#else
  sums = add_32(sums, _mm256_madd_epi16(a, b));
  __asm__ volatile("" : "+x"(sums));  // Or the additions are put off, and products spill.
  return sums;
#endif
}

#if WITH_VNNI
// Adds four products of an unsigned and a signed byte to each sum.
INLINE Ints add_quads(Ints sums, Ints a, Ints b) { return _mm256_dpbusd_epi32(sums, a, b); }
#endif

// These pair up the 16-bit numbers of two vectors. In each 128 bits, the first takes the lower four
// of each and the second the upper four. That is called paired order here.
INLINE Ints pair_lower(Ints a, Ints b) { return _mm256_unpacklo_epi16(a, b); }
INLINE Ints pair_upper(Ints a, Ints b) { return _mm256_unpackhi_epi16(a, b); }

// Loads 2 * kLanes 32-bit values in paired order.
INLINE void load_paired(const void* from, Ints halves[2]) {
  const Ints first = load(from), second = load((const Ints*)from + 1);
  halves[0] = _mm256_permute2x128_si256(first, second, 0x20);
  halves[1] = _mm256_permute2x128_si256(first, second, 0x31);
}

// Scales sums, holds them to a maximum, and rounds them to the nearest even number.
INLINE Ints scaled(Ints sums, Floats scales, Floats most) {
  return _mm256_cvtps_epi32(_mm256_min_ps(_mm256_mul_ps(_mm256_cvtepi32_ps(sums), scales), most));
}

// Joins two vectors as 16-bit numbers in their natural order, from paired order or from their own.
INLINE Ints join_paired(Ints a, Ints b) { return _mm256_packs_epi32(a, b); }
INLINE Ints join(Ints a, Ints b) { return _mm256_permute4x64_epi64(join_paired(a, b), 0xd8); }

// Adds a zero point to 16-bit numbers, holds them to a minimum, and stores `count` as bytes.
INLINE void store_narrowed(uint8_t* to, size_t count, Ints numbers, Ints zero_point, Ints least,
                           bool is_signed) {
  numbers = _mm256_max_epi16(_mm256_adds_epi16(numbers, zero_point), least);
  const __m128i low = _mm256_castsi256_si128(numbers), high = _mm256_extracti128_si256(numbers, 1);
  __m128i bytes = is_signed ? _mm_packs_epi16(low, high) : _mm_packus_epi16(low, high);
  if (__builtin_expect(count == 16, 1)) {
    _mm_storeu_si128((__m128i*)to, bytes);
    return;
  }
  if (count & 8) {
    _mm_storel_epi64((__m128i*)to, bytes);
    bytes = _mm_srli_si128(bytes, 8);
  }
  uint64_t rest = _mm_cvtsi128_si64(bytes);
  _Pragma("nounroll") for (size_t at = count & 8; at < count; ++at, rest >>= 8) to[at] = rest;
}

// Holds floats to a range. NaN stays NaN.
INLINE Floats clamped(Floats values, Floats low, Floats high) {
  return _mm256_min_ps(high, _mm256_max_ps(low, values));
}

// Stores a vector, or `count` floats if that is fewer.
INLINE void store_floats(float* to, size_t count, Floats values) {
  if (__builtin_expect(count >= kLanes, 1)) {
    _mm256_storeu_ps(to, values);
  } else {
    const Ints lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    _mm256_maskstore_ps(to, _mm256_cmpgt_epi32(repeat_32(count), lanes), values);
  }
}
