// One output row of a depthwise convolution. Include a vectors.h first.
//
// The taps are taken in pairs, so that one instruction multiplies two of them and adds the products.
// Channels are the outer loop, so that their weights are paired once for many pixels.
#include "kernels/quantization.h"

enum { kMostPairs = 13, kMostAddresses = 512 };

// Some pixels of a row.
typedef struct {
  const uint8_t* addresses[kMostAddresses];  // Of each tap's first channel. Pixels share some.
  size_t pixels, address_step;
  uint8_t* output;
  size_t pixel_stride;
} Pixels;

// What is needed to compute up to kTileColumns channels. Each pair of vectors is in paired order.
typedef struct {
  size_t first, count;
  const uint8_t* weights;  // By tap.
  Ints biases[2], scales[2], weight_zero_point, zero_point, least;
  Floats most;
  bool is_signed;
} Channels;

// `packed` has the channels' biases, their weights by tap, and any scales.
INLINE Channels unpack_channels(size_t first, size_t count, const uint8_t* packed,
                                const Quantization* quantization, int taps, bool is_signed) {
  Channels channels = {.first = first, .count = count, .is_signed = is_signed};
  load_paired(packed, channels.biases);
  channels.weights = packed + kTileColumns * sizeof(int32_t);
  if (is_signed) {
    load_paired(channels.weights + taps * kTileColumns, channels.scales);
  } else {
    channels.scales[0] = channels.scales[1] = (Ints)repeat_float(quantization->scale);
  }
  channels.weight_zero_point = repeat_16(quantization->weight_zero_point);
  channels.zero_point = repeat_16(quantization->zero_point);
  channels.least = repeat_16(quantization->least);
  channels.most = repeat_float(quantization->most);
  return channels;
}

typedef struct {
  Ints lower, upper;
} Paired;

INLINE Paired paired(Ints a, Ints b) { return (Paired){pair_lower(a, b), pair_upper(a, b)}; }

INLINE Paired add_products(Paired sums, Paired inputs, Paired weights) {
  return (Paired){add_pairs(sums.lower, inputs.lower, weights.lower),
                  add_pairs(sums.upper, inputs.upper, weights.upper)};
}

INLINE Ints weights_of(const Channels* channels, int tap) {
  return load_weights(channels->weights + tap * kTileColumns, kTileColumns,
                      channels->weight_zero_point, channels->is_signed);
}

INLINE Ints inputs_at(const Channels* channels, const uint8_t* address) {
  return load_widened(address + channels->first, channels->count, channels->is_signed);
}

INLINE void store_pixel(const Channels* channels, uint8_t* pixel, Paired sums) {
  const Ints lower = scaled(sums.lower, (Floats)channels->scales[0], channels->most);
  const Ints upper = scaled(sums.upper, (Floats)channels->scales[1], channels->most);
  store_narrowed(pixel + channels->first, channels->count, join_paired(lower, upper),
                 channels->zero_point, channels->least, channels->is_signed);
}

// Computes each pixel by itself.
INLINE void convolve(const Pixels* pixels, const Channels* channels, int taps) {
  Paired weights[kMostPairs];
  UNROLLED for (int tap = 0; tap < taps; tap += 2) {
    const Ints second = tap + 1 < taps ? weights_of(channels, tap + 1) : repeat_16(0);
    weights[tap / 2] = paired(weights_of(channels, tap), second);
  }
  const size_t address_step = pixels->address_step, pixel_stride = pixels->pixel_stride;
  const uint8_t* const* addresses = pixels->addresses;
  uint8_t* output = pixels->output;
  _Pragma("nounroll") for (size_t left = pixels->pixels; left; --left) {
    Paired sums = {channels->biases[0], channels->biases[1]};
    UNROLLED for (int tap = 0; tap < taps; tap += 2) {
      const Ints first = inputs_at(channels, addresses[tap]);
      const Ints second = tap + 1 < taps ? inputs_at(channels, addresses[tap + 1]) : first;
      sums = add_products(sums, paired(first, second), weights[tap / 2]);
    }
    store_pixel(channels, output, sums);
    addresses += address_step;
    output += pixel_stride;
  }
}

// For a 3x3 window that moves by one column. Each column of input is loaded once, and added to the
// three pixels that use it. Its top two taps make one pair, and its bottom tap makes another with
// that of the column before.
INLINE void convolve_sliding(const Pixels* pixels, const Channels* channels) {
  const Paired as_first = paired(weights_of(channels, 0), weights_of(channels, 1));
  const Paired as_second = paired(weights_of(channels, 3), weights_of(channels, 4));
  const Paired as_third = paired(weights_of(channels, 6), weights_of(channels, 7));
  const Paired bottom_as_second = paired(weights_of(channels, 2), weights_of(channels, 5));
  const Paired bottom_as_third = paired(repeat_16(0), weights_of(channels, 8));
  const Paired biases = {channels->biases[0], channels->biases[1]};

  const uint8_t* const* column = pixels->addresses;
  Paired top = paired(inputs_at(channels, column[0]), inputs_at(channels, column[1]));
  Paired with_two = add_products(biases, top, as_first);  // The sums that have so many columns.
  top = paired(inputs_at(channels, column[3]), inputs_at(channels, column[4]));
  Ints last = inputs_at(channels, column[5]);
  with_two = add_products(with_two, top, as_second);
  with_two = add_products(with_two, paired(inputs_at(channels, column[2]), last), bottom_as_second);
  Paired with_one = add_products(biases, top, as_first);

  const size_t pixel_stride = pixels->pixel_stride;
  uint8_t* output = pixels->output;
  column += 6;
  _Pragma("nounroll") for (size_t left = pixels->pixels; left; --left) {
    top = paired(inputs_at(channels, column[0]), inputs_at(channels, column[1]));
    const Ints next = inputs_at(channels, column[2]);
    const Paired bottom = paired(last, next);
    last = next;
    store_pixel(channels, output,
                add_products(add_products(with_two, top, as_third), bottom, bottom_as_third));
    with_two = add_products(add_products(with_one, top, as_second), bottom, bottom_as_second);
    with_one = add_products(biases, top, as_first);
    column += 3;
    output += pixel_stride;
  }
}

// `input` has each pixel's taps, with `input_step` bytes from one pixel's to the next's. `offset` is
// to be added to each address but `zero`, which is padding. `output_gap` follows each output pixel.
INLINE void convolve_row(size_t channels, size_t width, const void** input, const uint8_t* weights,
                         uint8_t* output, size_t input_step, size_t output_gap, size_t offset,
                         const void* zero, const void* params, int taps, bool is_signed) {
  const Quantization quantization = quantization_of(params, is_signed);
  const size_t channel_bytes = sizeof(int32_t) + taps + (is_signed ? sizeof(float) : 0);
  Pixels pixels;
  pixels.address_step = input_step / sizeof(void*);
  pixels.pixel_stride = channels + output_gap;
  const size_t most_pixels = (uint32_t)(kMostAddresses - taps) / (uint32_t)pixels.address_step + 1;
  for (size_t done = 0; done < width; done += pixels.pixels) {
    pixels.pixels = smaller(width - done, most_pixels);
    pixels.output = output + done * pixels.pixel_stride;
    const void** given = input + done * pixels.address_step;
    const size_t count = (pixels.pixels - 1) * pixels.address_step + taps;
    _Pragma("clang loop interleave_count(1)") for (size_t at = 0; at < count; ++at) {
      pixels.addresses[at] = (const uint8_t*)given[at] + (given[at] == zero ? 0 : offset);
    }
    for (size_t first = 0; first < channels; first += kTileColumns) {
      const Channels some =
          unpack_channels(first, smaller(channels - first, kTileColumns),
                          weights + first * channel_bytes, &quantization, taps, is_signed);
      if (taps == 9 && pixels.address_step == 3) {
        convolve_sliding(&pixels, &some);
      } else {
        convolve(&pixels, &some, taps);
      }
    }
  }
}

// This has the signature that XNNPACK calls. It always gives 0 for the argument that is not used.
#define DEFINE_DEPTHWISE(name, taps, is_signed)                                                 \
  static void name(size_t channels, size_t width, const void** input, const void* weights,      \
                   void* output, intptr_t input_step, size_t output_gap, size_t offset,         \
                   UNUSED size_t unused, const void* zero, const void* params) {                \
    convolve_row(channels, width, input, weights, output, input_step, output_gap, offset, zero, \
                 params, taps, is_signed);                                                      \
  }

DEFINE_DEPTHWISE(int8_3, 3, true)
DEFINE_DEPTHWISE(int8_9, 9, true)
DEFINE_DEPTHWISE(int8_25, 25, true)
DEFINE_DEPTHWISE(uint8_9, 9, false)
DEFINE_DEPTHWISE(uint8_25, 25, false)

static const Depthwise int8_depthwise = {int8_3, int8_9, int8_25, kTileColumns};
static const Depthwise uint8_depthwise = {NULL, uint8_9, uint8_25, kTileColumns};
