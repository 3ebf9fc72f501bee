// What our patches to the builtin kernels call, where a shape would otherwise crash one.
#include <algorithm>
#include <vector>

#include "tensorflow/lite/array.h"
#include "tensorflow/lite/core/c/common.h"

namespace litesmith {
namespace {

// Makes a tensor stand for one block of its last axes at a time, and restores it afterwards.
class Block {
 public:
  Block(TfLiteTensor& tensor, int rank) : tensor_(tensor), whole_(tensor) {
    const int kept = std::min(rank, whole_.dims->size);
    outer_rank_ = whole_.dims->size - kept;
    dims_ = tflite::BuildTfLiteArray(kept, whole_.dims->data + outer_rank_);
    tensor_.dims = dims_.get();
    for (int axis = 0; axis < outer_rank_; ++axis) tensor_.bytes /= whole_.dims->data[axis];
  }

  ~Block() { tensor_ = whole_; }

  // `position` has an index for each outer axis of the output, to which this tensor is broadcast.
  void MoveTo(const std::vector<int>& position) {
    size_t number = 0;
    for (int axis = 0; axis < outer_rank_; ++axis) {
      const int size = whole_.dims->data[axis];
      number = number * size + position[position.size() - outer_rank_ + axis] % size;
    }
    tensor_.data.raw = whole_.data.raw + number * tensor_.bytes;
  }

 private:
  TfLiteTensor& tensor_;
  const TfLiteTensor whole_;
  int outer_rank_;
  tflite::IntArrayUniquePtr dims_;
};

}  // namespace

// Whether a node with two inputs broadcasts them to more axes than `rank`.
bool BroadcastsPast(const TfLiteContext* context, const TfLiteNode* node, int rank) {
  const TfLiteIntArray* first = context->tensors[node->inputs->data[0]].dims;
  const TfLiteIntArray* second = context->tensors[node->inputs->data[1]].dims;
  return std::max(first->size, second->size) > rank && !TfLiteIntArrayEqual(first, second);
}

// Runs such a node, whose kernel takes at most `rank` axes, once for each block of that many.
TfLiteStatus EvalInBlocks(TfLiteContext* context, TfLiteNode* node, int rank,
                          TfLiteStatus (*eval)(TfLiteContext*, TfLiteNode*)) {
  TfLiteTensor& output = context->tensors[node->outputs->data[0]];
  if (!output.bytes) return kTfLiteOk;
  const std::vector<int> outer(output.dims->data, output.dims->data + output.dims->size - rank);
  Block blocks[] = {{context->tensors[node->inputs->data[0]], rank},
                    {context->tensors[node->inputs->data[1]], rank},
                    {output, rank}};
  std::vector<int> position(outer.size());
  for (int axis = 0; axis >= 0;) {
    for (Block& block : blocks) block.MoveTo(position);
    TF_LITE_ENSURE_STATUS(eval(context, node));
    // Count on, with a carry. After the last block it runs off the first axis.
    for (axis = outer.size() - 1; axis >= 0 && ++position[axis] == outer[axis]; --axis) {
      position[axis] = 0;
    }
  }
  return kTfLiteOk;
}

// Checks the shapes of scaled dot-product attention. The query, the key and the value are
// [batch, tokens, heads, depth]. The mask is broadcast to [batch, heads, queries, keys].
TfLiteStatus CheckAttention(TfLiteContext* context, const TfLiteIntArray* query,
                            const TfLiteIntArray* key, const TfLiteIntArray* value,
                            const TfLiteIntArray* mask) {
  for (const TfLiteIntArray* shape : {query, key, value, mask}) {
    TF_LITE_ENSURE_EQ(context, shape->size, 4);
    TF_LITE_ENSURE(context, *std::min_element(shape->data, shape->data + 4) > 0);
  }
  TF_LITE_ENSURE(context, std::equal(key->data, key->data + 3, value->data));
  TF_LITE_ENSURE_EQ(context, query->data[0], key->data[0]);
  TF_LITE_ENSURE_EQ(context, query->data[2] % key->data[2], 0);
  TF_LITE_ENSURE_EQ(context, query->data[3], key->data[3]);
  const int scores[] = {query->data[0], query->data[2], query->data[1], key->data[1]};
  for (int axis = 0; axis < 4; ++axis) {
    TF_LITE_ENSURE(context, mask->data[axis] == 1 || mask->data[axis] == scores[axis]);
  }
  return kTfLiteOk;
}

}  // namespace litesmith
