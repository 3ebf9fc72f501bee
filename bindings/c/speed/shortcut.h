// Shortcuts: faster ways to compute some nodes of a builtin op. docs/kernels.md explains them.
//
// Upstream's kernel still prepares each node, and runs any that its shortcuts decline.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/core/c/common.h"

namespace litesmith {

// What a shortcut keeps for one node, until that is prepared again.
struct Memory {
  virtual ~Memory() = default;
};

// One node that is about to run. Its output has been allocated, and is not empty.
struct Node {
  TfLiteContext* context;
  TfLiteNode* node;
  int code;  // A TfLiteBuiltinOperator.
  TfLiteStatus (*upstream)(TfLiteContext*, TfLiteNode*);
  std::unique_ptr<Memory>& memory;

  // Null for an optional input that is left out.
  TfLiteTensor* Input(int position) const {
    const bool is_given = position < node->inputs->size && node->inputs->data[position] >= 0;
    return is_given ? &context->tensors[node->inputs->data[position]] : nullptr;
  }
  TfLiteTensor* Output() const { return &context->tensors[node->outputs->data[0]]; }
  template <typename Options>
  const Options& options() const {
    return *static_cast<const Options*>(node->builtin_data);
  }
};

struct Shortcut {
  bool (*compute)(const Node&);  // Returns false to decline the node.
  uint64_t types;                // One bit for each TfLiteType of the first input that it takes.
};

// One op, with its shortcuts in the order in which they are tried.
struct Shortcuts {
  int code;
  TfLiteRegistration* (*upstream)();
  std::span<const Shortcut> choices;
};

void* InitNode(const Shortcuts& op, TfLiteContext* context, const char* buffer, size_t length);
TfLiteRegistration WithHooks(TfLiteRegistration upstream, decltype(upstream.init) init);

// Registers an op in place of upstream's own function.
template <const Shortcuts& kOp>
TfLiteRegistration* Register() {
  static TfLiteRegistration registration =
      WithHooks(*kOp.upstream(), [](TfLiteContext* context, const char* buffer, size_t length) {
        return InitNode(kOp, context, buffer, length);
      });
  return &registration;
}

size_t ElementCount(const TfLiteTensor* tensor);
// The product of a tensor's sizes along the axes from `first` up to, but without, `end`.
size_t SizeOfAxes(const TfLiteTensor* tensor, int first, int end);
bool HasScaleByChannel(const TfLiteTensor* tensor);
float ScaleOfChannel(const TfLiteTensor* tensor, size_t channel);

template <typename T>
T* Data(const TfLiteTensor* tensor) {
  return static_cast<T*>(tensor->data.data);
}

}  // namespace litesmith
