// The matrix product of dynamic-range layers, whose inputs XNNPACK has just quantized. It shares
// the int8 tile of gemm.h, which must be included first, and ends in floats.

typedef struct {
  Input input;
  size_t columns;
  const uint8_t*
      weights;  // For each tile of columns: their sums negated, steps, scales and biases.
  uint8_t* output;
  size_t row_stride, tile_stride;
  const struct xnn_f32_minmax_params* range;
  const struct xnn_qd8_quantization_params* quantizations;
  size_t quantization_step;  // 1 if each row has its own, or else 0.
} DynamicProduct;

INLINE void compute_dynamic(const DynamicProduct* product, Panel* panel, int rows) {
  const size_t steps = product->input.taps * steps_for_each_tap(&product->input);
  const Quantization unused = {0};
  const uint8_t* weights = product->weights;
  uint8_t* output = product->output;
  for (size_t first = 0; first < product->columns;
       first += kTileColumns, output += product->tile_stride) {
    const Ints* negated_sums = (const Ints*)weights;
    weights += kTileColumns * sizeof(int32_t);
    Ints sums[kTileRows][2] = {0};
    for (size_t done = 0; done < steps; done += kPanelSteps) {
      const size_t count = smaller(steps - done, kPanelSteps);
      if (!first || steps > kPanelSteps) gather_int8(panel, &product->input, done, count);
      accumulate(sums, panel, count, weights, &unused, rows, 2, true);
      weights += count * kTileColumns * kStep;
    }
    const Ints *scales = (const Ints*)weights, *biases = scales + 2;
    weights += 2 * kTileColumns * sizeof(float);

    const Floats low = repeat_float(product->range->scalar.min),
                 high = repeat_float(product->range->scalar.max);
    const size_t left = product->columns - first;
    UNROLLED for (int row = 0; row < rows; ++row) {
      if (row && (size_t)row == product->input.rows) break;
      const __auto_type own = product->quantizations[row * product->quantization_step];
      UNROLLED for (int v = 0; v < 2; ++v) {
        if (v && left <= kLanes) break;
        const Ints sum =
            add_32(sums[row][v], multiply_32(load(negated_sums + v), repeat_32(own.zero_point)));
        const Floats real = to_floats(sum) * repeat_float(own.inv_scale);
        const Floats result =
            __builtin_elementwise_fma(real, (Floats)load(scales + v), (Floats)load(biases + v));
        store_floats((float*)(output + row * product->row_stride) + v * kLanes, left - v * kLanes,
                     clamped(result, low, high));
      }
    }
  }
}

__attribute__((noinline)) static void multiply_dynamic(const DynamicProduct* product) {
  Panel panel;
  if (product->input.rows == 1) {
    compute_dynamic(product, &panel, 1);
  } else {
    compute_dynamic(product, &panel, kTileRows);
  }
}

// These two have the signatures that XNNPACK calls.
static void dynamic_direct(size_t rows, size_t columns, size_t channels, const void* input,
                           size_t input_stride, const void* weights, void* output,
                           size_t row_stride, size_t tile_stride, const void* range,
                           const struct xnn_qd8_quantization_params* quantizations) {
  const uint8_t* runs[kTileRows];
  for (size_t row = 0; row < kTileRows; ++row)
    runs[row] = (const uint8_t*)((uintptr_t)input + row * input_stride);
  multiply_dynamic(&(DynamicProduct){{runs, rows, 1, channels, 0, NULL, NULL},
                                     columns,
                                     weights,
                                     output,
                                     row_stride,
                                     tile_stride,
                                     range,
                                     quantizations,
                                     1});
}

static void dynamic_indirect(size_t rows, size_t columns, size_t channels, size_t runs_bytes,
                             const void** runs, const void* weights, void* output,
                             size_t row_stride, size_t tile_stride, size_t offset, const void* zero,
                             const void* padding, const void* range,
                             const struct xnn_qd8_quantization_params* quantization) {
  const size_t taps = runs_bytes / (kTileRows * sizeof(void*));
  multiply_dynamic(
      &(DynamicProduct){{(const uint8_t* const*)runs, rows, taps, channels, offset, zero, padding},
                        columns,
                        weights,
                        output,
                        row_stride,
                        tile_stride,
                        range,
                        quantization,
                        0});
}

static const DynamicGemm dynamic_gemm = {dynamic_direct, dynamic_indirect, kTileRows, kTileColumns};
