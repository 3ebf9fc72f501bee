// Runs a 3x3 convolution of XNNPACK's graph on the kernels in winograd.h, where they win.
#include "kernels/winograd_operator.h"

#include <math.h>
#include <string.h>

#include "kernels/winograd_config.h"
#include "src/xnnpack/allocator.h"
#include "src/xnnpack/math.h"
#include "src/xnnpack/operator.h"
#include "src/xnnpack/requantization.h"

typedef struct xnn_runtime_value Value;

// It is the operator's context, which XNNPACK frees.
typedef struct {
  WinogradJob job;
  Winograd kernel;
  size_t padding_bottom, padding_right;
} Context;

static Winograd float_kernel, int8_kernel;

static size_t rounded_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

static const Value* bias_of(const struct xnn_node* node, const Value* values) {
  const bool has_bias = node->num_inputs > 2 && node->inputs[2] != XNN_INVALID_VALUE_ID;
  return has_bias ? &values[node->inputs[2]] : NULL;
}

static float element(const Value* constant, size_t at) {
  if (constant->datatype == xnn_datatype_fp32) return ((const float*)constant->data)[at];
  return xnn_float16_to_float(((const xnn_float16*)constant->data)[at]);
}

static bool wins(const struct xnn_node* node, const Value* input) {
  const __auto_type shape = &node->params.convolution_2d;
  const size_t channels = shape->group_input_channels, columns = shape->group_output_channels;
  if (shape->kernel_height != 3 || shape->kernel_width != 3 || shape->groups != 1) return false;
  if (shape->subsampling_height != 1 || shape->subsampling_width != 1) return false;
  if (shape->dilation_height != 1 || shape->dilation_width != 1) return false;
  if (channels < kLeastWinogradChannels || columns < 8 || input->shape.num_dims != 4) return false;
  // The weights grow. Few pixels would repay neither that memory nor the time to read it.
  const size_t height = input->shape.dim[1], width = input->shape.dim[2];
  return height >= 8 && width >= 8 && height * width >= channels * columns / 64;
}

// Makes the operator, with its weights, biases, scales and padding all zero. Null without memory.
static WinogradJob* allocate(const struct xnn_node* node, struct xnn_operator_data* opdata,
                             Winograd kernel, size_t element_bytes) {
  const __auto_type shape = &node->params.convolution_2d;
  const size_t channels = shape->group_input_channels, columns = shape->group_output_channels;
  const size_t depth = element_bytes == 1 ? (channels + 1) / 2 : channels;
  const size_t padded = rounded_up(columns, kernel.columns), weight_words = 16 * padded * depth;
  xnn_operator_t op = xnn_allocate_zero_simd_memory(sizeof *op);
  if (!op) return NULL;
  op->compute = xnn_allocate_zero_memory(sizeof *op->compute);
  Context* context = xnn_allocate_zero_simd_memory(sizeof *context);
  int32_t* words =
      xnn_allocate_zero_simd_memory((weight_words + 2 * padded + depth) * 4 + XNN_EXTRA_BYTES);
  op->dynamic_context.gemm = (void*)context;
  op->packed_weights.pointer = words;
  if (!op->compute || !context || !words) {
    xnn_delete_operator(op);
    return NULL;
  }
  op->type = element_bytes == 1 ? xnn_operator_type_convolution_nhwc_qc8
                                : xnn_operator_type_convolution_nhwc_f32;
  op->flags = node->flags;
  op->input_pixel_stride = channels;
  op->output_pixel_stride = columns;
  op->num_compute_invocations = 1;
  opdata->operator_objects[0] = op;

  const bool keeps_size = node->flags & XNN_FLAG_TENSORFLOW_SAME_PADDING;
  WinogradJob* job = &context->job;
  context->kernel = kernel;
  context->padding_bottom = keeps_size ? 1 : shape->input_padding_bottom;
  context->padding_right = keeps_size ? 1 : shape->input_padding_right;
  job->padding_top = keeps_size ? 1 : shape->input_padding_top;
  job->padding_left = keeps_size ? 1 : shape->input_padding_left;
  job->element_bytes = element_bytes;
  job->channels = channels;
  job->depth = depth;
  job->columns = columns;
  job->weights = words;
  job->biases = words + weight_words;
  job->scales = job->biases + padded;
  job->padding = (const char*)(job->scales + padded);
  return job;
}

// Transforms one filter's nine taps into its 16 positions, at four times their size.
static void transform_filter(const double taps[9], double positions[16]) {
  double down[4][3];
  for (int x = 0; x < 3; ++x) {
    down[0][x] = 2 * taps[x];
    down[1][x] = taps[x] + taps[3 + x] + taps[6 + x];
    down[2][x] = taps[x] - taps[3 + x] + taps[6 + x];
    down[3][x] = 2 * taps[6 + x];
  }
  for (int y = 0; y < 4; ++y, positions += 4) {
    positions[0] = 2 * down[y][0];
    positions[1] = down[y][0] + down[y][1] + down[y][2];
    positions[2] = down[y][0] - down[y][1] + down[y][2];
    positions[3] = 2 * down[y][2];
  }
}

// Where a column's word for the first position goes. Those of the others are depth * width apart.
static char* weight_at(const WinogradJob* job, size_t width, size_t column, size_t word) {
  return (char*)(job->weights + (column / width * 16 * job->depth + word) * width + column % width);
}

// The transform adds a filter's taps together, so a tap that is far lighter than the others would
// be lost in their rounding. A filter that only shifts an image is of that kind.
static bool has_even_taps(const Value* weights, size_t columns, size_t channels) {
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

static bool create_float(const struct xnn_node* node, const Value* values,
                         struct xnn_operator_data* opdata) {
  const size_t channels = node->params.convolution_2d.group_input_channels;
  const size_t columns = node->params.convolution_2d.group_output_channels,
               width = float_kernel.columns;
  const Value *weights = &values[node->inputs[1]], *bias = bias_of(node, values);
  if (!wins(node, &values[node->inputs[0]]) || !has_even_taps(weights, columns, channels))
    return false;
  WinogradJob* job = allocate(node, opdata, float_kernel, sizeof(float));
  if (!job) return false;
  job->low = node->activation.output_min;
  job->high = node->activation.output_max;
  for (size_t column = 0; column < columns; ++column) {
    if (bias) ((float*)job->biases)[column] = element(bias, column);
    for (size_t channel = 0; channel < channels; ++channel) {
      double taps[9], positions[16];
      for (size_t tap = 0; tap < 9; ++tap)
        taps[tap] = element(weights, (column * 9 + tap) * channels + channel);
      transform_filter(taps, positions);
      float* to = (float*)weight_at(job, width, column, channel);
      for (size_t at = 0; at < 16; ++at) to[at * job->depth * width] = positions[at] / 4;
    }
  }
  return true;
}

static bool create_int8(const struct xnn_node* node, const Value* values,
                        struct xnn_operator_data* opdata) {
  const size_t channels = node->params.convolution_2d.group_input_channels;
  const size_t columns = node->params.convolution_2d.group_output_channels,
               width = int8_kernel.columns;
  const Value *input = &values[node->inputs[0]], *weights = &values[node->inputs[1]];
  const Value *bias = bias_of(node, values), *output = &values[node->outputs[0]];
  // Four times a sum must fit in 32 bits.
  if (!wins(node, input) || channels > INT32_MAX / (4 * 9 * 128 * 128)) return false;
  WinogradJob* job = allocate(node, opdata, int8_kernel, 1);
  if (!job) return false;
  const int32_t zero = output->quantization.zero_point;
  job->zero_point = zero;
  job->low = xnn_qs8_quantize(node->activation.output_min, output->quantization.scale, zero) - zero;
  job->high =
      xnn_qs8_quantize(node->activation.output_max, output->quantization.scale, zero) - zero;
  memset((char*)job->padding, input->quantization.zero_point, channels);
  for (size_t column = 0; column < columns; ++column) {
    uint32_t sum = bias ? ((const int32_t*)bias->data)[column] : 0;
    for (size_t channel = 0; channel < channels; ++channel) {
      double taps[9], positions[16];
      for (size_t tap = 0; tap < 9; ++tap) {
        const int8_t weight =
            ((const int8_t*)weights->data)[(column * 9 + tap) * channels + channel];
        taps[tap] = weight;
        sum -= weight * input->quantization.zero_point;  // The kernel multiplies raw inputs.
      }
      transform_filter(taps, positions);
      int16_t* to = (int16_t*)weight_at(job, width, column, channel / 2) + channel % 2;
      for (size_t at = 0; at < 16; ++at) to[2 * at * job->depth * width] = positions[at];
    }
    ((int32_t*)job->biases)[column] = sum;
    ((float*)job->scales)[column] = input->quantization.scale *
                                    weights->quantization.channelwise_scale[column] /
                                    output->quantization.scale;
  }
  return true;
}

static enum xnn_status reshape(struct xnn_operator_data* opdata, size_t batch, size_t height,
                               size_t width, size_t* output_height, size_t* output_width,
                               pthreadpool_t threadpool) {
  xnn_operator_t op = opdata->operator_objects[0];
  Context* context = (Context*)op->dynamic_context.gemm;
  WinogradJob* job = &context->job;
  op->state = xnn_run_state_invalid;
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
  const size_t most = job->depth * job->columns <= 32 * 32 ? 12 : kMostWinogradTiles;
  const size_t blocks = rounded_up(job->tiles / most + 1, threads);
  job->block_tiles = smaller(most, rounded_up(job->tiles / blocks + 1, context->kernel.rows));
  // A cache line between the matrices keeps them out of each other's sets in the cache.
  job->input_step = rounded_up(job->block_tiles * job->depth, 32) + 16;
  job->sum_step = job->block_tiles * context->kernel.columns + 16;
  job->thread_step = 16 * (job->input_step + job->sum_step);
  opdata->workspace_size = threads * job->thread_step * sizeof(int32_t) + 64;

  op->compute->type = xnn_parallelization_type_1d_with_thread;
  op->compute->task_1d_with_thread =
      (pthreadpool_task_1d_with_thread_t)context->kernel.compute_block;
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
  job->scratch = (int32_t*)rounded_up((uintptr_t)opdata->workspace, 64);
  op->state = xnn_run_state_ready;
  return xnn_status_success;
}

void litesmith_use_float_winograd(struct winograd_config* config, Winograd kernel) {
  *config = (struct winograd_config){create_float, reshape, setup};
  float_kernel = kernel;
}

void litesmith_use_int8_winograd(struct winograd_config* config, Winograd kernel) {
  *config = (struct winograd_config){create_int8, reshape, setup};
  int8_kernel = kernel;
}
