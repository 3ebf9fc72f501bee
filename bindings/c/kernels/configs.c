// Fills in XNNPACK's configs with our kernels. Each function is named after its config.
//
// A build defines LITESMITH_BEST_<config> for each config that has a set in toolchains/kernels.toml.
// It gives the kernels of the best set that `hardware_config` allows.
#include "kernels/kernels.h"
#include "kernels/winograd_operator.h"
#include "src/xnnpack/config-types.h"
#include "src/xnnpack/hardware-config.h"
#include "src/xnnpack/microparams-init.h"
#include "src/xnnpack/pack.h"

// A matrix is a convolution's weights with one tap.
#define DEFINE_MATRIX_PACKER(type)                                                             \
  UNUSED static void pack_##type##_matrix(                                                     \
      size_t groups, size_t columns, size_t channels, size_t tile_columns, size_t step,        \
      size_t shuffle, const void* weights, const void* bias, const void* scales, void* packed, \
      size_t extra_bytes, const void* params) {                                                \
    litesmith_pack_##type(groups, columns, 1, channels, tile_columns, step, shuffle, weights,  \
                          bias, scales, packed, extra_bytes, params);                          \
  }

DEFINE_MATRIX_PACKER(int8)
DEFINE_MATRIX_PACKER(uint8)

UNUSED static void use_gemm(struct xnn_gemm_config* config, Gemm gemm) {
  config->minmax.gemm[gemm.rows - 1].function[0] = gemm.direct;
  config->minmax.igemm[gemm.rows - 1].function[0] = gemm.indirect;
  config->mr = gemm.rows;
  config->nr = gemm.columns;
  config->log2_kr = gemm.step == 4 ? 2 : 1;
  // Otherwise these would be used in place of the packers that are set below.
  config->pack_weights_and_biases = NULL;
  config->packed_stride_weights_and_biases = NULL;
}

#ifdef LITESMITH_BEST_qs8_qc8w_gemm
void litesmith_qs8_qc8w_gemm(struct xnn_gemm_config* config) {
  UNUSED const struct xnn_hardware_config* hardware_config = xnn_init_hardware_config();
  const Gemm gemm = LITESMITH_BEST_qs8_qc8w_gemm(Gemm);
  use_gemm(config, gemm);
  config->init.qs8_qc8w = xnn_init_qs8_qc8w_conv_minmax_fp32_scalar_params;
  config->pack_gemm_goi = pack_int8_matrix;
  config->pack_igemm_goki = litesmith_pack_int8;
  if (gemm.step == 4) {
    config->pack_gemm_gio = (xnn_packw_gemm_gio_ukernel_fn)xnn_pack_qs8_to_qu8_gemm_gio_w;
    config->pack_igemm_kgo = (xnn_pack_conv_kgo_w_fn)xnn_pack_qs8_to_qu8_conv_kgo_w;
    config->pack_deconv_goki = (xnn_pack_deconv_goki_w_fn)xnn_pack_qs8_to_qu8_deconv_goki_w;
  } else {
    config->pack_gemm_gio = (xnn_packw_gemm_gio_ukernel_fn)xnn_pack_qs8_gemm_gio_w;
    config->pack_igemm_kgo = (xnn_pack_conv_kgo_w_fn)xnn_pack_qs8_conv_kgo_w;
    config->pack_deconv_goki = (xnn_pack_deconv_goki_w_fn)xnn_pack_qs8_deconv_goki_w;
  }
}
#endif

#ifdef LITESMITH_BEST_qu8_gemm
void litesmith_qu8_gemm(struct xnn_gemm_config* config) {
  UNUSED const struct xnn_hardware_config* hardware_config = xnn_init_hardware_config();
  use_gemm(config, LITESMITH_BEST_qu8_gemm(Gemm));
  config->init.qu8 = xnn_init_qu8_conv_minmax_fp32_scalar_params;
  config->pack_gemm_goi = pack_uint8_matrix;
}
#endif

#ifdef LITESMITH_BEST_qs8_qc8w_dwconv
void litesmith_qs8_qc8w_dwconv(struct xnn_dwconv_config* configs) {
  UNUSED const struct xnn_hardware_config* hardware_config = xnn_init_hardware_config();
  const Depthwise depthwise = LITESMITH_BEST_qs8_qc8w_dwconv(Depthwise);
  const xnn_dwconv_ukernel_fn kernels[] = {depthwise.taps_3, depthwise.taps_9, depthwise.taps_25};
  const uint8_t taps[] = {3, 9, 25};
  for (int at = 0; at < 3; ++at) {
    configs[at].minmax = kernels[at];
    configs[at].init.qs8_qc8w = xnn_init_qs8_qc8w_conv_minmax_fp32_scalar_params;
    configs[at].channel_tile = depthwise.channels;
    configs[at].primary_tile = taps[at];
  }
}
#endif

#ifdef LITESMITH_BEST_qu8_dwconv
void litesmith_qu8_dwconv(struct xnn_dwconv_config* configs) {
  UNUSED const struct xnn_hardware_config* hardware_config = xnn_init_hardware_config();
  const Depthwise depthwise = LITESMITH_BEST_qu8_dwconv(Depthwise);
  const xnn_dwconv_ukernel_fn kernels[] = {depthwise.taps_9, depthwise.taps_25};
  const uint8_t taps[] = {9, 25};
  for (int at = 0; at < 2; ++at) {
    configs[at].minmax = kernels[at];
    configs[at].init.qu8 = xnn_init_qu8_conv_minmax_fp32_scalar_params;
    configs[at].channel_tile = depthwise.channels;
    configs[at].primary_tile = taps[at];
  }
}
#endif

#ifdef LITESMITH_BEST_qd8_f32_qc8w_gemm
void litesmith_qd8_f32_qc8w_gemm(struct xnn_gemm_config* config) {
  UNUSED const struct xnn_hardware_config* hardware_config = xnn_init_hardware_config();
  const DynamicGemm gemm = LITESMITH_BEST_qd8_f32_qc8w_gemm(DynamicGemm);
  config->minmax.dqgemm[gemm.rows - 1].function[0] = gemm.direct;
  config->minmax.dqigemm[gemm.rows - 1].function[0] = gemm.indirect;
  config->init.f32 = xnn_init_f32_minmax_scalar_params;
  config->mr = gemm.rows;
  config->nr = gemm.columns;
  config->log2_kr = 1;
  config->arch = xnn_arch_x86_avx2;  // XNNPACK prefers its kernels for VNNI, which come after this.
  config->pack_weights_and_biases = NULL;
  config->packed_stride_weights_and_biases = NULL;
  config->pack_gemm_goi = pack_int8_matrix;
}
#endif

#ifdef LITESMITH_BEST_f32_winograd
void litesmith_f32_winograd(struct winograd_config* config) {
  UNUSED const struct xnn_hardware_config* hardware_config = xnn_init_hardware_config();
  litesmith_use_float_winograd(config, LITESMITH_BEST_f32_winograd(Winograd));
}
#endif

#ifdef LITESMITH_BEST_qs8_winograd
void litesmith_qs8_winograd(struct winograd_config* config) {
  UNUSED const struct xnn_hardware_config* hardware_config = xnn_init_hardware_config();
  // With wider vectors or with VNNI, the plain product is about as fast.
  if (hardware_config->arch_flags & xnn_arch_x86_avx512skx) return;
  if (hardware_config->arch_flags & xnn_arch_x86_avxvnni) return;
  litesmith_use_int8_winograd(config, LITESMITH_BEST_qs8_winograd(Winograd));
}
#endif
