// How the 64-bit sums of a layer with int16 data and int8 weights become its outputs.
#pragma once

#include <cstring>
#include <vector>

#include "speed/shortcut.h"
#include "speed/vectors.h"
#include "tensorflow/lite/kernels/internal/quantization_util.h"
#include "tensorflow/lite/kernels/kernel_util.h"

namespace litesmith {

struct Int16Output {
  std::vector<int64_t> biases;
  std::vector<double> scales;
  std::vector<Factor> factors;
  int32_t low, high;

  // Returns false if the node is not such a layer. With an int32 bias, upstream sums in 32 bits.
  bool Read(const Node& node, TfLiteFusedActivation activation, size_t channels) {
    TfLiteTensor *input = node.Input(0), *weights = node.Input(1), *bias = node.Input(2),
                 *output = node.Output();
    if (weights->type != kTfLiteInt8 || output->type != kTfLiteInt16) return false;
    if (input->params.zero_point || weights->params.zero_point || output->params.zero_point)
      return false;
    if (bias && (bias->type != kTfLiteInt64 || ElementCount(bias) != channels)) return false;
    biases.resize(channels);
    if (bias) std::memcpy(biases.data(), bias->data.data, bias->bytes);  // It may not be aligned.
    scales.resize(channels);
    factors.resize(channels);
    for (size_t at = 0; at < channels; ++at) {
      scales[at] = double{input->params.scale} * ScaleOfChannel(weights, at) / output->params.scale;
      if (!(scales[at] >= 0 && scales[at] < 128)) return false;
      tflite::QuantizeMultiplier(scales[at], &factors[at].multiplier, &factors[at].shift);
    }
    return tflite::CalculateActivationRangeQuantized(node.context, activation, output, &low,
                                                     &high) == kTfLiteOk;
  }

  // As convolutions do it, for `count` channels from the `first` on.
  template <typename Sum>
  void Store(const Sum* sums, size_t first, size_t count, int16_t* to) const {
    WithBestVectors(
        [=, bias = &biases[first], factor = &factors[first], low = low, high = high]() INLINED {
          INDEPENDENT for (size_t at = 0; at < count; ++at) {
            to[at] = std::clamp(factor[at].TimesWide(uint64_t(sums[at]) + bias[at]), low, high);
          }
        });
  }
};

}  // namespace litesmith
