// Reductions that upstream's kernels get wrong: quantized ones whose sums pass 32 bits, and float
// ones that drop NaN.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/kernels/internal/types.h"

namespace litesmith {
namespace {

constexpr double kLargestSum = std::numeric_limits<int32_t>::max();

template <typename T>
size_t Count(const TfLiteTensor* tensor) {
  return tensor->bytes / sizeof(T);
}

template <typename T>
T Quantize(double steps, const TfLiteTensor* tensor) {
  return std::clamp<double>(std::round(steps) + tensor->params.zero_point,
                            std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
}

// Neighbouring axes that are all reduced or all kept, taken as one.
struct Run {
  size_t size;
  size_t output_step;  // 0 if they are reduced.
};

// The runs of a reduction, the innermost first. There is at least one.
std::vector<Run> RunsOf(const TfLiteTensor* input, const TfLiteTensor* axes) {
  const int rank = input->dims->size;
  std::vector<Run> runs;
  size_t outputs = 1;
  for (int axis = rank - 1; axis >= 0; --axis) {
    const size_t size = input->dims->data[axis];
    if (size == 1) continue;
    const bool reduced = std::any_of(axes->data.i32, axes->data.i32 + Count<int32_t>(axes),
                                     [&](int each) { return each == axis || each == axis - rank; });
    if (runs.empty() || reduced != (runs.back().output_step == 0)) {
      runs.push_back({1, reduced ? 0 : outputs});
    }
    runs.back().size *= size;
    if (!reduced) outputs *= size;
  }
  if (runs.empty()) runs.push_back({1, 1});
  return runs;
}

// Calls `row(input, output, runs[0])` for each innermost run. Returns the end of what it read.
template <typename In, typename Out, typename Row>
const In* ForEachRow(const Run* runs, size_t level, const In* input, Out* output, Row row) {
  if (level == 0) {
    row(input, output, runs[0]);
    return input + runs[0].size;
  }
  for (size_t i = 0; i < runs[level].size; ++i) {
    input = ForEachRow(runs, level - 1, input, output + i * runs[level].output_step, row);
  }
  return input;
}

using Four [[gnu::vector_size(4 * sizeof(float))]] = float;

// Tensors are not aligned for vector loads.
[[gnu::always_inline]] inline Four Load(const float* values) {
  Four loaded;
  std::memcpy(&loaded, values, sizeof loaded);
  return loaded;
}

// The larger or the smaller of two floats, or of each pair of lanes. NaN wins.
template <bool kLarger, typename Floats>
[[gnu::always_inline]] inline Floats Extreme(Floats best, Floats next) {
  const Floats ordinary = (kLarger ? next > best : next < best) ? next : best;
  return next != next ? next : ordinary;
}

template <bool kLarger>
void ExtremeOfEach(const float* values, size_t count, float* best) {
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    const Four four = Extreme<kLarger>(Load(best + i), Load(values + i));
    std::memcpy(best + i, &four, sizeof four);
  }
  for (; i < count; ++i) best[i] = Extreme<kLarger>(best[i], values[i]);
}

template <bool kLarger>
float ExtremeOfAll(const float* values, size_t count, float best) {
  size_t i = 0;
  if (count >= 8) {
    Four lanes = Load(values);
    for (i = 4; i + 4 <= count; i += 4) lanes = Extreme<kLarger>(lanes, Load(values + i));
    for (int lane = 0; lane < 4; ++lane) best = Extreme<kLarger, float>(best, lanes[lane]);
  }
  for (; i < count; ++i) best = Extreme<kLarger>(best, values[i]);
  return best;
}

// The part of a pool's window that lies inside the input.
struct Window {
  size_t first;  // In elements of the input, as are the steps.
  int rows, columns;
  size_t row_step, column_step;
};

// Calls `pixel(window, offset in the output)` for each pixel of a pool's output.
template <typename Pixel>
void ForEachWindow(const tflite::PoolParams& params, const TfLiteTensor* input,
                   const TfLiteTensor* output, Pixel pixel) {
  const int height = input->dims->data[1], width = input->dims->data[2];
  const size_t depth = input->dims->data[3];
  size_t offset = 0;
  for (size_t batch = 0; batch < size_t(output->dims->data[0]); ++batch) {
    for (int y = 0; y < output->dims->data[1]; ++y) {
      const int y0 = y * params.stride_height - params.padding_values.height;
      const int top = std::max(y0, 0), bottom = std::min(y0 + params.filter_height, height);
      for (int x = 0; x < output->dims->data[2]; ++x, offset += depth) {
        const int x0 = x * params.stride_width - params.padding_values.width;
        const int left = std::max(x0, 0), right = std::min(x0 + params.filter_width, width);
        const size_t first = ((batch * height + top) * width + left) * depth;
        pixel(Window{first, bottom - top, right - left, width * depth, depth}, offset);
      }
    }
  }
}

}  // namespace

// Runs after the kernel of MEAN or SUM, and mends the outputs whose sums did not fit in 32 bits.
template <typename T>
void MendReduction(const TfLiteTensor* input, const TfLiteTensor* axes, bool is_mean,
                   TfLiteTensor* output) {
  if (!input->bytes || !output->bytes) return;
  const double terms = input->bytes / output->bytes, zero = input->params.zero_point;
  const double scale = double{input->params.scale} / output->params.scale / (is_mean ? terms : 1);
  // For a scale above 1 the kernels shift the sum left, still in 32 bits.
  const double limit = kLargestSum / std::max(1.0, 2 * scale);
  if (terms * (1 << 8 * sizeof(T)) <= limit) return;

  const std::vector<Run> runs = RunsOf(input, axes);
  std::vector<int64_t> sums(Count<T>(output));
  ForEachRow(runs.data(), runs.size() - 1, static_cast<const T*>(input->data.data), sums.data(),
             [](const T* values, int64_t* sum, Run run) {
               for (size_t i = 0; i < run.size; ++i) sum[i * run.output_step] += values[i];
             });
  for (size_t i = 0; i < sums.size(); ++i) {
    // Some kernels take the zero point off before they scale the sum, and some after.
    const double stored = sums[i], sum = stored - terms * zero;
    if (std::max(std::abs(stored), std::abs(sum)) <= limit) continue;
    static_cast<T*>(output->data.data)[i] = Quantize<T>(sum * scale, output);
  }
}

// Runs after the kernel of AVERAGE_POOL_2D. Where a window's sum may not have fitted in 32 bits, it
// computes the output again, and rounds as that kernel does.
template <typename T>
void MendAveragePool(const tflite::PoolParams& params, const TfLiteTensor* input,
                     TfLiteTensor* output) {
  const double terms = 1.0 * params.filter_height * params.filter_width;
  if (terms * (1 << 8 * sizeof(T)) <= kLargestSum) return;
  ForEachWindow(params, input, output, [&](Window window, size_t offset) {
    for (int channel = 0; channel < input->dims->data[3]; ++channel) {
      const T* values = static_cast<const T*>(input->data.data) + window.first + channel;
      int64_t sum = 0;
      for (int y = 0; y < window.rows; ++y, values += window.row_step) {
        for (int x = 0; x < window.columns; ++x) sum += values[x * window.column_step];
      }
      static_cast<T*>(output->data.data)[offset + channel] =
          std::clamp<double>(std::round(sum / (1.0 * window.rows * window.columns)),
                             params.quantized_activation_min, params.quantized_activation_max);
    }
  });
}

// Runs after the kernel of L2_NORMALIZATION, and mends the rows whose squares passed 32 bits.
template <typename T>
void MendL2Normalization(const TfLiteTensor* input, TfLiteTensor* output) {
  const size_t depth = input->dims->size ? input->dims->data[input->dims->size - 1] : 1;
  if (depth * 255.0 * 255.0 <= kLargestSum) return;
  const int zero = input->params.zero_point;
  for (size_t first = 0; first < Count<T>(input); first += depth) {
    const T* values = static_cast<const T*>(input->data.data) + first;
    int64_t squares = 0;
    for (size_t i = 0; i < depth; ++i) squares += (values[i] - zero) * (values[i] - zero);
    if (squares <= kLargestSum) continue;
    const double scale = 1 / (std::sqrt(squares) * output->params.scale);
    T* results = static_cast<T*>(output->data.data) + first;
    for (size_t i = 0; i < depth; ++i) results[i] = Quantize<T>((values[i] - zero) * scale, output);
  }
}

// SOFTMAX of int16, in floats. The output may be the input.
void LongSoftmax(const TfLiteTensor* input, float beta, TfLiteTensor* output) {
  const size_t depth = input->dims->data[input->dims->size - 1];
  const float step = input->params.scale * beta;
  std::vector<float> powers(depth);
  for (size_t first = 0; first < Count<int16_t>(input); first += depth) {
    const int16_t* values = input->data.i16 + first;
    const int largest = *std::max_element(values, values + depth);
    double sum = 0;
    for (size_t i = 0; i < depth; ++i) sum += powers[i] = std::exp((values[i] - largest) * step);
    const float scale = 1 / (sum * output->params.scale);
    for (size_t i = 0; i < depth; ++i) {
      output->data.i16[first + i] = std::min(32767.f, powers[i] * scale + 0.5f);
    }
  }
}

// REDUCE_MAX or REDUCE_MIN of floats. The input is not empty, and the axes are valid.
template <bool kLarger>
void ReduceToExtreme(const TfLiteTensor* input, const TfLiteTensor* axes, TfLiteTensor* output) {
  std::fill_n(output->data.f, Count<float>(output), kLarger ? -INFINITY : INFINITY);
  const std::vector<Run> runs = RunsOf(input, axes);
  ForEachRow(runs.data(), runs.size() - 1, input->data.f, output->data.f,
             [](const float* values, float* best, Run run) {
               if (run.output_step) return ExtremeOfEach<kLarger>(values, run.size, best);
               *best = ExtremeOfAll<kLarger>(values, run.size, *best);
             });
}

void FloatMaxPool(const tflite::PoolParams& params, const TfLiteTensor* input,
                  TfLiteTensor* output) {
  const size_t depth = input->dims->data[3];
  const float low = params.float_activation_min, high = params.float_activation_max;
  ForEachWindow(params, input, output, [&](Window window, size_t offset) {
    // One channel, or four at once.
    const auto pool = [&](size_t channel, auto best) {
      const float* values = input->data.f + window.first + channel;
      for (int y = 0; y < window.rows; ++y, values += window.row_step) {
        for (int x = 0; x < window.columns; ++x) {
          decltype(best) next;
          std::memcpy(&next, values + x * window.column_step, sizeof next);
          best = Extreme<true>(best, next);
        }
      }
      best = best > high ? high : best;
      std::memcpy(output->data.f + offset + channel, &best, sizeof best);
    };
    size_t channel = 0;
    for (; channel + 4 <= depth; channel += 4) pool(channel, Four{low, low, low, low});
    for (; channel < depth; ++channel) pool(channel, low);
  });
}

bool HasNan(const TfLiteTensor* tensor) {
  const float* values = tensor->data.f;
  const size_t count = Count<float>(tensor);
  auto found = Four{} != Four{};
  size_t i = 0;
  for (; i + 8 <= count; i += 8) {
    const Four one = Load(values + i), other = Load(values + i + 4);
    found |= (one != one) | (other != other);
  }
  return found[0] || found[1] || found[2] || found[3] ||
         std::any_of(values + i, values + count, [](float value) { return value != value; });
}

using In = const TfLiteTensor*;
using Out = TfLiteTensor*;
template void MendReduction<int8_t>(In, In, bool, Out);
template void MendReduction<uint8_t>(In, In, bool, Out);
template void MendReduction<int16_t>(In, In, bool, Out);
template void MendAveragePool<int8_t>(const tflite::PoolParams&, In, Out);
template void MendAveragePool<uint8_t>(const tflite::PoolParams&, In, Out);
template void MendAveragePool<int16_t>(const tflite::PoolParams&, In, Out);
template void MendL2Normalization<int8_t>(In, Out);
template void MendL2Normalization<uint8_t>(In, Out);
template void ReduceToExtreme<true>(In, In, Out);
template void ReduceToExtreme<false>(In, In, Out);

}  // namespace litesmith
