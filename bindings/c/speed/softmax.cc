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

void Normalise(const Node& node, Exponentials& memory, size_t length) {
  const TfLiteTensor* output = node.Output();
  const size_t rows = output->bytes / length;
  // With its sign flipped, an int8 is a uint8 that is larger by 128. Upstream rounds each its own way.
  const uint8_t flip = output->type == kTfLiteInt8 ? 128 : 0;
  const int32_t zero = flip ? output->params.zero_point + 128 : 0;
  const float half = flip ? 0.49999997f : 0.5f;
  for (size_t first = 0; first < rows; first += kRows) {
    const uint8_t* inputs[kRows];
    const float* tables[kRows];
    for (size_t row = 0; row < kRows; ++row) {
      inputs[row] = Data<uint8_t>(node.Input(0)) + std::min(first + row, rows - 1) * length;
      uint8_t most = 0;
      for (const uint8_t value : std::span(inputs[row], length))
        most = std::max<uint8_t>(most, value ^ flip);
      tables[row] = memory.by_distance + 255 - most;
    }
    float sums[kRows] = {}, *const terms = memory.rows.data();
    for (size_t at = 0; at < length; ++at) {
#pragma unroll
      for (size_t row = 0; row < kRows; ++row)
        sums[row] += terms[row * length + at] = tables[row][inputs[row][at] ^ flip];
    }
    for (size_t row = 0; row < std::min(kRows, rows - first); ++row) {
      const float factor = 1.0f / (sums[row] * output->params.scale);
      uint8_t* to = Data<uint8_t>(output) + (first + row) * length;
      INDEPENDENT for (size_t at = 0; at < length; ++at) {
        const int32_t steps = terms[row * length + at] * factor + half;
        to[at] = std::clamp(steps + zero, 0, 255) ^ flip;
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
  Normalise(node, static_cast<Exponentials&>(*node.memory), length);
  return true;
}

}  // namespace litesmith
