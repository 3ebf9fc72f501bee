// The inner loops of layers with float data and int8 weights, on CPUs without NEON. A patch has
// upstream's portable functions call these, which give the same bits.
#include <bit>
#include <cstddef>

#include "speed/vectors.h"

namespace litesmith {

// The least and the greatest of some floats. Returns false if one is not finite.
bool FindRange(const float* values, int count, float* least, float* greatest) {
  int32_t low = INT32_MAX, high = INT32_MIN;
  const auto in_order = [](int32_t bits) {
    return bits ^ ((bits >> 31) & INT32_MAX);
  };  // Its own inverse.
  WithBestVectors([=, &low, &high]() INLINED {
    int32_t own_low = low, own_high = high;
    for (int at = 0; at < count; ++at) {
      own_low = std::min(own_low, in_order(std::bit_cast<int32_t>(values[at])));
      own_high = std::max(own_high, in_order(std::bit_cast<int32_t>(values[at])));
    }
    low = own_low, high = own_high;
  });
  *least = std::bit_cast<float>(in_order(low));
  *greatest = std::bit_cast<float>(in_order(high));
  return std::isfinite(*least) && std::isfinite(*greatest);
}

// round(offset + value * factor), held between `least` and 127. NaN gives `least`.
void QuantizeFloats(const float* values, int count, float factor, float offset, float least,
                    int8_t* to) {
  WithBestVectors([=]() INLINED {
    INDEPENDENT for (int at = 0; at < count; ++at) {
      const float product = values[at] * factor, steps = offset + product;
      const float raised = steps > least ? steps : least;
      to[at] = Round(raised < 127 ? raised : 127);
    }
  });
}

int32_t DotProduct(const int8_t* first, const int8_t* second, int count) {
  int32_t total;
  WithBestVectors([=, &total]() INLINED {
    int32_t sum = 0;
#pragma clang loop vectorize_width(16) interleave_count(2)
    for (int at = 0; at < count; ++at) sum += first[at] * second[at];
    total = sum;
  });
  return total;
}

}  // namespace litesmith
