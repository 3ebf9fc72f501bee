// The ops of one build. Litesmith writes selected_ops.inc, which defines kOps and a few switches.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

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
};

}  // namespace litesmith

#include "selected_ops.inc"

namespace litesmith {

inline const Op* Find(const TfLiteRegistration& registration) {
  for (const Op& op : kOps) {
    if (op.code == registration.builtin_code &&
        (!op.custom_name || !std::strcmp(op.custom_name, registration.custom_name))) {
      return &op;
    }
  }
  return nullptr;
}

}  // namespace litesmith
