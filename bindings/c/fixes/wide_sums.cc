// Mends the outputs of quantized layers whose sums do not fit in the 32 bits that upstream's
// kernels give them. It runs after such a kernel and leaves every other output as it is. Bounds
// rule out an overflow in nearly every layer, and then nothing is computed twice.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/kernels/internal/types.h"

namespace litesmith {
namespace {

// One spatial axis of a convolution.
struct Axis {
  int inputs = 1, outputs = 1, taps = 1;
  int stride = 1, dilation = 1, padding = 0;
  bool transposed = false;

  // The input that a tap brings to an output. It is negative if there is none.
  int Source(int output, int tap) const {
    int source = output * stride - padding + tap * dilation;
    if (transposed) {
      source = output + padding - tap;
      source = source % stride ? -1 : source / stride;
    }
    return source < inputs ? source : -1;
  }
};

// Every layer is described as a grouped convolution. A dense one has one tap, and a row of pixels.
struct Layer {
  const TfLiteTensor *input, *weights, *bias, *output;
  const void *input_data, *weight_data;
  void* output_data;
  int low, high;
  int batches = 1;
  Axis y = {}, x = {};
  int input_channels = 0, output_channels = 0;
  int depth = 0;           // The input channels that one output reads.
  bool depthwise = false;  // The weights are [taps, channels], and not [channels, taps, depth].
};

// term(0) + ... + term(count - 1). Blocks of a fixed size are what the compiler vectorizes.
template <typename Term>
int64_t SumOfTerms(size_t count, Term term) {
  constexpr size_t kBlock = 64;
  int64_t total = 0;
  size_t at = 0;
  for (; at + kBlock <= count; at += kBlock) {
    int32_t block = 0;
    for (size_t i = 0; i < kBlock; ++i) block += term(at + i);
    total += block;
  }
  for (; at < count; ++at) total += term(at);
  return total;
}

template <typename T>
[[gnu::noinline]] double SumOfMagnitudes(const T* values, size_t count, int zero) {
  return SumOfTerms(count, [=](size_t i) { return std::abs(values[i] - zero); });
}

// How far a value can lie from the zero point.
template <typename T>
double MaxMagnitude(int zero) {
  return std::max(zero - std::numeric_limits<T>::min(), std::numeric_limits<T>::max() - zero);
}

// The sum of products for one output. `input` and `weights` start at its first channel.
template <typename T, typename Weight>
int64_t Sum(const Layer& layer, const T* input, const Weight* weights, size_t pixel) {
  const Axis &y = layer.y, &x = layer.x;
  const int input_zero = layer.input->params.zero_point;
  const int weight_zero = layer.weights->params.zero_point;
  const size_t tap_step = layer.depthwise ? layer.output_channels : layer.depth;
  const size_t row = pixel / x.outputs, batch = row / y.outputs;
  int64_t sum = 0;
  for (int tap = 0; tap < y.taps * x.taps; ++tap, weights += tap_step) {
    const int from_y = y.Source(row % y.outputs, tap / x.taps);
    const int from_x = x.Source(pixel % x.outputs, tap % x.taps);
    if (from_y < 0 || from_x < 0) continue;
    const T* values =
        input + ((batch * y.inputs + from_y) * x.inputs + from_x) * layer.input_channels;
    sum += SumOfTerms(layer.depth, [=](size_t i) {
      return int16_t(values[i] - input_zero) * int16_t(weights[i] - weight_zero);
    });
  }
  return sum;
}

double WeightScale(const TfLiteTensor& weights, int channel) {
  if (weights.params.scale || weights.quantization.type != kTfLiteAffineQuantization) {
    return weights.params.scale;
  }
  const auto* scales = static_cast<TfLiteAffineQuantization*>(weights.quantization.params)->scale;
  return scales->data[scales->size > 1 ? channel : 0];
}

template <typename T>
void MendLayer(const Layer& layer) {
  using Weight = std::conditional_t<std::is_signed_v<T>, int8_t, uint8_t>;
  const auto* input = static_cast<const T*>(layer.input_data);
  const int input_zero = layer.input->params.zero_point;
  const int weight_zero = layer.weights->params.zero_point;
  const double input_max = MaxMagnitude<T>(input_zero),
               weight_max = MaxMagnitude<Weight>(weight_zero);
  const double ratio = double{layer.input->params.scale} / layer.output->params.scale;
  const size_t terms = size_t(layer.y.taps) * layer.x.taps * layer.depth;
  const size_t pixels = size_t(layer.batches) * layer.y.outputs * layer.x.outputs;
  const size_t inputs =
      size_t(layer.batches) * layer.y.inputs * layer.x.inputs * layer.input_channels;
  double input_magnitude = -1;  // Not yet known.

  for (int channel = 0; channel < layer.output_channels; ++channel) {
    const double scale = ratio * WeightScale(*layer.weights, channel);
    const double bias = layer.bias ? layer.bias->data.i32[channel] : 0;
    // For a scale above 1 the kernels shift the sum left, still in 32 bits.
    const double limit = std::numeric_limits<int32_t>::max() / std::max(1.0, 2 * scale);
    const double room = limit - std::abs(bias);
    const auto* weights =
        static_cast<const Weight*>(layer.weight_data) + channel * (layer.depthwise ? 1 : terms);

    // Three bounds on the sum, the cheapest first.
    if (terms * input_max * weight_max <= room) continue;
    if (input_magnitude < 0) input_magnitude = SumOfMagnitudes(input, inputs, input_zero);
    if (input_magnitude * weight_max <= room) continue;
    if (!layer.depthwise && SumOfMagnitudes(weights, terms, weight_zero) * input_max <= room)
      continue;

    const int groups = layer.input_channels / layer.depth;
    const T* group = input + channel / (layer.output_channels / groups) * layer.depth;
    for (size_t pixel = 0; pixel < pixels; ++pixel) {
      const double sum = Sum(layer, group, weights, pixel) + bias;
      if (std::abs(sum) <= limit) continue;
      const double value = std::round(sum * scale) + layer.output->params.zero_point;
      static_cast<T*>(layer.output_data)[pixel * layer.output_channels + channel] =
          std::clamp<double>(value, layer.low, layer.high);
    }
  }
}

template <typename Params>
Layer LayerOf(const Params& params, const TfLiteTensor* input, const TfLiteTensor* weights,
              const TfLiteTensor* bias, TfLiteTensor* output) {
  return {input,
          weights,
          bias,
          output,
          input->data.data,
          weights->data.data,
          output->data.data,
          params.quantized_activation_min,
          params.quantized_activation_max};
}

// All three tensors have their height and width in the same axes.
template <typename Params>
Layer Convolution(const Params& params, const TfLiteTensor* input, const TfLiteTensor* weights,
                  const TfLiteTensor* bias, TfLiteTensor* output) {
  Layer layer = LayerOf(params, input, weights, bias, output);
  const int *in = input->dims->data, *out = output->dims->data, *filter = weights->dims->data;
  layer.batches = in[0];
  layer.y = {in[1], out[1], filter[1], params.stride_height, 1, params.padding_values.height};
  layer.x = {in[2], out[2], filter[2], params.stride_width, 1, params.padding_values.width};
  layer.input_channels = in[3];
  layer.output_channels = out[3];
  layer.depth = filter[3];
  return layer;
}

int FromEnd(const TfLiteTensor* tensor, int place) {
  return place <= tensor->dims->size ? tensor->dims->data[tensor->dims->size - place] : 1;
}

}  // namespace

// `weight_data` has a byte for each weight.
template <typename T>
void MendDense(const tflite::FullyConnectedParams& params, const TfLiteTensor* input,
               const TfLiteTensor* weights, const void* weight_data, const TfLiteTensor* bias,
               TfLiteTensor* output) {
  Layer layer = LayerOf(params, input, weights, bias, output);
  layer.weight_data = weight_data;
  layer.output_channels = weights->dims->data[0];
  layer.input_channels = layer.depth = weights->dims->data[1];
  layer.batches = output->bytes / sizeof(T) / layer.output_channels;
  MendLayer<T>(layer);
}

// For CONV_2D and DEPTHWISE_CONV_2D, which `Params` tells apart.
template <typename T, typename Params>
void MendConvolution(const Params& params, const TfLiteTensor* input, const TfLiteTensor* weights,
                     const TfLiteTensor* bias, TfLiteTensor* output) {
  Layer layer = Convolution(params, input, weights, bias, output);
  layer.y.dilation = params.dilation_height_factor;
  layer.x.dilation = params.dilation_width_factor;
  layer.depthwise = std::is_same_v<Params, tflite::DepthwiseParams>;
  if (layer.depthwise) layer.depth = 1;
  MendLayer<T>(layer);
}

template <typename T>
void MendTransposedConvolution(const tflite::ConvParams& params, const TfLiteTensor* input,
                               const TfLiteTensor* weights, const TfLiteTensor* bias,
                               TfLiteTensor* output) {
  Layer layer = Convolution(params, input, weights, bias, output);
  layer.y.transposed = layer.x.transposed = true;
  MendLayer<T>(layer);
}

// For int8. `left` is [..., rows, depth] and `right` is [..., columns, depth].
void MendMatMul(const tflite::FullyConnectedParams& params, const TfLiteTensor* left,
                const TfLiteTensor* right, TfLiteTensor* output) {
  Layer layer = LayerOf(params, left, right, nullptr, output);
  const size_t rows = layer.batches = FromEnd(output, 2);
  const size_t columns = layer.output_channels = FromEnd(output, 1);
  const size_t depth = layer.input_channels = layer.depth = FromEnd(right, 1);
  for (size_t matrix = 0; matrix * rows * columns < output->bytes; ++matrix) {
    // Which of an operand's matrices is broadcast to this one.
    const auto matrix_of = [&](const TfLiteTensor* operand) {
      size_t found = 0, step = 1, rest = matrix;
      for (int place = 3; place <= output->dims->size; ++place) {
        found += rest % FromEnd(operand, place) * step;
        step *= FromEnd(operand, place);
        rest /= FromEnd(output, place);
      }
      return found;
    };
    layer.input_data = left->data.int8 + matrix_of(left) * rows * depth;
    layer.weight_data = right->data.int8 + matrix_of(right) * columns * depth;
    layer.output_data = output->data.int8 + matrix * rows * columns;
    MendLayer<int8_t>(layer);
  }
}

#define FOR_TYPE(T)                                                                              \
  template void MendDense<T>(const tflite::FullyConnectedParams&, In, In, const void*, In, Out); \
  template void MendConvolution<T>(const tflite::ConvParams&, In, In, In, Out);                  \
  template void MendConvolution<T>(const tflite::DepthwiseParams&, In, In, In, Out);             \
  template void MendTransposedConvolution<T>(const tflite::ConvParams&, In, In, In, Out);
using In = const TfLiteTensor*;
using Out = TfLiteTensor*;
FOR_TYPE(int8_t)
FOR_TYPE(uint8_t)
FOR_TYPE(int16_t)

}  // namespace litesmith
