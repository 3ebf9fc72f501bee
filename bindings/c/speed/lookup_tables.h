// Replaces costly functions of one small integer with tables. Patches have kernels include this.
#pragma once

#include <cstdint>

namespace litesmith {

// Does what `map(input, size, output)` would, but calls it only for the 256 values of a byte.
template <typename Byte, typename Output, typename Map>
void MapByTable(const Byte* input, int size, Output* output, Map map) {
  Byte values[256];
  Output table[256];
  for (int at = 0; at < 256; ++at) values[at] = static_cast<Byte>(at);
  map(values, 256, table);
#pragma clang loop unroll_count(8)
  for (int at = 0; at < size; ++at) output[at] = table[static_cast<uint8_t>(input[at])];
}

// The fixed-point result of `function()`, which is called only the first time for each input.
//
// Each type of function has a table of its own, where zero means "not known". Threads may race for
// an entry, and will all store the same value.
template <typename Function>
static int16_t Memoized(int16_t input, Function function) {
  static int16_t table[1 << 16];
  int16_t* entry = &table[static_cast<uint16_t>(input)];
  int16_t output = __atomic_load_n(entry, __ATOMIC_RELAXED);
  if (output == 0) {
    output = function().raw();
    __atomic_store_n(entry, output, __ATOMIC_RELAXED);
  }
  return output;
}

}  // namespace litesmith
