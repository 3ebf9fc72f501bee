// Elementwise ops of one input, which upstream computes one element at a time.
#include <bit>

#include "speed/shortcut.h"
#include "speed/vectors.h"

namespace litesmith {
namespace {

// For a positive, normal number. It is within two units in the last place.
INLINED inline float Logarithm(float value) {
  // value = 2^exponent * near, with `near` between the square roots of 1/2 and of 2.
  const int32_t bits = std::bit_cast<int32_t>(value);
  const int32_t exponent = (bits - std::bit_cast<int32_t>(0.70710678f)) >> 23;
  const float near = std::bit_cast<float>(bits - exponent * (1 << 23));
  // log(near) = 2 atanh(s) = 2s + 2s^3/3 + ..., and 2s = f - fs keeps the first term exact.
  const float f = near - 1, s = f / (near + 1), z = s * s;
  const float rest = z * (2.f / 3 + z * (2.f / 5 + z * (2.f / 7 + z * (2.f / 9))));
  return exponent * 0.693359375f + (f - s * (f - rest) + exponent * -2.12194440e-4f);
}

}  // namespace

bool Log(const Node& node) {
  const float* input = Data<float>(node.Input(0));
  float* output = Data<float>(node.Output());
  const size_t count = ElementCount(node.Output());
  bool is_any_special = false;
  WithBestVectors([&, input, output, count]() INLINED {
    int32_t least = INT32_MAX, most = 0;  // As integers, negative floats are negative.
    for (size_t at = 0; at < count; ++at) {
      least = std::min(least, std::bit_cast<int32_t>(input[at]));
      most = std::max(most, std::bit_cast<int32_t>(input[at]));
    }
    is_any_special = least < 0x00800000 || most >= 0x7f800000;
    if (is_any_special) return;
    INDEPENDENT for (size_t at = 0; at < count; ++at) output[at] = Logarithm(input[at]);
  });
  // So that an element's result does not depend on its neighbours.
  for (size_t at = 0; is_any_special && at < count; ++at) {
    output[at] =
        std::isnormal(input[at]) && input[at] > 0 ? Logarithm(input[at]) : std::log(input[at]);
  }
  return true;
}

bool ClampToUnit(const Node& node) {
  const float* input = Data<float>(node.Input(0));
  float* output = Data<float>(node.Output());
  const size_t count = ElementCount(node.Output());
  INDEPENDENT for (size_t at = 0; at < count; ++at) {
    const float raised = input[at] < 0 ? 0 : input[at];
    output[at] = raised > 1 ? 1 : raised;
  }
  return true;
}

bool QuantizeToInt16(const Node& node) {
  const TfLiteTensor* output = node.Output();
  if (output->type != kTfLiteInt16 || HasScaleByChannel(output) || output->params.zero_point)
    return false;
  const float* from = Data<float>(node.Input(0));
  int16_t* to = Data<int16_t>(output);
  const double scale = output->params.scale;
  const size_t count = ElementCount(output);
  WithBestVectors([=]() INLINED {
    INDEPENDENT for (size_t at = 0; at < count; ++at) {
      const double steps = from[at] / scale,
                   held = steps > -32768 ? std::min(steps, 32767.0) : -32768;
      to[at] = static_cast<int32_t>(held + std::copysign(0.49999999999999994, held));
    }
  });
  return true;
}

}  // namespace litesmith
