// The operations that avx2/vectors.h describes, on WebAssembly's 128-bit vectors.
#include <wasm_simd128.h>

#include "kernels/kernels.h"

typedef v128_t Ints;
typedef float Floats __attribute__((vector_size(16)));

enum {
  kLanes = 4,
  kTileRows = 4,  // Engines for x86 have 14 registers to give, and need some for loads.
};

INLINE Ints load(const void* from) { return wasm_v128_load(from); }
INLINE Ints repeat_32(int32_t value) { return wasm_i32x4_splat(value); }
INLINE Ints repeat_16(int16_t value) { return wasm_i16x8_splat(value); }
INLINE Floats repeat_float(float value) { return (Floats)wasm_f32x4_splat(value); }
INLINE Ints add_32(Ints a, Ints b) { return wasm_i32x4_add(a, b); }
INLINE Ints multiply_32(Ints a, Ints b) { return wasm_i32x4_mul(a, b); }
INLINE Floats to_floats(Ints a) { return (Floats)wasm_f32x4_convert_i32x4(a); }
INLINE Ints subtract_16(Ints a, Ints b) { return wasm_i16x8_sub(a, b); }
INLINE Floats multiply_add(Floats a, Floats b, Floats sums) { return a * b + sums; }

INLINE Ints load_widened(const void* from, UNUSED size_t count, bool is_signed) {
  return is_signed ? wasm_i16x8_load8x8(from) : wasm_u16x8_load8x8(from);
}

INLINE void copy_widened(int32_t* to, const uint8_t* from, bool is_signed) {
  wasm_v128_store(to, load_widened(from, 8, is_signed));
  wasm_v128_store(to + 4, load_widened(from + 8, 8, is_signed));
}

INLINE Ints add_pairs(Ints sums, Ints a, Ints b) {
  return add_32(sums, wasm_i32x4_dot_i16x8(a, b));
}

INLINE Ints pair_lower(Ints a, Ints b) {
  return wasm_i16x8_shuffle(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
}
INLINE Ints pair_upper(Ints a, Ints b) {
  return wasm_i16x8_shuffle(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
}

INLINE void load_paired(const void* from, Ints halves[2]) {
  halves[0] = load(from);
  halves[1] = load((const Ints*)from + 1);
}

// WebAssembly's own conversion takes an x86 CPU many instructions. After 1.5 * 2^23 is added to a
// small number, its lowest bits are that number, rounded. Engines would build a constant anew each
// time, and load a variable more quickly.
static volatile float rounder = 12582912.0f;

INLINE Ints scaled(Ints sums, Floats scales, Floats most) {
  const Floats added = repeat_float(rounder);
  const Floats held = (Floats)wasm_f32x4_pmin((Ints)(to_floats(sums) * scales), (Ints)most);
  // Without this, the bits of a sum below zero could wrap round to a large number.
  const Ints bits = wasm_i32x4_max((Ints)(held + added), repeat_32(0));
  return wasm_i32x4_sub(bits, (Ints)added);
}

INLINE Ints join_paired(Ints a, Ints b) { return wasm_i16x8_narrow_i32x4(a, b); }
INLINE Ints join(Ints a, Ints b) { return join_paired(a, b); }

INLINE void store_narrowed(uint8_t* to, size_t count, Ints numbers, Ints zero_point, Ints least,
                           bool is_signed) {
  numbers = wasm_i16x8_max(wasm_i16x8_add_sat(numbers, zero_point), least);
  const Ints bytes = is_signed ? wasm_i8x16_narrow_i16x8(numbers, numbers)
                               : wasm_u8x16_narrow_i16x8(numbers, numbers);
  if (__builtin_expect(count == 8, 1)) {
    wasm_v128_store64_lane(to, bytes, 0);
    return;
  }
  uint64_t rest = wasm_i64x2_extract_lane(bytes, 0);
  _Pragma("nounroll") for (size_t at = 0; at < count; ++at, rest >>= 8) to[at] = rest;
}

INLINE Floats clamped(Floats values, Floats low, Floats high) {
  return (Floats)wasm_f32x4_pmin(wasm_f32x4_pmax((Ints)values, (Ints)low), (Ints)high);
}

INLINE void store_floats(float* to, size_t count, Floats values) {
  if (__builtin_expect(count >= kLanes, 1)) {
    wasm_v128_store(to, (Ints)values);
    return;
  }
  to[0] = values[0];
  if (count > 1) to[1] = values[1];
  if (count > 2) to[2] = values[2];
}
