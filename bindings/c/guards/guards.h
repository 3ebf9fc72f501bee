// What the public functions require of their arguments. toolchains/guards.toml says which of
// upstream's functions requires what.
#pragma once

#include <climits>
#include <cstddef>
#include <cstdint>

#include "tensorflow/lite/core/c/common.h"

namespace tflite { class Subgraph; }

namespace litesmith::guards {

// Limits that no real program meets. Beyond them, a call would use up all memory or never end.
#ifdef __wasm__
constexpr int kMaxThreads = 1;
#else
constexpr int kMaxThreads = 1024;
#endif
constexpr int kMaxOpVersion = 1000;
constexpr int kMaxRank = 64;

// These are on the paths that read and write tensors, and cost less than a call to them would.
[[gnu::always_inline]] inline bool IsIndex(int index, size_t count) {
  return static_cast<size_t>(index) < count;
}
[[gnu::always_inline]] inline bool HasIndex(const TfLiteIntArray* array, int index) {
  return array && IsIndex(index, array->size);
}
[[gnu::always_inline]] inline bool IsSize(size_t bytes) { return bytes <= PTRDIFF_MAX; }
[[gnu::always_inline]] inline bool CanCopy(const void* to, const void* from, size_t bytes) {
  return !bytes || (to && from);
}
// Whether an int can count the bytes of a TfLiteIntArray or TfLiteFloatArray of this size.
[[gnu::always_inline]] inline bool IsArraySize(int size) { return IsIndex(size, INT_MAX / 4); }

inline bool AreVersions(int min, int max) { return 0 <= min && min <= max && max <= kMaxOpVersion; }
bool AreIndices(const TfLiteIntArray& indices, size_t count);
// Whether the system would grant so much memory now.
bool CanAllocate(size_t bytes);
bool IsShape(const int* sizes, int rank);

// These two report the reason to the graph. `position` is among its inputs.
bool CheckShape(tflite::Subgraph& graph, const int* sizes, int rank);
bool CanResizeInput(tflite::Subgraph& graph, int position, const int* sizes, int rank);

// How many strings a tensor says that it has, or -1 if it has no room for so many offsets.
int StringCount(const TfLiteTensor& tensor);
// Whether there is such a string, and it lies inside the tensor.
bool HasString(const TfLiteTensor& tensor, int index);
bool CanWriteStrings(const TfLiteTensor& tensor, const char* const* strings, const int* lengths,
                     int count);
// Kernels take a string tensor's count and offsets on trust, so each inference starts with this.
TfLiteStatus CheckStringInputs(tflite::Subgraph& graph);
// Reports the reason for refusing so many threads. Upstream itself refuses too few.
TfLiteStatus CheckThreads(TfLiteContext* context, int threads);

}  // namespace litesmith::guards
