// Compares Winograd's convolution, through its operator, with plain loops. See check.c.
//
//   check CASES
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "guarded.h"
#include "kernels/winograd_config.h"
#include "kernels/winograd_operator.h"
#include "src/xnnpack/params.h"

#define JOIN(a, b) a##b
#define OF_ISA(name, isa) JOIN(name, isa)

Winograd OF_ISA(litesmith_f32_winograd_, ISA)(void), OF_ISA(litesmith_qs8_winograd_, ISA)(void);

// All that the operator needs of XNNPACK.
static size_t threads;
static void* allocate(void* context, size_t size) { return guarded(size); }
static void* allocate_aligned(void* context, size_t alignment, size_t size) {
  return guarded((size + 15) / 16 * 16);
}
struct xnn_parameters xnn_params = {
    .allocator = {.allocate = allocate, .aligned_allocate = allocate_aligned}};
size_t pthreadpool_get_threads_count(pthreadpool_t pool) { return threads; }
enum xnn_status xnn_delete_operator(xnn_operator_t op) { abort(); }

static void require(bool holds, const char* what) {
  if (holds) return;
  printf("%s in case %d\n", what, case_number);
  exit(1);
}

static void* seeded_values(size_t count, bool is_float) {
  if (!is_float) return seeded(count + kMayRead, true);
  float* values = guarded(count * sizeof(float));
  for (size_t at = 0; at < count; ++at) values[at] = between(-9999, 9999) / 7e3f;
  return values;
}

static double number(const void* values, size_t at, bool is_float) {
  return is_float ? ((const float*)values)[at] : ((const int8_t*)values)[at];
}

static void check(const struct winograd_config* config, bool is_float) {
  const int batch = between(1, 2), height = between(1, 15), width = between(3, 15);
  const int channels = between(0, 19) ? between(16, 70) : 600,
            columns = between(8, channels < 600 ? 70 : 9);
  const bool keeps_size = height < 3 || between(0, 1);
  const int top = keeps_size ? 0 : between(0, 2), left = keeps_size ? 0 : between(0, 2);
  const int input_zero = is_float ? 0 : between(-128, 127), output_zero = between(-128, 127);
  void* input = seeded_values(batch * height * width * channels, is_float);
  if (is_float && case_number % 3 == 0)
    ((float*)input)[between(0, height * width * channels - 1)] = NAN;
  float* scales = guarded(columns * sizeof(float));
  int32_t* sums = guarded(columns * sizeof(int32_t));
  for (int at = 0; at < columns; ++at)
    scales[at] = between(1, 99) / 2e5f, sums[at] = between(-9999, 9999);

  // It chooses by the shape that a model states, and then runs on any.
  struct xnn_runtime_value values[4] = {{.shape = {4, {1, 64, 64, channels}}}};
  values[0].quantization.zero_point = input_zero;
  values[0].quantization.scale = values[3].quantization.scale = 1;
  values[1].data = seeded_values(columns * 9 * channels, is_float);
  values[1].quantization.channelwise_scale = scales;
  values[2].data = is_float ? seeded_values(columns, true) : sums;
  values[3].quantization.zero_point = output_zero;
  values[1].datatype = values[2].datatype = xnn_datatype_fp32;
  struct xnn_node node = {.num_inputs = between(2, 3), .inputs = {0, 1, 2}, .outputs = {3}};
  node.flags = keeps_size ? XNN_FLAG_TENSORFLOW_SAME_PADDING : 0;
  const double low = node.activation.output_min = between(0, 1) ? -INFINITY : 0;
  const double high = node.activation.output_max = between(0, 1) ? INFINITY : 6;
  node.params.convolution_2d =
      (__typeof__(node.params.convolution_2d)){.input_padding_top = top,
                                               .input_padding_left = left,
                                               .kernel_height = 3,
                                               .kernel_width = 3,
                                               .subsampling_height = 1,
                                               .subsampling_width = 1,
                                               .dilation_height = 1,
                                               .dilation_width = 1,
                                               .groups = 1,
                                               .group_input_channels = channels,
                                               .group_output_channels = columns};

  struct xnn_operator_data data = {0};
  size_t rows, across;
  threads = between(1, 3);
  require(config->create(&node, values, &data), "declined");
  require(!config->reshape(&data, batch, height, width, &rows, &across, NULL), "not reshaped");
  require(rows == (keeps_size ? height : top + height - 2), "another height");
  require(across == (keeps_size ? width : left + width - 2), "another width");
  const size_t count = batch * rows * across * columns;
  void* output = guarded(count * (is_float ? sizeof(float) : 1));
  data.workspace = guarded(data.workspace_size);
  require(!config->setup(&data, input, output), "not set up");
  xnn_operator_t op = data.operator_objects[0];
  for (size_t block = 0; block < op->compute->range[0]; ++block) {
    op->compute->task_1d_with_thread(op->dynamic_context.gemm, block % threads, block);
  }

  for (size_t at = 0; at < count; ++at) {
    const int column = at % columns, pixel = at / columns, image = pixel / across / rows;
    double sum = node.num_inputs < 3 ? 0
                 : is_float          ? number(values[2].data, column, true)
                                     : sums[column];
    double magnitude = fabs(sum);
    for (int tap = 0; tap < 9; ++tap) {
      const int y = pixel / across % rows + tap / 3 - top - keeps_size,
                x = pixel % across + tap % 3 - left - keeps_size;
      for (int channel = 0; y >= 0 && y < height && x >= 0 && x < width && channel < channels;
           ++channel) {
        const double term =
            (number(input, ((image * height + y) * width + x) * channels + channel, is_float) -
             input_zero) *
            number(values[1].data, (column * 9 + tap) * channels + channel, is_float);
        sum += term, magnitude += fabs(term);
      }
    }
    const double got = number(output, at, is_float);
    if (!is_float) {
      const double steps = fmin(fmax(rintf((float)sum * scales[column]), low), high) + output_zero;
      require(got == fmin(fmax(steps, -128), 127), "int8 differs");
    } else if (isnan(sum)) {
      require(isnan(got), "a NaN is lost");
    } else {
      require(fabs(got - fmin(fmax(sum, low), high)) <= 16 * FLT_EPSILON * magnitude,
              "a float differs");
    }
  }
  if (is_float) {  // A filter with an empty tap is left to XNNPACK.
    memset(values[1].data, 0, channels * sizeof(float));
    require(!config->create(&node, values, &data), "an uneven filter is taken");
  }
  release_all();
}

int main(int argc, char** argv) {
  for (struct winograd_config config; case_number < atoi(argv[1]); ++case_number) {
    litesmith_use_float_winograd(&config, OF_ISA(litesmith_f32_winograd_, ISA)());
    check(&config, true);
#ifdef WITH_qs8_winograd
    litesmith_use_int8_winograd(&config, OF_ISA(litesmith_qs8_winograd_, ISA)());
    check(&config, false);
#endif
  }
  printf("%d cases agree\n", case_number);
}
