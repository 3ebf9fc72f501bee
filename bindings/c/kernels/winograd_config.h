// The config that a patch adds to XNNPACK, for Winograd's convolution. Without a kernel set for this
// CPU, its functions are null.
#ifndef LITESMITH_WINOGRAD_CONFIG_H_
#define LITESMITH_WINOGRAD_CONFIG_H_

#include "src/xnnpack/subgraph.h"

struct winograd_config {
  // Returns false if XNNPACK's own operator is to be used. Ours has no `convolution_op`.
  bool (*create)(const struct xnn_node* node, const struct xnn_runtime_value* values,
                 struct xnn_operator_data* opdata);
  enum xnn_status (*reshape)(struct xnn_operator_data* opdata, size_t batch, size_t height,
                             size_t width, size_t* output_height, size_t* output_width,
                             pthreadpool_t threadpool);
  enum xnn_status (*setup)(const struct xnn_operator_data* opdata, const void* input, void* output);
};

const struct winograd_config* xnn_init_f32_winograd_config(void);

#endif  // LITESMITH_WINOGRAD_CONFIG_H_
