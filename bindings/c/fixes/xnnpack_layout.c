// Tests for the parts of a sparse network that XNNPACK can run with their channels first.
#include "src/xnnpack/subgraph.h"

// Whether a value's data would be in another order.
bool litesmith_layout_matters(const struct xnn_shape* shape) {
  return shape->dim[1] * shape->dim[2] != 1 && shape->dim[3] != 1;
}

// Whether a reduction is over exactly the height and the width, or exactly the channels.
bool litesmith_reduces_pixels_or_channels(const struct xnn_node* node) {
  const size_t count = node->params.reduce.num_reduction_axes;
  uint32_t axes = 0;
  for (size_t at = 0; at < count; ++at) axes |= 1 << (node->params.reduce.reduction_axes[at] & 3);
  return count <= 4 && (axes == (1 << 1 | 1 << 2) || axes == 1 << 3);
}
