// What one build is made of. resolver.cc defines these, from the table that Litesmith writes.
#pragma once

#include <cstdint>
#include <span>

#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/schema/schema_generated.h"

namespace litesmith {

struct Op {
  tflite::BuiltinOperator code;
  const char* custom_name;
  TfLiteRegistration* (*registration)();
  int min_version;
  int max_version;
  uint64_t types;  // One bit for each tflite::TensorType that this build has code for.

  const char* Name() const { return custom_name ? custom_name : EnumNameBuiltinOperator(code); }
  bool Has(int type) const { return !~types || (type >= 0 && type < 64 && types >> type & 1); }
};

// A custom op that only a vendor's delegate runs.
struct ExternalOp {
  const char* name;
  const char* library;
};

std::span<const Op> Ops();
// The library of the delegate that runs a custom op. Null if the build was told of none.
const char* ExternalLibrary(const char* op);
// The op of this code and, for a custom one, this name. Null if the build lacks it.
const Op* Find(int code, const char* custom_name);
std::span<const char* const> KeptTensorNames();
const char* Version();
// The JSON that TfLiteSmithDescription gives.
const char* Description();
// A digest of the code that packs weights.
const char* PackingIdentity();
// The oldest CPU that the build serves, if this CPU is older. Otherwise null.
const char* UnmetCpu();
// What TfLiteSmithKernelFamily gives.
const char* KernelFamily(int position);

}  // namespace litesmith
