// Ops that only move elements, where upstream moves them one at a time.
#include <cstring>

#include "speed/shortcut.h"
#include "speed/vectors.h"
#include "tensorflow/lite/core/c/builtin_op_data.h"

namespace litesmith {
namespace {

constexpr int kMostAxes = 5;

struct Padding {
  int rank = 0;  // The axes after these have no padding, and so are moved whole.
  struct {
    size_t size, before, after;
    size_t input_step, output_step;  // In bytes.
  } axes[kMostAxes];
  const char* filler;  // One element, or null to mirror.
  size_t element_bytes;
  size_t skipped;  // 1 if a mirror leaves the edge out.
};

bool Read(const Node& node, Padding& padding) {
  const TfLiteTensor *input = node.Input(0), *amounts = node.Input(1), *output = node.Output();
  const int rank = input->dims->size;
  if (!rank || rank > kMostAxes || amounts->type != kTfLiteInt32 ||
      ElementCount(amounts) != 2u * rank)
    return false;
  padding.element_bytes = input->bytes / ElementCount(input);
  for (int axis = 0; axis < rank; ++axis) {
    const int size = input->dims->data[axis], *own = Data<int32_t>(amounts) + 2 * axis;
    if (own[0] < 0 || own[1] < 0 || int64_t{size} + own[0] + own[1] != output->dims->data[axis])
      return false;
    if (!padding.filler && std::max(own[0], own[1]) + padding.skipped > size_t(size)) return false;
    padding.axes[axis] = {size_t(size), size_t(own[0]), size_t(own[1]),
                          SizeOfAxes(input, axis + 1, rank) * padding.element_bytes,
                          SizeOfAxes(output, axis + 1, rank) * padding.element_bytes};
    if (!axis || own[0] || own[1]) padding.rank = axis + 1;
  }
  return true;
}

void Fill(const Padding& padding, char* to, size_t size) {
  for (size_t done = 0; done < size;) {  // Each copy doubles what is there.
    const size_t more = done ? std::min(done, size - done) : padding.element_bytes;
    std::memcpy(to + done, done ? to : padding.filler, more);
    done += more;
  }
}

void PadAxis(const Padding& padding, int level, const char* from, char* to) {
  const auto [size, before, after, input_step, step] = padding.axes[level];
  char *inside = to + before * step, *end = inside + size * step;
  if (level + 1 == padding.rank) {
    std::memcpy(inside, from, size * step);
  } else {
    for (size_t at = 0; at < size; ++at)
      PadAxis(padding, level + 1, from + at * input_step, inside + at * step);
  }
  if (padding.filler) {
    Fill(padding, to, before * step);
    Fill(padding, end, after * step);
    return;
  }
  for (size_t at = 0; at < before; ++at)
    std::memcpy(inside - (at + 1) * step, inside + (at + padding.skipped) * step, step);
  for (size_t at = 0; at < after; ++at)
    std::memcpy(end + at * step, end - (at + 1 + padding.skipped) * step, step);
}

bool PadWith(const Node& node, Padding padding) {
  if (!Read(node, padding)) return false;
  PadAxis(padding, 0, Data<char>(node.Input(0)), Data<char>(node.Output()));
  return true;
}

template <typename T>
void Choose(const Node& node, size_t count) {
  const uint8_t* condition = Data<uint8_t>(node.Input(0));
  const T *first = Data<T>(node.Input(1)), *second = Data<T>(node.Input(2));
  T* output = Data<T>(node.Output());
  INDEPENDENT for (size_t at = 0; at < count; ++at) {
    const T a = first[at], b = second[at];
    output[at] = condition[at] ? a : b;
  }
}

}  // namespace

bool MirrorPad(const Node& node) {
  Padding padding = {};
  padding.skipped = node.options<TfLiteMirrorPaddingParams>().mode == kTfLiteMirrorPaddingReflect;
  return PadWith(node, padding);
}

// PAD and PADV2, of elements whose zero has no bit set.
bool Pad(const Node& node) {
  const TfLiteTensor *value = node.Input(2), *output = node.Output();
  if (output->params.zero_point ||
      (value && (value->params.zero_point || value->params.scale != output->params.scale)))
    return false;
  constexpr char kZero[sizeof(int64_t)] = {};
  Padding padding = {};
  padding.filler = value ? Data<char>(value) : kZero;
  return (!value || ElementCount(value) == 1) && PadWith(node, padding);
}

// SELECT and SELECT_V2, where nothing is broadcast.
bool Select(const Node& node) {
  const size_t count = ElementCount(node.Output());
  for (int position = 0; position < 3; ++position) {
    if (ElementCount(node.Input(position)) != count) return false;
  }
  switch (node.Output()->type) {
    case kTfLiteBool:
    case kTfLiteInt8:
    case kTfLiteUInt8: Choose<uint8_t>(node, count); return true;
    case kTfLiteFloat16:
    case kTfLiteInt16: Choose<uint16_t>(node, count); return true;
    case kTfLiteFloat32:
    case kTfLiteInt32: Choose<uint32_t>(node, count); return true;
    default: return false;
  }
}

}  // namespace litesmith
