// Runs a float 3x3 convolution of XNNPACK's graph on the kernels in winograd.h, where they win.
#include "kernels/winograd_operator.h"

#include <math.h>

#include "kernels/winograd_config.h"
#include "src/xnnpack/allocator.h"
#include "src/xnnpack/math.h"
#include "src/xnnpack/operator.h"

// It is the operator's context, which XNNPACK frees.
typedef struct {
  WinogradJob job;
  size_t padding_bottom, padding_right;
  bool pads_to_same_size;
} Context;

static Winograd kernel;

static size_t rounded_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

static float element(const struct xnn_runtime_value* constant, size_t at) {
  if (constant->datatype == xnn_datatype_fp32) return ((const float*)constant->data)[at];
  return xnn_float16_to_float(((const xnn_float16*)constant->data)[at]);
}

// The transform adds a filter's taps together, so a tap that is far lighter than the others would
// be lost in their rounding. A filter that only shifts an image is of that kind.
static bool has_even_taps(const struct xnn_runtime_value* weights, size_t columns,
                          size_t channels) {
  for (size_t column = 0, at = 0; column < columns; ++column) {
    float lightest = INFINITY, heaviest = 0;
    for (int tap = 0; tap < 9; ++tap) {
      float mass = 0;
      for (size_t channel = 0; channel < channels; ++channel) mass += fabsf(element(weights, at++));
      if (!isfinite(mass)) return false;
      lightest = mass < lightest ? mass : lightest;
      heaviest = mass > heaviest ? mass : heaviest;
    }
    if (lightest < heaviest / 64) return false;
  }
  return true;
}

static void transform_weights(const struct xnn_runtime_value* weights, size_t columns,
                              size_t channels, float* to) {
  const size_t width = kernel.columns;
  for (size_t first = 0; first < columns; first += width, to += 16 * channels * width) {
    for (size_t channel = 0; channel < channels; ++channel) {
      for (size_t column = 0; column < smaller(width, columns - first); ++column) {
        double down[4][3];
        for (size_t x = 0; x < 3; ++x) {
          const size_t at = ((first + column) * 9 + x) * channels + channel;
          const double top = element(weights, at), middle = element(weights, at + 3 * channels);
          const double bottom = element(weights, at + 6 * channels);
          down[0][x] = top;
          down[1][x] = (top + middle + bottom) / 2;
          down[2][x] = (top - middle + bottom) / 2;
          down[3][x] = bottom;
        }
        for (size_t y = 0; y < 4; ++y) {
          const size_t step = channels * width;
          float* own = to + 4 * y * step + channel * width + column;
          own[0] = down[y][0];
          own[step] = (down[y][0] + down[y][1] + down[y][2]) / 2;
          own[2 * step] = (down[y][0] - down[y][1] + down[y][2]) / 2;
          own[3 * step] = down[y][2];
        }
      }
    }
  }
}

static bool wins(const struct xnn_node* node, const struct xnn_runtime_value* input) {
  const __auto_type shape = node->params.convolution_2d;
  const size_t channels = shape.group_input_channels, columns = shape.group_output_channels;
  if (shape.kernel_height != 3 || shape.kernel_width != 3 || shape.groups != 1) return false;
  if (shape.subsampling_height != 1 || shape.subsampling_width != 1) return false;
  if (shape.dilation_height != 1 || shape.dilation_width != 1) return false;
  if (channels < kLeastWinogradChannels || columns < 8 || input->shape.num_dims != 4) return false;
  // The weights grow by 7/9. Few pixels would repay neither that memory nor the time to read it.
  const size_t height = input->shape.dim[1], width = input->shape.dim[2];
  return height >= 8 && width >= 8 && height * width >= channels * columns / 64;
}

static bool create(const struct xnn_node* node, const struct xnn_runtime_value* values,
                   struct xnn_operator_data* opdata) {
  const __auto_type shape = node->params.convolution_2d;
  const size_t channels = shape.group_input_channels, columns = shape.group_output_channels;
  const struct xnn_runtime_value* weights = &values[node->inputs[1]];
  const bool has_bias = node->num_inputs > 2 && node->inputs[2] != XNN_INVALID_VALUE_ID;
  const struct xnn_runtime_value* bias = has_bias ? &values[node->inputs[2]] : NULL;
  if (!wins(node, &values[node->inputs[0]]) || !weights->data || (bias && !bias->data))
    return false;
  if (!has_even_taps(weights, columns, channels)) return false;

  const size_t padded = rounded_up(columns, kernel.columns), weight_count = 16 * padded * channels;
  xnn_operator_t op = xnn_allocate_zero_simd_memory(sizeof *op);
  if (!op) return false;
  op->compute = xnn_allocate_zero_memory(sizeof *op->compute);
  op->dynamic_context.gemm = xnn_allocate_zero_simd_memory(sizeof(Context));
  op->packed_weights.pointer =
      xnn_allocate_zero_simd_memory((weight_count + padded + channels) * sizeof(float));
  if (!op->compute || !op->dynamic_context.gemm || !op->packed_weights.pointer) {
    xnn_delete_operator(op);
    return false;
  }
  float *packed = op->packed_weights.pointer, *biases = packed + weight_count;
  transform_weights(weights, columns, channels, packed);
  for (size_t column = 0; bias && column < columns; ++column)
    biases[column] = element(bias, column);
  *(Context*)op->dynamic_context.gemm =
      (Context){.job = {.channels = channels,
                        .columns = columns,
                        .padding_top = shape.input_padding_top,
                        .padding_left = shape.input_padding_left,
                        .weights = packed,
                        .biases = biases,
                        .zeros = biases + padded,
                        .low = node->activation.output_min,
                        .high = node->activation.output_max},
                .padding_bottom = shape.input_padding_bottom,
                .padding_right = shape.input_padding_right,
                .pads_to_same_size = node->flags & XNN_FLAG_TENSORFLOW_SAME_PADDING};
  op->type = xnn_operator_type_convolution_nhwc_f32;
  op->flags = node->flags;
  op->input_pixel_stride = channels;
  op->output_pixel_stride = columns;
  op->num_compute_invocations = 1;
  opdata->operator_objects[0] = op;
  return true;
}

static enum xnn_status reshape(struct xnn_operator_data* opdata, size_t batch, size_t height,
                               size_t width, size_t* output_height, size_t* output_width,
                               pthreadpool_t threadpool) {
  xnn_operator_t op = opdata->operator_objects[0];
  Context* context = (Context*)op->dynamic_context.gemm;
  WinogradJob* job = &context->job;
  op->state = xnn_run_state_invalid;
  if (context->pads_to_same_size) {
    job->padding_top = job->padding_left = context->padding_bottom = context->padding_right = 1;
  }
  const size_t padded_height = job->padding_top + height + context->padding_bottom;
  const size_t padded_width = job->padding_left + width + context->padding_right;
  if (!height || !width || padded_height < 3 || padded_width < 3)
    return xnn_status_invalid_parameter;
  job->height = height;
  job->width = width;
  *output_height = job->output_height = padded_height - 2;
  *output_width = job->output_width = padded_width - 2;
  job->tiles_down = (job->output_height + 1) / 2;
  job->tiles_across = (job->output_width + 1) / 2;
  job->tiles = batch * job->tiles_down * job->tiles_across;

  // Every block reads all the weights. So it is small where those are, and stays in a nearer cache.
  const size_t threads = pthreadpool_get_threads_count(threadpool);
  const size_t most = job->channels * job->columns <= 32 * 32 ? 12 : kMostWinogradTiles;
  const size_t blocks = rounded_up(job->tiles / most + 1, threads);
  job->block_tiles = smaller(most, rounded_up(job->tiles / blocks + 1, kernel.rows));
  // A cache line between the matrices keeps them out of each other's sets in the cache.
  job->input_step = rounded_up(job->block_tiles * job->channels, 32) + 16;
  job->sum_step = job->block_tiles * kernel.columns + 16;
  job->scratch_floats = 16 * (job->input_step + job->sum_step);
  opdata->workspace_size = threads * job->scratch_floats * sizeof(float) + 64;

  op->compute->type = xnn_parallelization_type_1d_with_thread;
  op->compute->task_1d_with_thread = (pthreadpool_task_1d_with_thread_t)kernel.compute_block;
  op->compute->range[0] = rounded_up(job->tiles, job->block_tiles) / job->block_tiles;
  op->state = xnn_run_state_needs_setup;
  return xnn_status_success;
}

static enum xnn_status setup(const struct xnn_operator_data* opdata, const void* input,
                             void* output) {
  xnn_operator_t op = opdata->operator_objects[0];
  if (op->state == xnn_run_state_invalid) return xnn_status_invalid_state;
  WinogradJob* job = &((Context*)op->dynamic_context.gemm)->job;
  job->input = input;
  job->output = output;
  job->scratch = (float*)rounded_up((uintptr_t)opdata->workspace, 64);
  op->state = xnn_run_state_ready;
  return xnn_status_success;
}

void litesmith_use_winograd(struct winograd_config* config, Winograd chosen) {
  *config = (struct winograd_config){create, reshape, setup};
  kernel = chosen;
}
