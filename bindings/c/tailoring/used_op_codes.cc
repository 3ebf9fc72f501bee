// A tailored build has only the ops that a model's nodes use, though the model may declare more.
#include <vector>

#include "tensorflow/lite/schema/schema_generated.h"

namespace litesmith {

// For each of a model's op codes, whether a node has it.
std::vector<bool> UsedOpCodes(const tflite::Model& model) {
  std::vector<bool> used(model.operator_codes()->size());
  if (!model.subgraphs()) return used;
  for (const tflite::SubGraph* graph : *model.subgraphs()) {
    if (!graph->operators()) continue;
    for (const tflite::Operator* op : *graph->operators()) {
      if (op->opcode_index() < used.size()) used[op->opcode_index()] = true;
    }
  }
  return used;
}

}  // namespace litesmith
