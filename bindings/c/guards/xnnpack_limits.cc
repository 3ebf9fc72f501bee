// Finds the nodes that the delegate would take, and that XNNPACK would then refuse or get wrong.
//
// A refusal comes too late for the builtin kernel to step in, so the whole model would not load.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/core/c/builtin_op_data.h"
#include "tensorflow/lite/core/c/common.h"
#include "xnnpack.h"

namespace litesmith {
namespace {

bool IsByte(const TfLiteTensor& tensor) {
  return tensor.type == kTfLiteInt8 || tensor.type == kTfLiteUInt8;
}

int Rank(const TfLiteTensor& tensor) { return tensor.dims ? tensor.dims->size : 0; }

std::span<const float> Scales(const TfLiteTensor& tensor) {
  if (tensor.quantization.type != kTfLiteAffineQuantization) return {};
  const auto* scales = static_cast<TfLiteAffineQuantization*>(tensor.quantization.params)->scale;
  return {scales->data, static_cast<size_t>(scales->size)};
}

class Node {
 public:
  Node(const TfLiteContext& context, const TfLiteNode& node)
      : tensors_(context.tensors), node_(node) {}

  // The delegate itself refuses a node that lacks a tensor.
  const TfLiteTensor& Input(int position) const { return At(node_.inputs, position); }
  const TfLiteTensor& Output() const { return At(node_.outputs, 0); }

  bool HasTooLargeATensor() const {
    for (const TfLiteIntArray* indices : {node_.inputs, node_.outputs}) {
      for (int at = 0; at < indices->size; ++at) {
        if (Rank(At(indices, at)) > XNN_MAX_TENSOR_DIMS) return true;
        if (At(indices, at).bytes > SIZE_MAX / 8) return true;  // It counts a tensor's bits.
      }
    }
    return false;
  }

  // XNNPACK only copies the bytes of these ops.
  bool ChangesQuantization() const {
    for (const TfLiteIntArray* indices : {node_.inputs, node_.outputs}) {
      for (int at = 0; at < indices->size; ++at) {
        const TfLiteQuantizationParams given = At(indices, at).params, wanted = Output().params;
        const bool differs = given.scale != wanted.scale || given.zero_point != wanted.zero_point;
        if (differs && IsByte(At(indices, at))) return true;
      }
    }
    return false;
  }

  // For a layer whose weights are its second input, and whose bias follows both them and `data`.
  // A sum is multiplied by the ratio of the scales, which must be less than `limit`.
  bool HasUnusableScales(int data, float limit) const {
    const TfLiteTensor &input = Input(data), &weights = Input(1), &bias = Input(data ? 3 : 2);
    for (const float scale : Scales(bias)) {
      if (bias.type == kTfLiteInt32 && !std::isnormal(scale)) return true;
    }
    for (const float scale : Scales(weights)) {
      if (weights.type != kTfLiteFloat32 && !std::isnormal(scale)) return true;
      const float ratio = input.params.scale * scale / Output().params.scale;
      if (IsByte(input) && !(ratio < limit)) return true;
      // Arm's kernels for uint8 shift by the ratio's exponent.
      if (input.type == kTfLiteUInt8 && ratio < 0x1p-32f) return true;
    }
    return false;
  }

  // XNNPACK adds a layer's products of bytes in 32 bits. Each output has `terms` of them.
  // With `by_rows`, that is one row of the weights, whose real values then decide.
  bool MayOverflow(int data, int64_t terms, bool by_rows) const {
    constexpr int64_t kLargestByte = 255, kLargestWeightSum = INT32_MAX / kLargestByte;
    const TfLiteTensor& weights = Input(1);
    if (!IsByte(Input(data)) || terms * kLargestByte <= kLargestWeightSum) return false;
    if (!by_rows || !IsByte(weights) || weights.allocation_type != kTfLiteMmapRo) return true;
    for (size_t row = 0; row + terms <= weights.bytes; row += terms) {
      int64_t sum = 0;
      for (size_t at = row; at < row + terms; ++at) {
        const int stored =
            weights.type == kTfLiteInt8 ? weights.data.int8[at] : weights.data.uint8[at];
        sum += std::abs(stored - weights.params.zero_point);
      }
      if (sum > kLargestWeightSum) return true;
    }
    return false;
  }

  // The product of the weights' sizes, from one axis up to another.
  int64_t WeightsAlong(int first, int end = XNN_MAX_TENSOR_DIMS) const {
    int64_t count = 1;
    for (int axis = std::max(first, 0); axis < std::min(end, Rank(Input(1))); ++axis) {
      count *= Input(1).dims->data[axis];
    }
    return count;
  }

  // The length of the axis that a matrix product sums over.
  int64_t Depth() const {
    const auto* options = static_cast<const TfLiteBatchMatMulParams*>(node_.builtin_data);
    const int axis = Rank(Input(1)) - (options && options->adj_y ? 1 : 2);
    return WeightsAlong(axis, axis + 1);
  }

  // The builtin kernel ignores the stated multiplier, and works it out from the shapes.
  bool MisstatesItsMultiplier() const {
    const auto* options = static_cast<const TfLiteDepthwiseConvParams*>(node_.builtin_data);
    if (!options || Rank(Input(0)) != 4 || Rank(Input(1)) != 4) return false;
    return int64_t{Input(0).dims->data[3]} * options->depth_multiplier != Input(1).dims->data[3];
  }

  // XNNPACK takes an end of 0 to mean the end of the axis.
  bool SliceEndsAtZero() const {
    const auto* options = static_cast<const TfLiteStridedSliceParams*>(node_.builtin_data);
    const std::span<const int> begins = Indices(Input(1)), ends = Indices(Input(2));
    if (!options || begins.size() != ends.size() || ends.size() > XNN_MAX_TENSOR_DIMS) return false;
    for (size_t axis = 0; axis < ends.size(); ++axis) {
      const bool is_from_begin = options->offset && !(options->begin_mask >> axis & 1);
      const int64_t end = int64_t{ends[axis]} + (is_from_begin ? begins[axis] : 0);
      if (end == 0 && !(options->end_mask >> axis & 1)) return true;
    }
    return false;
  }

 private:
  static std::span<const int> Indices(const TfLiteTensor& tensor) {
    if (tensor.type != kTfLiteInt32 || tensor.allocation_type != kTfLiteMmapRo) return {};
    return {tensor.data.i32, tensor.bytes / sizeof(int)};
  }

  const TfLiteTensor& At(const TfLiteIntArray* indices, int position) const {
    static constexpr TfLiteTensor kAbsent{};
    const bool is_there = position < indices->size && indices->data[position] >= 0;
    return is_there ? tensors_[indices->data[position]] : kAbsent;
  }

  const TfLiteTensor* tensors_;
  const TfLiteNode& node_;
};

}  // namespace

bool IsBeyondXnnpack(const TfLiteContext& context, const TfLiteNode& original, int builtin_code) {
  const Node node(context, original);
  if (node.HasTooLargeATensor()) return true;
  switch (builtin_code) {
    case kTfLiteBuiltinBatchMatmul:
      return node.HasUnusableScales(0, 255) || node.MayOverflow(0, node.Depth(), false);
    case kTfLiteBuiltinConv2d:
    case kTfLiteBuiltinFullyConnected:
      return node.HasUnusableScales(0, 256) || node.MayOverflow(0, node.WeightsAlong(1), true);
    case kTfLiteBuiltinDepthwiseConv2d:
      return node.HasUnusableScales(0, 256) || node.MisstatesItsMultiplier() ||
             node.MayOverflow(0, node.WeightsAlong(1, 3), false);
    case kTfLiteBuiltinTransposeConv:
      return node.HasUnusableScales(2, 256) || node.MayOverflow(2, node.WeightsAlong(1), true);
    case kTfLiteBuiltinMean:
    case kTfLiteBuiltinSum: return Rank(node.Input(0)) == 0;
    case kTfLiteBuiltinReduceMax:
    case kTfLiteBuiltinReduceMin: return Rank(node.Input(0)) == 0 || node.ChangesQuantization();
    case kTfLiteBuiltinStridedSlice: return node.SliceEndsAtZero() || node.ChangesQuantization();
    case kTfLiteBuiltinConcatenation:
    case kTfLiteBuiltinDepthToSpace:
    case kTfLiteBuiltinMaxPool2d:
    case kTfLiteBuiltinPad:
    case kTfLiteBuiltinResizeBilinear:
    case kTfLiteBuiltinSlice:
    case kTfLiteBuiltinSpaceToDepth:
    case kTfLiteBuiltinSplit:
    case kTfLiteBuiltinTranspose: return node.ChangesQuantization();
    default: return false;
  }
}

}  // namespace litesmith
