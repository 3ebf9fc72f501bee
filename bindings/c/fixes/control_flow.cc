// WHILE and IF lend their own tensors' memory to their subgraphs. These say when that is not safe.
#include <algorithm>
#include <vector>

#include "tensorflow/lite/core/subgraph.h"

namespace litesmith {

// Whether a branch of IF can write all its outputs straight into those of the node. It cannot if it
// names a tensor twice, or computes one only once and keeps it, as SHAPE does.
bool CanWriteOutputsInPlace(const tflite::Subgraph& branch) {
  const std::vector<int>& outputs = branch.outputs();
  return std::none_of(outputs.begin(), outputs.end(), [&](int index) {
    if (index == kTfLiteOptionalTensor) return false;
    const TfLiteAllocationType memory = branch.tensor(index)->allocation_type;
    return memory == kTfLitePersistentRo || memory == kTfLiteArenaRwPersistent ||
           std::count(outputs.begin(), outputs.end(), index) > 1;
  });
}

// The inputs of a WHILE's body lie in the node's outputs, which are overwritten one by one after
// each round. This gives memory of its own, in `copies`, to each input that the body hands on in
// another position, as (a, b) -> (a + b, a) does.
void SetAsideMovedInputs(tflite::Subgraph& body, std::vector<std::vector<char>>& copies) {
  const std::vector<int>& inputs = body.inputs();
  const std::vector<int>& outputs = body.outputs();
  for (const int output : outputs) {
    const size_t from = std::find(inputs.begin(), inputs.end(), output) - inputs.begin();
    // One that also stays where it is keeps its value.
    if (from == inputs.size() || outputs[from] == inputs[from]) continue;
    TfLiteTensor& input = *body.tensor(inputs[from]);
    if (input.allocation_type != kTfLiteCustom) continue;
    input.data.raw = copies.emplace_back(input.data.raw, input.data.raw + input.bytes).data();
  }
}

}  // namespace litesmith
