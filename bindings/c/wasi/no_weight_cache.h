// With no files there is no weight cache. XNNPACK's delegate gets this one, which is never active, so
// that none of the real one's code is linked.
#pragma once

#include <string_view>

#include "tensorflow/lite/delegates/xnnpack/weight_cache.h"

namespace tflite::xnnpack {

inline bool HasFiles() { return false; }

struct NoFile {
  void Reset(int) {}
};

struct NoWeightCache {
  bool IsActive() const { return false; }
  bool CanStartBuildStep() const { return false; }
  bool LoadOrStartBuild(const char*, NoFile) { return false; }
  bool LockMemory() { return false; }
  bool StartBuildStep() { return false; }
  bool StopBuildStep() { return false; }
  void StopBuild() {}
  void MapTensorIdentifiers(const auto&...) {}
  void RemapDataBuffer(const void*, const void*) {}
  xnn_weights_cache_provider GetCacheProvider() { return {}; }
  std::string_view GetFilePath() const { return {}; }
};

}  // namespace tflite::xnnpack

#define FileDescriptor NoFile
#define InMemoryFileDescriptorAvailable HasFiles
#define MMapWeightCacheProvider NoWeightCache
