// Elementwise ops of two inputs. Upstream finds each element's index anew, along every axis.
#include <functional>
#include <type_traits>

#include "fp16.h"
#include "speed/broadcast.h"
#include "tensorflow/lite/core/c/builtin_op_data.h"
#include "tensorflow/lite/kernels/internal/quantization_util.h"
#include "tensorflow/lite/kernels/kernel_util.h"
#include "tensorflow/lite/portable_type_to_tflitetype.h"

namespace litesmith {
namespace {

struct Half {
  Half(float value) : bits(fp16_ieee_from_fp32_value(value)) {}
  operator float() const { return fp16_ieee_to_fp32_value(bits); }
  uint16_t bits;
};

// What an element is computed as. Integers wrap around, and so are unsigned where that matters.
template <typename T>
auto Wrapping(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::common_type_t<std::make_unsigned_t<T>, unsigned>>(value);
  } else {
    return static_cast<float>(value);
  }
}

constexpr auto kAdd = [](auto a, auto b) { return Wrapping(a) + Wrapping(b); };
constexpr auto kSubtract = [](auto a, auto b) { return Wrapping(a) - Wrapping(b); };
constexpr auto kMultiply = [](auto a, auto b) { return Wrapping(a) * Wrapping(b); };
constexpr auto kSquaredDifference = [](auto a, auto b) {
  return kSubtract(a, b) * kSubtract(a, b);
};
constexpr auto kLarger = [](auto a, auto b) { return a > b || a != a ? a : b; };  // NaN wins.
constexpr auto kSmaller = [](auto a, auto b) { return a < b || a != a ? a : b; };
constexpr auto kShiftRight = []<typename T>(T a, T b) {
  return a >> std::clamp<T>(b, 0, 8 * sizeof a - 1);
};
constexpr auto kFloorDivide = []<typename T>(T a, T b) {
  const double quotient = static_cast<double>(a) / b;
  if constexpr (std::is_integral_v<T>) {
    const int32_t whole = quotient;
    return whole - (whole > quotient);
  } else {
    // Adding 2^52 rounds to a whole number. From there on, every number is whole.
    const double shift = std::copysign(0x1p52, quotient), nearest = quotient + shift - shift;
    const double whole = std::copysign(nearest - (nearest > quotient), quotient);
    return std::abs(quotient) < 0x1p52 ? whole : quotient;
  }
};
constexpr auto kFloorModulo = []<typename T>(T a, T b) {
  return Wrapping(a) - Wrapping(T(kFloorDivide(a, b))) * Wrapping(b);
};

template <typename T>
constexpr TfLiteType kType = tflite::typeToTfLiteType<T>();
template <>
constexpr TfLiteType kType<Half> = kTfLiteFloat16;

// Applies a function, if the inputs are of one of some types. `Out` is void for their own type.
template <typename Out, typename... Types, typename Function>
bool Apply(const Node& node, Function) {
  TfLiteType type = node.Input(0)->type;
  if (node.Output()->type != (std::is_void_v<Out> ? type : kTfLiteBool)) return false;
  if (type == kTfLiteBool) type = kTfLiteUInt8;
  Loop loop = nullptr;
  ((type == kType<Types> &&
    (loop = LoopOf<Types, std::conditional_t<std::is_void_v<Out>, Types, Out>, Function>)),
   ...);
  return loop && Broadcast(node, loop);
}

template <typename Function>
bool OnNumbers(const Node& node, Function function) {
  return Apply<void, float, Half, int8_t, uint8_t, int16_t, int32_t, int64_t>(node, function);
}

template <typename Function>
bool OnIntegers(const Node& node, Function function) {
  return Apply<void, int8_t, uint8_t, int16_t, int32_t, int64_t>(node, function);
}

template <typename Function>
bool Compared(const Node& node, Function function) {
  return Apply<bool, float, Half, uint8_t, int16_t, int32_t, int64_t>(node, function);
}

template <typename T>
bool AreSafeDivisors(const TfLiteTensor* divisors) {
  bool is_any_unsafe = false;  // Upstream refuses 0, and with -1 a quotient may not fit.
  for (const T value : std::span(Data<T>(divisors), divisors->bytes / sizeof(T))) {
    is_any_unsafe |= (value == 0) | (std::is_integral_v<T> && value == -1);
  }
  return !is_any_unsafe;
}

template <typename T>
void Clamp(const TfLiteTensor* output, TfLiteFusedActivation activation) {
  T low, high, *const values = Data<T>(output);
  tflite::CalculateActivationRange(activation, &low, &high);
  const size_t count = output->bytes / sizeof(T);
  WithBestVectors([=]() INLINED {
    INDEPENDENT for (size_t at = 0; at < count; ++at) values[at] =
        std::min(std::max(values[at], low), high);
  });
}

struct QuantizedSum {
  Factor first, second, output;
  int32_t sign, low, high;
};

Factor FactorOf(double real) {
  Factor factor;
  tflite::QuantizeMultiplier(real, &factor.multiplier, &factor.shift);
  return factor;
}

void AddQuantized(const void* first, const void* second, void* output, size_t count,
                  const void* parameters) {
  WithBestVectors([=, sum = *static_cast<const QuantizedSum*>(parameters)]() INLINED {
    INDEPENDENT for (size_t at = 0; at < count; ++at) {
      const int32_t a = sum.first.Times(static_cast<const int16_t*>(first)[at] * (1 << 15));
      const int32_t b = sum.second.Times(static_cast<const int16_t*>(second)[at] * (1 << 15));
      static_cast<int16_t*>(output)[at] =
          std::clamp(sum.output.Times(a + sum.sign * b), sum.low, sum.high);
    }
  });
}

}  // namespace

// Bytes are rescaled first, and so go by table. Of int16, only equality is.
bool Compare(const Node& node) {
  const bool is_rescaled = node.Input(0)->type == kTfLiteInt16 &&
                           node.Input(0)->quantization.type != kTfLiteNoQuantization;
  switch (node.code) {
    case kTfLiteBuiltinEqual: return !is_rescaled && Compared(node, std::equal_to());
    case kTfLiteBuiltinNotEqual: return !is_rescaled && Compared(node, std::not_equal_to());
    case kTfLiteBuiltinLess: return Compared(node, std::less());
    case kTfLiteBuiltinLessEqual: return Compared(node, std::less_equal());
    case kTfLiteBuiltinGreater: return Compared(node, std::greater());
    default: return Compared(node, std::greater_equal());
  }
}

bool Maximum(const Node& node) { return OnNumbers(node, kLarger); }
bool Minimum(const Node& node) { return OnNumbers(node, kSmaller); }
bool Add(const Node& node) { return OnNumbers(node, kAdd); }
bool Multiply(const Node& node) { return OnNumbers(node, kMultiply); }
bool BitwiseAnd(const Node& node) { return OnIntegers(node, std::bit_and()); }
bool BitwiseOr(const Node& node) { return Apply<void, uint8_t>(node, std::bit_or()); }
bool BitwiseXor(const Node& node) { return OnIntegers(node, std::bit_xor()); }
bool ShiftRight(const Node& node) {
  return Apply<void, int8_t, uint8_t, int16_t, int32_t>(node, kShiftRight);
}
bool SquaredDifference(const Node& node) {
  return Apply<void, float, int32_t>(node, kSquaredDifference);
}

bool FloorDivision(const Node& node) {
  const TfLiteTensor* divisors = node.Input(1);
  const bool is_safe = divisors->type == kTfLiteFloat32 ? AreSafeDivisors<float>(divisors)
                       : divisors->type == kTfLiteInt32 ? AreSafeDivisors<int32_t>(divisors)
                                                        : AreSafeDivisors<int16_t>(divisors);
  if (node.code == kTfLiteBuiltinFloorMod)
    return is_safe && Apply<void, int16_t, int32_t>(node, kFloorModulo);
  return is_safe && Apply<void, float, int16_t, int32_t>(node, kFloorDivide);
}

// ADD, SUB and MUL. Their options all start with the activation.
bool IntegerArithmetic(const Node& node) {
  const TfLiteTensor* output = node.Output();
  if (output->quantization.type != kTfLiteNoQuantization) return false;
  const bool is_done = node.code == kTfLiteBuiltinAdd ? Apply<void, int32_t, int64_t>(node, kAdd)
                       : node.code == kTfLiteBuiltinSub
                           ? Apply<void, int32_t, int64_t>(node, kSubtract)
                           : Apply<void, int32_t, int64_t>(node, kMultiply);
  const auto activation = node.options<TfLiteFusedActivation>();
  if (is_done && activation != kTfLiteActNone) {
    (output->type == kTfLiteInt32 ? Clamp<int32_t> : Clamp<int64_t>)(output, activation);
  }
  return is_done;
}

// ADD and SUB.
bool AddInt16(const Node& node) {
  TfLiteTensor *first = node.Input(0), *second = node.Input(1), *output = node.Output();
  bool are_powers_of_two = true;  // Upstream may then shift, and round in another way.
  for (const TfLiteTensor* tensor : {first, second, output}) {
    if (tensor->type != kTfLiteInt16 || !(tensor->params.scale > 0) || tensor->params.zero_point)
      return false;
    int exponent;
    are_powers_of_two &= tflite::CheckedLog2(tensor->params.scale, &exponent);
  }
  const double common = 2 * std::max(first->params.scale, second->params.scale);
  QuantizedSum sum = {FactorOf(first->params.scale / common),
                      FactorOf(second->params.scale / common),
                      FactorOf(common / ((1 << 15) * output->params.scale)),
                      node.code == kTfLiteBuiltinAdd ? 1 : -1,
                      0,
                      0};
  if (are_powers_of_two || sum.output.shift > 0) return false;
  const auto activation = node.options<TfLiteFusedActivation>();
  return tflite::CalculateActivationRangeQuantized(node.context, activation, output, &sum.low,
                                                   &sum.high) == kTfLiteOk &&
         Broadcast(node, AddQuantized, &sum);
}

}  // namespace litesmith
