// The configs that a patch adds to XNNPACK, for Winograd's convolution. Without a kernel set for this
// CPU, their functions are null.
#ifndef LITESMITH_WINOGRAD_CONFIG_H_
#define LITESMITH_WINOGRAD_CONFIG_H_

#include "src/xnnpack/operator.h"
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
const struct winograd_config* xnn_init_qs8_winograd_config(void);

// The config for a convolution of these types, or null.
static inline const struct winograd_config* winograd_config_for(enum xnn_datatype input,
                                                                enum xnn_datatype weights,
                                                                enum xnn_datatype output) {
  if (input != output) return NULL;
  if (input == xnn_datatype_qint8 && weights == xnn_datatype_qcint8)
    return xnn_init_qs8_winograd_config();
  const bool are_floats = weights == xnn_datatype_fp32 || weights == xnn_datatype_fp16;
  return input == xnn_datatype_fp32 && are_floats ? xnn_init_f32_winograd_config() : NULL;
}

// The config that made an operator, or null if that is XNNPACK's own.
static inline const struct winograd_config* winograd_config_of(xnn_operator_t op) {
  if (op->convolution_op) return NULL;
  return op->type == xnn_operator_type_convolution_nhwc_f32 ? xnn_init_f32_winograd_config()
                                                            : xnn_init_qs8_winograd_config();
}

#endif  // LITESMITH_WINOGRAD_CONFIG_H_
