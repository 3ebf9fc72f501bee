// The ops of one build. Litesmith writes selected_ops.inc, which defines kOps and a few switches.
#pragma once

#include <array>
#include <cstring>

#include "speed/shortcut.h"
#include "tailoring/this_build.h"

#include "selected_ops.inc"

namespace litesmith {

const Op* Find(int code, const char* custom_name) {
  for (const Op& op : kOps) {
    if (op.code != code) continue;
    if (!op.custom_name || (custom_name && !std::strcmp(op.custom_name, custom_name))) return &op;
  }
  return nullptr;
}

}  // namespace litesmith
