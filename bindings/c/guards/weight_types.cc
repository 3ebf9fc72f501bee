// Keeps the kernels of layers from reading weights as a type that they are not.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>

#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/kernels/internal/portable_tensor_utils.h"
#include "tensorflow/lite/kernels/kernel_util.h"

namespace litesmith {
namespace {

TfLiteStatus Refuse(TfLiteContext* context, const TfLiteTensor* input,
                    const TfLiteTensor* weights) {
  TF_LITE_KERNEL_LOG(context, "%s weights are not supported for %s inputs in a layer like this.",
                     TfLiteTypeGetName(weights->type), TfLiteTypeGetName(input->type));
  return kTfLiteError;
}

}  // namespace

// Refuses the weights of a convolution, unless its kernel for this input reads their type.
TfLiteStatus CheckWeightType(TfLiteContext* context, const TfLiteTensor* input,
                             const TfLiteTensor* weights) {
  const bool is_float = input->type == kTfLiteFloat32;
  const TfLiteType bytes = input->type == kTfLiteUInt8 ? kTfLiteUInt8 : kTfLiteInt8;
  const bool suits = weights->type == bytes || (is_float && weights->type == kTfLiteFloat32);
  return suits ? kTfLiteOk : Refuse(context, input, weights);
}

// The same for FULLY_CONNECTED with quantized weights, whose Prepare takes nearly any mix of types.
TfLiteStatus CheckDenseTypes(TfLiteContext* context, const TfLiteTensor* input,
                             const TfLiteTensor* weights, const TfLiteTensor* bias,
                             const TfLiteTensor* output) {
  const TfLiteType in = input->type, out = output->type;
  const bool has_unsigned_weights = weights->type == kTfLiteUInt8;
  bool suits;
  if (in == kTfLiteFloat32) {
    // Old converters called int8 weights uint8, and gave them no zero point.
    suits = !(has_unsigned_weights && weights->params.zero_point);
  } else if (in == kTfLiteUInt8) {
    suits = has_unsigned_weights && out != kTfLiteInt8;
  } else {
    suits = !has_unsigned_weights && out == in;
  }
  if (bias && bias->type == kTfLiteInt64) suits &= in == kTfLiteInt16;
  if (weights->sparsity) {
    suits &= (in == kTfLiteFloat32 || in == kTfLiteInt8) &&
             (weights->type == kTfLiteInt8 || has_unsigned_weights);
  }
  return suits ? kTfLiteOk : Refuse(context, input, weights);
}

// Whether an int4 tensor holds -8.
bool HasLowestInt4(const TfLiteTensor* tensor) {
  return std::any_of(tensor->data.uint8, tensor->data.uint8 + tensor->bytes,
                     [](uint8_t pair) { return (pair & 15) == 8 || pair >> 4 == 8; });
}

bool HasPackedWeights(const TfLiteContext* context, const TfLiteNode* node) {
  if (node->inputs->size < 2 || node->inputs->data[1] < 0) return false;
  const TfLiteType type = context->tensors[node->inputs->data[1]].type;
  return type == kTfLiteInt2 || type == kTfLiteInt4;
}

// Calls `step`, a convolution's Prepare or Eval, while its int2 or int4 weights appear as int8.
// Weights that are not constant have no values until `is_running`.
TfLiteStatus WithUnpackedWeights(TfLiteContext* context, TfLiteNode* node, bool is_running,
                                 TfLiteStatus (*step)(TfLiteContext*, TfLiteNode*)) {
  const int index = node->inputs->data[1];
  TfLiteTensor* weights = &context->tensors[index];
  const TfLiteTensor packed = *weights;
  const int64_t count = tflite::NumElements(weights);
  TF_LITE_ENSURE(context, !packed.sparsity && count <= std::numeric_limits<int>::max());

  std::unique_ptr<int8_t[]> unpacked;
  if (is_running || tflite::IsConstantTensor(weights)) {
    unpacked.reset(new int8_t[count]);
    const int bits = packed.type == kTfLiteInt2 ? 2 : 4;
    tflite::tensor_utils::UnpackPackedIntToInt8(packed.data.int8, count, bits, unpacked.get());
  }
  weights->type = kTfLiteInt8;
  weights->data.int8 = unpacked.get();
  weights->bytes = count;
  const TfLiteStatus status = step(context, node);

  weights = &context->tensors[index];  // Prepare may have added tensors, and so moved them all.
  weights->type = packed.type;
  weights->data = packed.data;
  weights->bytes = packed.bytes;
  return status;
}

}  // namespace litesmith
