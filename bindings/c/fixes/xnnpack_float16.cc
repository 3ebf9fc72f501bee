// Decides which float16 constants XNNPACK is given as they are stored, which saves a float32 copy.
//
// Only its dense and convolution layers can take them, and only as both weights and bias.
#include <unordered_set>

#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/core/subgraph.h"

namespace litesmith {
namespace {

using Tensors = std::unordered_set<int>;

// The outputs of the DEQUANTIZE nodes that read a float16 constant, whether dense or sparse.
Tensors DequantizedFloat16(const tflite::Subgraph& graph) {
  Tensors densified, found;
  for (const int index : graph.execution_plan()) {
    const auto& [node, kernel] = *graph.node_and_registration(index);
    if (node.inputs->size != 1 || node.outputs->size != 1 || node.inputs->data[0] < 0) continue;
    const int input = node.inputs->data[0], output = node.outputs->data[0];
    const TfLiteTensor& stored = *graph.tensor(input);
    const bool is_constant = stored.allocation_type == kTfLiteMmapRo || densified.count(input);
    if (stored.type != kTfLiteFloat16 || !is_constant) continue;
    if (kernel.builtin_code == kTfLiteBuiltinDensify) densified.insert(output);
    if (kernel.builtin_code == kTfLiteBuiltinDequantize) found.insert(output);
  }
  return found;
}

// Whether a node is such a layer, with its weights and any bias among `float16`.
bool TakesFloat16(const TfLiteNode& node, int code, const Tensors& float16) {
  if (code != kTfLiteBuiltinFullyConnected && code != kTfLiteBuiltinConv2d &&
      code != kTfLiteBuiltinDepthwiseConv2d) {
    return false;
  }
  for (int at = 1; at < node.inputs->size; ++at) {
    const int input = node.inputs->data[at];
    if (input != kTfLiteOptionalTensor && !float16.count(input)) return false;
  }
  return true;
}

}  // namespace

// Each is named by the output of its DEQUANTIZE.
Tensors WeightsThatStayFloat16(TfLiteContext* context) {
  const auto& graph = *static_cast<tflite::Subgraph*>(context->impl_);
  Tensors float16 = DequantizedFloat16(graph);
  // Layers may share constants, so one that drops out can take others with it.
  for (size_t before = 0; before != float16.size();) {
    before = float16.size();
    for (const int index : graph.execution_plan()) {
      const auto& [node, kernel] = *graph.node_and_registration(index);
      const bool takes_float16 = TakesFloat16(node, kernel.builtin_code, float16);
      for (int at = 0; at < node.inputs->size; ++at) {
        if (at == 0 || !takes_float16) float16.erase(node.inputs->data[at]);
      }
    }
  }
  return float16;
}

}  // namespace litesmith
