// Shows the default delegate the shapes that a model states, whatever its inputs were resized to.
#include <utility>
#include <vector>

#include "tensorflow/lite/allocation.h"
#include "tensorflow/lite/core/subgraph.h"
#include "tensorflow/lite/schema/schema_generated.h"

namespace litesmith {

// Gives the main graph's inputs their stated shapes, except for the sizes of dynamic axes. Returns
// each input that it has resized, with the shape that it had. Without a model, it does nothing.
std::vector<std::pair<int, std::vector<int>>> ResizeToStatedShapes(
    tflite::Subgraph& graph, const tflite::Allocation* model) {
  std::vector<std::pair<int, std::vector<int>>> resized;
  if (!model) return resized;
  const auto* stated = tflite::GetModel(model->base())->subgraphs()->Get(0)->tensors();
  for (const int input : graph.inputs()) {
    if (input < 0 || size_t(input) >= stated->size()) continue;
    const auto* shape = stated->Get(input)->shape();
    const TfLiteTensor& tensor = *graph.tensor(input);
    if (!shape || !shape->size() || !tensor.dims) continue;
    std::vector<int> shown(shape->begin(), shape->end());
    const std::vector<int> real(tensor.dims->data, tensor.dims->data + tensor.dims->size);
    const TfLiteIntArray* signature = tensor.dims_signature;
    if (signature && signature->size == tensor.dims->size && shown.size() == real.size()) {
      for (size_t axis = 0; axis < real.size(); ++axis) {
        if (signature->data[axis] < 0 && real[axis]) shown[axis] = real[axis];
      }
    }
    if (shown != real && graph.ResizeInputTensor(input, shown) == kTfLiteOk) {
      resized.emplace_back(input, real);
    }
  }
  return resized;
}

}  // namespace litesmith
