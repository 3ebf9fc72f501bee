// Where a convolution or a pool reads, for each pixel of its output.
#pragma once

#include "speed/shortcut.h"
#include "tensorflow/lite/kernels/padding.h"

namespace litesmith {

struct Window {
  // The height or the width.
  struct Axis {
    int inputs, outputs, taps, stride, dilation, padding = 0;

    // The input that a tap brings to an output. It is negative for padding.
    int Source(int output, int tap) const {
      const int source = output * stride - padding + tap * dilation;
      return source < inputs ? source : -1;
    }
  };
  Axis y, x;

  template <typename Options>
  Window(const Node& node, const Options& options, int height, int width, int dilation_y,
         int dilation_x) {
    const int *in = node.Input(0)->dims->data, *out = node.Output()->dims->data;
    y = {in[1], out[1], height, options.stride_height, dilation_y};
    x = {in[2], out[2], width, options.stride_width, dilation_x};
    for (Axis* axis : {&y, &x}) {
      axis->padding = tflite::ComputePadding(axis->stride, axis->dilation, axis->inputs, axis->taps,
                                             axis->outputs);
    }
  }

  // For a convolution, whose weights have their height and width in the same axes as its input.
  template <typename Options>
  Window(const Node& node, const Options& options)
      : Window(node, options, node.Input(1)->dims->data[1], node.Input(1)->dims->data[2],
               options.dilation_height_factor, options.dilation_width_factor) {}

  // Calls visit(tap, input pixel) for each tap that is not padding. Pixels count through the batch.
  template <typename Visit>
  __attribute__((always_inline)) void ForEachTap(int pixel, Visit visit) const {
    const int row = pixel / x.outputs, column = pixel % x.outputs;
    const int batch = row / y.outputs, own_row = row % y.outputs;
    for (int tap_y = 0; tap_y < y.taps; ++tap_y) {
      const int from_y = y.Source(own_row, tap_y);
      for (int tap_x = 0; from_y >= 0 && tap_x < x.taps; ++tap_x) {
        const int from_x = x.Source(column, tap_x);
        if (from_x >= 0)
          visit(size_t(tap_y) * x.taps + tap_x,
                (size_t(batch) * y.inputs + from_y) * x.inputs + from_x);
      }
    }
  }
};

}  // namespace litesmith
