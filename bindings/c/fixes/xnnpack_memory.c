// Recovers from a reshape that has failed halfway.
#include "src/xnnpack/subgraph.h"

// Makes the next reshape measure every tensor and plan from nothing.
void litesmith_forget_memory_plan(xnn_runtime_t runtime) {
  runtime->memory_planned = false;
  for (size_t at = 0; at < runtime->num_values; ++at) {
    struct xnn_runtime_value* value = &runtime->values[at];
    if (value->allocation_type == xnn_allocation_type_workspace) value->size = 0;
  }
}
