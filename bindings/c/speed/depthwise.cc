// Ops that sum a window of each channel by itself: depthwise convolutions, and average pools.
#include "speed/int16_output.h"
#include "speed/threads.h"
#include "speed/window.h"
#include "tensorflow/lite/core/c/builtin_op_data.h"
#include "tensorflow/lite/kernels/internal/portable_tensor_utils.h"

namespace litesmith {
namespace {

constexpr size_t kMostTaps = 256;  // Their sum fits 32 bits, also of int16 data.

// The input has a channel for each of the output's.
bool IsPlainDepthwise(const Node& node) {
  const TfLiteTensor* weights = node.Input(1);
  return weights->type == kTfLiteInt8 && SizeOfAxes(weights, 0, 3) <= kMostTaps &&
         weights->dims->data[3] == node.Input(0)->dims->data[3];
}

// Calls store(pixel, sums) for some pixels. `Term` holds a weight times an input less `zero`.
template <typename Term, typename T, typename Store>
void SumWindows(const Node& node, const T* input, Term zero, size_t first, size_t end,
                const Store& store) {
  const Window window(node, node.options<TfLiteDepthwiseConvParams>());
  const size_t channels = node.Output()->dims->data[3];
  std::vector<int32_t> memory(channels);
  WithBestVectors([=, sums = memory.data(), weights = Data<int8_t>(node.Input(1))]() INLINED {
    for (size_t pixel = first; pixel < end; ++pixel) {
      struct {
        const T* input;
        const int8_t* weights;
      } taps[kMostTaps], *last = taps;
      window.ForEachTap(pixel, [&](size_t tap, size_t from) INLINED {
        *last++ = {input + from * channels, weights + tap * channels};
      });
      const auto sum = [&]<size_t kLanes>(size_t at) INLINED {
        using Terms = Vector<Term, kLanes>;
        Vector<int32_t, kLanes> total = {};
        for (const auto* tap = taps; tap != last; ++tap) {
          Vector<T, kLanes> values;
          Vector<int8_t, kLanes> factors;
          std::memcpy(&values, tap->input + at, sizeof values);
          std::memcpy(&factors, tap->weights + at, sizeof factors);
          const Terms terms = (__builtin_convertvector(values, Terms) - zero) *
                              __builtin_convertvector(factors, Terms);
          total += __builtin_convertvector(terms, decltype(total));
        }
        std::memcpy(sums + at, &total, sizeof total);
      };
      size_t at = 0;
      for (; at + 32 <= channels; at += 32) sum.template operator()<32>(at);
      for (; at + 8 <= channels; at += 8) sum.template operator()<8>(at);
      for (; at < channels; ++at) sum.template operator()<1>(at);
      store(pixel, sums);
    }
  });
}

template <typename T>
void Average(const Node& node, const Window& window, int32_t low, int32_t high) {
  const size_t channels = node.Output()->dims->data[3], pixels = SizeOfAxes(node.Output(), 0, 3);
  std::vector<int32_t> memory(channels);
  WithBestVectors([=, sums = memory.data(), input = Data<T>(node.Input(0))]() INLINED {
    for (size_t pixel = 0; pixel < pixels; ++pixel) {
      int taps = 0;
      std::fill_n(sums, channels, 0);
      window.ForEachTap(pixel, [=, &taps](size_t, size_t from) INLINED {
        INDEPENDENT for (size_t at = 0; at < channels; ++at) sums[at] +=
            input[from * channels + at];
        ++taps;
      });
      T* to = Data<T>(node.Output()) + pixel * channels;
      // Floats divide these whole numbers closely enough that the fraction is dropped rightly.
      const float half = taps / 2, divisor = taps;
      INDEPENDENT for (size_t at = 0; at < channels; ++at) {
        const float sum = sums[at];
        to[at] =
            std::clamp(static_cast<int32_t>((sum + std::copysign(half, sum)) / divisor), low, high);
      }
    }
  });
}

}  // namespace

bool DepthwiseInt16(const Node& node) {
  const size_t channels = node.Output()->dims->data[3];
  Int16Output scaling;
  if (!IsPlainDepthwise(node) ||
      !scaling.Read(node, node.options<TfLiteDepthwiseConvParams>().activation, channels))
    return false;
  const size_t pixels = SizeOfAxes(node.Output(), 0, 3);
  InParallel(node.context, pixels, 1.0 * pixels * node.Input(1)->bytes,
             [&](size_t first, size_t end) {
               SumWindows<int32_t>(node, Data<int16_t>(node.Input(0)), 0, first, end,
                                   [&](size_t pixel, const int32_t* sums) {
                                     scaling.Store(sums, 0, channels,
                                                   Data<int16_t>(node.Output()) + pixel * channels);
                                   });
             });
  return true;
}

// Float data with int8 weights. As in upstream's kernel, each image is quantized first.
bool DepthwiseHybrid(const Node& node) {
  const TfLiteTensor *input = node.Input(0), *weights = node.Input(1), *bias = node.Input(2),
                     *output = node.Output();
  const size_t channels = output->dims->data[3];
  if (!IsPlainDepthwise(node) || !bias || bias->bytes != channels * sizeof(float)) return false;
  std::vector<float> scales(channels);
  for (size_t at = 0; at < channels; ++at) scales[at] = ScaleOfChannel(weights, at);
  float low, high;
  tflite::CalculateActivationRange(node.options<TfLiteDepthwiseConvParams>().activation, &low,
                                   &high);
  // Upstream's kernel has planned this memory for the same purpose.
  int8_t* bytes = Data<int8_t>(&node.context->tensors[node.node->temporaries->data[0]]);

  const size_t size = SizeOfAxes(input, 1, 4), pixels = SizeOfAxes(output, 1, 3);
  for (int image = 0; image < input->dims->data[0]; ++image) {
    float scale;
    int32_t zero;
    tflite::tensor_utils::AsymmetricQuantizeFloats(Data<float>(input) + image * size, size,
                                                   bytes + image * size, &scale, &zero);
    const auto store = [=, by_channel = scales.data(), biases = Data<float>(bias),
                        whole = Data<float>(output)](size_t pixel, const int32_t* sums) INLINED {
      INDEPENDENT for (size_t at = 0; at < channels; ++at) {
        const float product = sums[at] * scale * by_channel[at];
        whole[pixel * channels + at] = std::clamp(product + biases[at], low, high);
      }
    };
    InParallel(node.context, pixels, 1.0 * pixels * weights->bytes, [&](size_t first, size_t end) {
      SumWindows<int16_t>(node, bytes, zero, image * pixels + first, image * pixels + end, store);
    });
  }
  return true;
}

bool AveragePool(const Node& node) {
  const auto& options = node.options<TfLitePoolParams>();
  int32_t low, high;
  if (1.0 * options.filter_height * options.filter_width > 1 << 14 ||
      node.Output()->type != node.Input(0)->type ||
      tflite::CalculateActivationRangeQuantized(node.context, options.activation, node.Output(),
                                                &low, &high) != kTfLiteOk) {
    return false;
  }
  const Window window(node, options, options.filter_height, options.filter_width, 1, 1);
  (node.Input(0)->type == kTfLiteInt8 ? Average<int8_t> : Average<uint8_t>)(node, window, low,
                                                                            high);
  return true;
}

}  // namespace litesmith
