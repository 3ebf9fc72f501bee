// How the two 8-bit types differ, in XNNPACK's parameters and packed weights.
//
// An int8 op has a scale for each output channel, packed after that channel's weights. A uint8 op
// has one scale, and its weights have a zero point.
#ifndef LITESMITH_QUANTIZATION_H_
#define LITESMITH_QUANTIZATION_H_

enum { kTileColumns = 2 * kLanes };

typedef struct {
  float most;  // Before the zero point is added.
  int16_t zero_point, least;
  float scale;
  int16_t weight_zero_point;
} Quantization;

INLINE Quantization quantization_of(const void* params, bool is_signed) {
  if (is_signed) {
    const __auto_type fields = &((const union xnn_qs8_qc8w_conv_minmax_params*)params)->fp32_scalar;
    return (Quantization){fields->output_max - fields->output_zero_point, fields->output_zero_point,
                          fields->output_min, 0, 0};
  }
  const __auto_type fields = &((const union xnn_qu8_conv_minmax_params*)params)->fp32_scalar;
  return (Quantization){fields->output_max - fields->output_zero_point, fields->output_zero_point,
                        fields->output_min, fields->scale, fields->kernel_zero_point};
}

// Loads `count` weights as 16-bit numbers, without their zero point.
INLINE Ints load_weights(const void* from, size_t count, Ints zero_point, bool is_signed) {
  const Ints weights = load_widened(from, count, is_signed);
  return is_signed ? weights : subtract_16(weights, zero_point);
}

#endif  // LITESMITH_QUANTIZATION_H_
