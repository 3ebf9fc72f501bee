#include "speed/broadcast.h"

#include <cstring>

namespace litesmith {
namespace {

constexpr int kMostAxes = 8;
constexpr size_t kRun = 512;  // Elements of a repeated input that are laid out at a time.

// Neighbouring axes along which the same inputs are repeated count as one.
struct Axis {
  size_t size;
  size_t steps[2];  // For each input, in elements. It is 0 where that is repeated.
};

struct Walk {
  Loop loop;
  const void* parameters;
  size_t input_bytes, output_bytes;  // Of one element.
  char* output;
  Axis axes[kMostAxes] = {};  // The innermost first.
  int rank = 0;

  void Call(const char* first, const char* second, size_t count) {
    loop(first, second, output, count, parameters);
    output += count * output_bytes;
  }
};

bool FindAxes(const Node& node, Walk& walk) {
  const TfLiteIntArray* sizes = node.Output()->dims;
  const TfLiteIntArray* inputs[] = {node.Input(0)->dims, node.Input(1)->dims};
  if (sizes->size > kMostAxes || std::max(inputs[0]->size, inputs[1]->size) > sizes->size)
    return false;
  size_t passed[] = {1, 1};
  for (int from_end = 1; from_end <= sizes->size; ++from_end) {
    Axis axis = {static_cast<size_t>(sizes->data[sizes->size - from_end]), {}};
    for (int side = 0; side < 2; ++side) {
      const TfLiteIntArray& own = *inputs[side];
      const size_t size = from_end <= own.size ? own.data[own.size - from_end] : 1;
      if (size != 1 && size != axis.size) return false;
      axis.steps[side] = size == 1 ? 0 : passed[side];
      passed[side] *= size;
    }
    if (axis.size == 1) continue;
    if (!axis.steps[0] && !axis.steps[1]) return false;
    Axis* last = walk.rank ? &walk.axes[walk.rank - 1] : nullptr;
    if (last && !last->steps[0] == !axis.steps[0] && !last->steps[1] == !axis.steps[1]) {
      last->size *= axis.size;
    } else {
      walk.axes[walk.rank++] = axis;
    }
  }
  if (!walk.rank) walk.axes[walk.rank++] = {1, {1, 1}};
  return true;
}

// Fills `size` bytes with copies of a pattern, by doubling what is there.
void Repeat(const char* pattern, size_t pattern_size, char* to, size_t size) {
  if (pattern_size == 1) return static_cast<void>(std::memset(to, *pattern, size));
  std::memcpy(to, pattern, pattern_size);
  for (size_t done = pattern_size; done < size; done *= 2) {
    std::memcpy(to + done, to, std::min(done, size - done));
  }
}

// Computes `count` outputs. One input has an element for each, and the other repeats every `period`.
void WithRepeated(Walk& walk, const char* inputs[2], int repeated, size_t period, size_t count) {
  alignas(64) char copies[kRun * sizeof(int64_t)];
  const size_t run = std::min(count, kRun / period * period);
  Repeat(inputs[repeated], period * walk.input_bytes, copies, run * walk.input_bytes);
  inputs[repeated] = copies;
  for (size_t done = 0; done < count; done += run) {
    walk.Call(inputs[0], inputs[1], std::min(run, count - done));
    inputs[!repeated] += std::min(run, count - done) * walk.input_bytes;
  }
}

void Descend(Walk& walk, int level, const char* first, const char* second) {
  const Axis &axis = walk.axes[level], &inner = walk.axes[0];
  const char* inputs[] = {first, second};
  const bool are_both_runs = inner.steps[0] && inner.steps[1];
  if (level == 0 && are_both_runs) return walk.Call(first, second, axis.size);
  if (level == 0) return WithRepeated(walk, inputs, !axis.steps[1], 1, axis.size);
  if (level == 1 && are_both_runs && inner.size <= kRun / 2) {  // As for a bias.
    return WithRepeated(walk, inputs, !axis.steps[1], inner.size, inner.size * axis.size);
  }
  for (size_t at = 0; at < axis.size; ++at) {
    Descend(walk, level - 1, first + at * axis.steps[0] * walk.input_bytes,
            second + at * axis.steps[1] * walk.input_bytes);
  }
}

}  // namespace

bool Broadcast(const Node& node, Loop loop, const void* parameters) {
  const TfLiteTensor *first = node.Input(0), *second = node.Input(1), *output = node.Output();
  if (!second || first->type != second->type) return false;
  Walk walk = {loop, parameters, first->bytes / ElementCount(first),
               output->bytes / ElementCount(output), Data<char>(output)};
  if (!FindAxes(node, walk)) return false;
  Descend(walk, walk.rank - 1, Data<char>(first), Data<char>(second));
  return true;
}

}  // namespace litesmith
