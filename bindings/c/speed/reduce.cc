// The sums and extremes of integers along neighbouring axes.
#include <bit>
#include <type_traits>

#include "speed/shortcut.h"
#include "speed/vectors.h"

namespace litesmith {
namespace {

// The input is [outer, length, inner], and the middle axis is reduced.
struct Shape {
  size_t outer, length, inner;
};

template <typename T, typename Function>
bool ReduceWith(const Node& node, Shape shape, Function function) {
  const T* input = Data<T>(node.Input(0));
  T* output = Data<T>(node.Output());
  for (size_t block = 0; block < shape.outer; ++block, output += shape.inner) {
    std::copy_n(input, shape.inner, output);
    if (shape.inner == 1) {
      T result = *output;
      for (size_t at = 1; at < shape.length; ++at) result = function(result, input[at]);
      *output = result;
    }
    for (size_t row = 1; shape.inner > 1 && row < shape.length; ++row) {
      INDEPENDENT for (size_t at = 0; at < shape.inner; ++at) output[at] =
          function(output[at], input[row * shape.inner + at]);
    }
    input += shape.length * shape.inner;
  }
  return true;
}

template <typename T>
bool ReduceAs(const Node& node, Shape shape) {
  switch (node.code) {
    case kTfLiteBuiltinReduceMax:
      return ReduceWith<T>(node, shape, [](T a, T b) { return a > b ? a : b; });
    case kTfLiteBuiltinReduceMin:
      return ReduceWith<T>(node, shape, [](T a, T b) { return a < b ? a : b; });
    default:
      return ReduceWith<T>(node, shape, [](std::make_unsigned_t<T> a, T b) { return T(a + b); });
  }
}

}  // namespace

bool ReduceIntegers(const Node& node) {
  const TfLiteTensor *input = node.Input(0), *axes = node.Input(1), *output = node.Output();
  const int rank = input->dims->size;
  if (axes->type != kTfLiteInt32 || output->type != input->type || rank > 16) return false;
  if (input->params.scale != output->params.scale ||
      input->params.zero_point != output->params.zero_point)
    return false;
  uint32_t reduced = 0;  // One bit for each axis.
  for (const int32_t axis : std::span(Data<int32_t>(axes), ElementCount(axes))) {
    if (axis < -rank || axis >= rank) return false;
    reduced |= 1 << (axis + rank) % rank;
  }
  const int first = std::countr_zero(reduced), end = first + std::popcount(reduced);
  if (reduced >> end) return false;
  const Shape shape = {SizeOfAxes(input, 0, first), SizeOfAxes(input, first, end),
                       SizeOfAxes(input, end, rank)};
  if (shape.outer * shape.inner != ElementCount(output)) return false;
  if (input->type == kTfLiteInt16) return ReduceAs<int16_t>(node, shape);
  return input->type == kTfLiteInt32 ? ReduceAs<int32_t>(node, shape)
                                     : ReduceAs<int64_t>(node, shape);
}

}  // namespace litesmith
