// SOFTMAX of bytes, with the sums and roundings of upstream's kernel for x86.
#include <vector>

#include "speed/shortcut.h"
#include "speed/vectors.h"
#include "tensorflow/lite/core/c/builtin_op_data.h"

namespace litesmith {
namespace {

// A row's sum must be added up in order, so several rows are added at once.
constexpr size_t kRows = 4;

struct Exponentials : Memory {
  float by_distance[256];  // From the largest input of the row.
  std::vector<float> rows;
};

template <typename T>
void Normalise(const Node& node, Exponentials& memory, size_t length) {
  const TfLiteTensor* output = node.Output();
  const size_t rows = output->bytes / length;
  const int32_t zero = output->params.zero_point;
  for (size_t first = 0; first < rows; first += kRows) {
    const T* inputs[kRows];
    const float* tables[kRows];
    for (size_t row = 0; row < kRows; ++row) {
      inputs[row] = Data<T>(node.Input(0)) + std::min(first + row, rows - 1) * length;
      T most = std::numeric_limits<T>::min();
      for (const T value : std::span(inputs[row], length)) most = std::max(most, value);
      tables[row] = memory.by_distance + 255 - most;
    }
    float sums[kRows] = {}, *const terms = memory.rows.data();
    for (size_t at = 0; at < length; ++at) {
      for (size_t row = 0; row < kRows; ++row)
        sums[row] += terms[row * length + at] = tables[row][inputs[row][at]];
    }
    for (size_t row = 0; row < std::min(kRows, rows - first); ++row) {
      const float factor = 1.0f / (sums[row] * output->params.scale);
      T* to = Data<T>(output) + (first + row) * length;
      INDEPENDENT for (size_t at = 0; at < length; ++at) {
        const float share = terms[row * length + at] * factor;
        const int32_t steps = std::is_signed_v<T> ? Round(share) + zero : int32_t(share + 0.5f);
        to[at] = std::clamp<int32_t>(steps, std::numeric_limits<T>::min(),
                                     std::numeric_limits<T>::max());
      }
    }
  }
}

}  // namespace

bool Softmax(const Node& node) {
  const TfLiteTensor *input = node.Input(0), *output = node.Output();
  const float scale = -input->params.scale * node.options<TfLiteSoftmaxParams>().beta;
  // With these, no share is more than 256 steps.
  if (output->type != input->type || output->params.scale != 1.0f / 256 || !(scale <= 0))
    return false;
  const size_t length = input->dims->data[input->dims->size - 1];
  if (!node.memory) {
    auto made = std::make_unique<Exponentials>();
    for (int distance = 0; distance < 256; ++distance)
      made->by_distance[255 - distance] = expf(scale * distance);
    made->rows.resize(kRows * length);
    node.memory = std::move(made);
  }
  (input->type == kTfLiteInt8
       ? Normalise<int8_t>
       : Normalise<uint8_t>)(node, static_cast<Exponentials&>(*node.memory), length);
  return true;
}

}  // namespace litesmith
