// ARG_MAX and ARG_MIN. Upstream compares each pair of elements through a std::function.
#include <functional>

#include "speed/shortcut.h"
#include "speed/vectors.h"

namespace litesmith {
namespace {

// Finds the first best of `length` elements that are `step` apart, for `count` neighbours at once.
template <typename T, typename IsBetter>
void Search(const void* data, size_t length, size_t step, size_t count, int32_t* found) {
  const T* values = static_cast<const T*>(data);
  if (step == 1) {
    T best = values[0];
    for (size_t at = 1; at < length; ++at) best = IsBetter()(values[at], best) ? values[at] : best;
    *found = best != best ? 0 : std::find(values, values + length, best) - values;
    return;
  }
  T best[64];
  std::copy_n(values, count, best);
  std::fill_n(found, count, 0);
  for (size_t position = 1; position < length; ++position) {
    INDEPENDENT for (size_t at = 0; at < count; ++at) {
      const T value = values[position * step + at];
      const bool is_better = IsBetter()(value, best[at]);
      best[at] = is_better ? value : best[at];
      found[at] = is_better ? position : found[at];
    }
  }
}

template <typename IsBetter>
auto SearchFor(TfLiteType type) {
  switch (type) {
    case kTfLiteFloat32: return Search<float, IsBetter>;
    case kTfLiteInt32: return Search<int32_t, IsBetter>;
    case kTfLiteInt8: return Search<int8_t, IsBetter>;
    default: return Search<uint8_t, IsBetter>;
  }
}

}  // namespace

bool ArgExtreme(const Node& node) {
  const TfLiteTensor *input = node.Input(0), *output = node.Output();
  const int rank = input->dims->size,
            given = *Data<int32_t>(node.Input(1));  // Or an int64's low half.
  const int axis = given < 0 ? given + rank : given;
  if (axis < 0 || axis >= rank) return false;
  const size_t length = input->dims->data[axis], inner = SizeOfAxes(input, axis + 1, rank);
  const size_t outer = SizeOfAxes(input, 0, axis), bytes = input->bytes / ElementCount(input);
  // Upstream has its own loop for the last axis of floats.
  if (outer * inner != ElementCount(output) || (inner == 1 && input->type == kTfLiteFloat32))
    return false;
  const auto search = node.code == kTfLiteBuiltinArgMax ? SearchFor<std::greater<>>(input->type)
                                                        : SearchFor<std::less<>>(input->type);
  for (size_t block = 0; block < outer; ++block) {
    for (size_t first = 0; first < inner; first += 64) {
      int32_t found[64];
      const size_t count = std::min<size_t>(64, inner - first);
      search(Data<char>(input) + (block * length * inner + first) * bytes, length, inner, count,
             found);
      if (output->type == kTfLiteInt32) {
        std::copy_n(found, count, Data<int32_t>(output) + block * inner + first);
      } else {
        std::copy_n(found, count, Data<int64_t>(output) + block * inner + first);
      }
    }
  }
  return true;
}

}  // namespace litesmith
