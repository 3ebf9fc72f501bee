// The options of three MediaPipe ops. MediaPipe gets these from code that it patches into
// TensorFlow's GPU delegate; its kernels need only the names below.
// It registers only version 2 of each op, so version 1 has just enough to compile.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "flatbuffers/flexbuffers.h"
#include "tensorflow/lite/delegates/gpu/common/types.h"

namespace tflite::gpu {

struct BHWC {
  int b = 0, h = 0, w = 0, c = 0;
  BHWC() = default;
  BHWC(int b, int h, int w, int c) : b(b), h(h), w(w), c(c) {}
};

struct ParseResult {
  std::string_view problem;
  bool ok() const { return problem.empty(); }
  std::string_view message() const { return problem; }
};

struct TransformLandmarksAttributes {
  int dimensions = 0;
  float scale = 1;
};

struct TransformTensorBilinearAttributes {};  // The kernel takes its size from its output tensor.

struct LandmarksToTransformMatrixV1Attributes {
  struct {
    int h, w;
  } input_hw, output_hw;
  std::vector<int2> subset;
  int dimensions, landmarks_range, left_rotation_idx, right_rotation_idx;
  float bbox_size_multiplier;
};

struct LandmarksToTransformMatrixV2Attributes {
  std::vector<int2> subset_idxs;
  int left_rotation_idx, right_rotation_idx, output_height, output_width;
  float target_rotation_radians, scale_x, scale_y;
};

inline constexpr auto kNoVersion1 = [](auto...) { return ParseResult{"Version 1 is not built."}; };
inline constexpr auto ParseLandmarksToTransformMatrixV1Attributes = kNoVersion1;
inline constexpr auto ParseTransformLandmarksV1Attributes = kNoVersion1;
inline constexpr auto ParseTransformTensorBilinearV1Attributes = kNoVersion1;

inline ParseResult ParseTransformTensorBilinearV2Attributes(const void*, size_t,
                                                            TransformTensorBilinearAttributes*,
                                                            BHWC*) {
  return {};
}

inline ParseResult ParseTransformLandmarksV2Attributes(const void*, size_t,
                                                       TransformLandmarksAttributes* options,
                                                       BHWC* output) {
  options->dimensions = output->c;
  return {};
}

inline ParseResult ParseLandmarksToTransformMatrixV2Attributes(
    const void* data, size_t size, LandmarksToTransformMatrixV2Attributes* options, BHWC*) {
  if (size < 3) return {"Landmarks2TransformMatrix has no options."};
  const auto map = flexbuffers::GetRoot(static_cast<const uint8_t*>(data), size).AsMap();
  *options = {
      .left_rotation_idx = map["left_rotation_idx"].AsInt32(),
      .right_rotation_idx = map["right_rotation_idx"].AsInt32(),
      .output_height = map["output_height"].AsInt32(),
      .output_width = map["output_width"].AsInt32(),
      .target_rotation_radians = map["target_rotation_radians"].AsFloat(),
      .scale_x = map["scale_x"].AsFloat(),
      .scale_y = map["scale_y"].AsFloat(),
  };
  // Landmarks come in pairs. An odd one at the end is paired with itself.
  const auto indices = map["subset_idxs"].AsTypedVector();
  for (size_t first = 0; first < indices.size(); first += 2) {
    const size_t second = std::min(first + 1, indices.size() - 1);
    options->subset_idxs.emplace_back(indices[first].AsInt32(), indices[second].AsInt32());
  }
  return {};
}

}  // namespace tflite::gpu
