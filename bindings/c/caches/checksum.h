#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace litesmith {

// Notices changes and damage, at the speed of memory. It is no defence against a forger.
class Checksum {
 public:
  [[gnu::noinline]] void Add(const void* data, size_t size) {
    const char* bytes = static_cast<const char*>(data);
    uint64_t lanes[4] = {size, 1, 2, 3}, words[4];
    for (; size >= sizeof words; bytes += sizeof words, size -= sizeof words) {
      std::memcpy(words, bytes, sizeof words);
#pragma unroll
      for (int at = 0; at < 4; ++at) lanes[at] = Mixed(lanes[at], words[at]);
    }
    for (const uint64_t lane : lanes) value_ = Mixed(value_, lane);
    for (; size; --size) value_ = Mixed(value_, *bytes++);
  }

  [[gnu::noinline]] void Add(uint64_t number) { Add(&number, sizeof number); }

  uint64_t value() const { return value_; }

 private:
  [[gnu::always_inline]] static uint64_t Mixed(uint64_t state, uint64_t word) {
    return std::rotl((state ^ word) * 0x9e3779b97f4a7c15, 29);
  }

  uint64_t value_ = 0;
};

}  // namespace litesmith
