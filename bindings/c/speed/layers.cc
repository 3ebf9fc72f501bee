// Layers that are a matrix product: those with int16 data, and BATCH_MATMUL of int8.
#include "speed/int16_output.h"
#include "speed/matmul.h"
#include "speed/threads.h"
#include "speed/window.h"
#include "tensorflow/lite/core/c/builtin_op_data.h"

namespace litesmith {
namespace {

// Copies `count` bytes that are `step` apart, less their zero point.
void Widen(const int8_t* from, size_t step, size_t count, int zero, int16_t* to) {
  if (step == 1) {
    INDEPENDENT for (size_t at = 0; at < count; ++at) to[at] = from[at] - zero;
    return;
  }
  for (size_t at = 0; at < count; ++at) to[at] = from[at * step] - zero;
}

// Its weights have a column in each of their rows.
class Int16Layer : public Product {
 public:
  explicit Int16Layer(const Node& node)
      : input_(Data<int16_t>(node.Input(0))),
        output_(Data<int16_t>(node.Output())),
        weights_(Data<int8_t>(node.Input(1))) {
    columns = node.Input(1)->dims->data[0];
    depth = ElementCount(node.Input(1)) / columns;
    rows = ElementCount(node.Output()) / columns;
    largest_term = 32768 * 128;
  }

  void ReadColumn(size_t column, int16_t* to) const override {
    Widen(weights_ + column * depth, 1, depth, 0, to);
  }

  bool Run(const Node& node, TfLiteFusedActivation activation) {
    if (!scaling_.Read(node, activation, columns)) return false;
    InParallel(node.context, rows, 1.0 * rows * columns * depth,
               [this](size_t first, size_t end) { MultiplyRows(*this, first, end); });
    return true;
  }

 protected:
  ~Int16Layer() = default;

  const int16_t* input_;
  int16_t* output_;
  Int16Output scaling_;

 private:
  const int8_t* weights_;
};

class Convolution final : public Int16Layer {
 public:
  explicit Convolution(const Node& node)
      : Int16Layer(node),
        window_(node, node.options<TfLiteConvParams>()),
        channels_(node.Input(0)->dims->data[3]) {}

  void ReadRow(size_t pixel, int16_t* to) const override {
    size_t done = 0;
    window_.ForEachTap(pixel, [&](size_t tap, size_t from) {
      std::fill(to + done, to + tap * channels_, 0);
      std::memcpy(to + tap * channels_, input_ + from * channels_, channels_ * sizeof *to);
      done = (tap + 1) * channels_;
    });
    std::fill(to + done, to + depth, 0);
  }

  void Store(size_t pixel, size_t first, size_t count, const int64_t* sums) const override {
    scaling_.Store(sums, first, count, output_ + pixel * columns + first);
  }

 private:
  Window window_;
  size_t channels_;
};

class Dense final : public Int16Layer {
 public:
  using Int16Layer::Int16Layer;

  void ReadRow(size_t row, int16_t* to) const override {
    std::copy_n(input_ + row * depth, depth, to);
  }

  // Unlike a convolution, upstream's dense layer scales in doubles.
  void Store(size_t row, size_t first, size_t count, const int64_t* sums) const override {
    for (size_t at = 0, column = first; at < count; ++at, ++column) {
      const int64_t sum = uint64_t(sums[at]) + scaling_.biases[column];
      const double held =
          std::clamp<double>(sum * scaling_.scales[column], scaling_.low, scaling_.high);
      output_[row * columns + column] =
          static_cast<int32_t>(held + std::copysign(0.49999999999999994, held));
    }
  }
};

// One pair of a batch's matrices.
struct MatMul final : Product {
  // Its lines are the product's rows, or its columns.
  struct Operand {
    const int8_t* data;
    size_t line_step, element_step;
    int zero;
  };
  Operand left, right;
  int8_t* output;
  int32_t output_zero;
  Factor factor;

  void ReadRow(size_t row, int16_t* to) const override {
    Widen(left.data + row * left.line_step, left.element_step, depth, left.zero, to);
  }
  void ReadColumn(size_t column, int16_t* to) const override {
    Widen(right.data + column * right.line_step, right.element_step, depth, right.zero, to);
  }
  void Store(size_t row, size_t first, size_t count, const int64_t* sums) const override {
    WithBestVectors(
        [=, to = output + row * columns + first, own = factor, zero = output_zero]() INLINED {
          int32_t narrow[kMostStored];  // With these, a vector holds twice as many.
          INDEPENDENT for (size_t at = 0; at < kMostStored; ++at) narrow[at] = sums[at];
#pragma clang loop vectorize_width(8)
          for (size_t at = 0; at < count; ++at)
            to[at] = std::clamp(own.Times(narrow[at]) + zero, -128, 127);
        });
  }
};

size_t FromEnd(const TfLiteTensor* tensor, int place) {
  return place <= tensor->dims->size ? tensor->dims->data[tensor->dims->size - place] : 1;
}

// Which of an operand's matrices is broadcast to one of the output's.
size_t MatrixOf(const TfLiteTensor* operand, const TfLiteTensor* output, size_t matrix) {
  size_t found = 0, step = 1;
  for (int place = 3; place <= output->dims->size; ++place) {
    found += matrix % FromEnd(output, place) % FromEnd(operand, place) * step;
    step *= FromEnd(operand, place);
    matrix /= FromEnd(output, place);
  }
  return found;
}

}  // namespace

bool ConvolveInt16(const Node& node) {
  const auto& options = node.options<TfLiteConvParams>();
  const bool is_grouped = node.Input(1)->dims->data[3] != node.Input(0)->dims->data[3];
  if (is_grouped || options.quantized_bias_type == kTfLiteInt32) return false;
  return Convolution(node).Run(node, options.activation);
}

bool DenseInt16(const Node& node) {
  const auto& options = node.options<TfLiteFullyConnectedParams>();
  if (!node.Input(2) || node.Input(1)->dims->size != 2 || options.weights_format) return false;
  Dense layer(node);
  return layer.rows * layer.depth == ElementCount(node.Input(0)) &&
         layer.Run(node, options.activation);
}

bool MatMulInt8(const Node& node) {
  TfLiteTensor *left = node.Input(0), *right = node.Input(1), *output = node.Output();
  if (right->type != kTfLiteInt8 || output->type != kTfLiteInt8 || !right->params.scale)
    return false;
  const auto& options = node.options<TfLiteBatchMatMulParams>();
  MatMul all;
  all.rows = FromEnd(output, 2);
  all.columns = FromEnd(output, 1);
  all.depth = FromEnd(left, options.adj_x ? 2 : 1);
  all.largest_term = 255 * 255;
  double scale;
  if (tflite::GetQuantizedConvolutionMultipler(node.context, left, right, output, &scale) !=
      kTfLiteOk)
    return false;
  // Upstream scales in 32 bits, and bindings/c/fixes/wide_sums.cc mends the sums that overflow.
  if (1.0 * all.depth * all.largest_term * std::max(1.0, 2 * scale) >= INT32_MAX - 256)
    return false;
  for (const TfLiteTensor* tensor : {left, right, output}) {
    if (tensor->params.zero_point != int8_t(tensor->params.zero_point)) return false;
  }
  tflite::QuantizeMultiplier(scale, &all.factor.multiplier, &all.factor.shift);
  all.left = {Data<int8_t>(left), options.adj_x ? 1 : all.depth, options.adj_x ? all.rows : 1,
              left->params.zero_point};
  all.right = {Data<int8_t>(right), options.adj_y ? all.depth : 1, options.adj_y ? 1 : all.columns,
               right->params.zero_point};
  all.output_zero = output->params.zero_point;

  InParallel(node.context, output->bytes / all.columns, 1.0 * output->bytes * all.depth,
             [&](size_t first, size_t end) {
               for (size_t matrix = first / all.rows; matrix * all.rows < end; ++matrix) {
                 const size_t start = matrix * all.rows;
                 MatMul one = all;
                 one.left.data += MatrixOf(left, output, matrix) * all.rows * all.depth;
                 one.right.data += MatrixOf(right, output, matrix) * all.columns * all.depth;
                 one.output = Data<int8_t>(output) + start * all.columns;
                 MultiplyRows(one, std::max(first, start) - start, std::min(end - start, all.rows));
               }
             });
  return true;
}

}  // namespace litesmith
