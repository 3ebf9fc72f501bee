#include "guards/guards.h"

#include <cstdlib>
#include <cstring>

#include "tensorflow/lite/core/subgraph.h"

namespace litesmith::guards {
namespace {

// A string tensor is a row of these: the count, where each string starts, and where the last ends.
// The text follows them.
int32_t HeaderWord(const TfLiteTensor& tensor, int position) {
  int32_t word;
  std::memcpy(&word, tensor.data.raw + position * sizeof word, sizeof word);
  return word;
}

bool HasAllItsStrings(const TfLiteTensor& tensor) {
  double elements = 1;  // Unlike an integer, it cannot wrap round to the count.
  for (int axis = 0; HasIndex(tensor.dims, axis); ++axis) elements *= tensor.dims->data[axis];
  const int count = StringCount(tensor);
  if (count < 0 || count != elements) return false;
  for (int index = 0; index < count; ++index) {
    if (!HasString(tensor, index)) return false;
  }
  return true;
}

// Kernels read the count even of a tensor with no elements, which a program has no reason to set.
bool SetIfEmpty(TfLiteTensor& tensor) {
  bool is_empty = false;
  for (int axis = 0; HasIndex(tensor.dims, axis); ++axis) is_empty |= !tensor.dims->data[axis];
  const int32_t no_strings[] = {0, 8};  // The count, and where the text ends.
  if (!is_empty || tensor.data.raw || tensor.allocation_type != kTfLiteDynamic) return false;
  if (TfLiteTensorRealloc(sizeof no_strings, &tensor) != kTfLiteOk) return false;
  std::memcpy(tensor.data.raw, no_strings, sizeof no_strings);
  return true;
}

bool IsReadByANode(const tflite::Subgraph& graph, int index) {
  for (const auto& [node, op] : graph.nodes_and_registration()) {
    for (int at = 0; at < node.inputs->size; ++at) {
      if (node.inputs->data[at] == index) return true;
    }
  }
  return false;
}

[[gnu::noinline]] TfLiteStatus CheckStringInput(tflite::Subgraph& graph, int index) {
  TfLiteTensor& tensor = *graph.tensor(index);
  if (HasAllItsStrings(tensor) || !IsReadByANode(graph, index) || SetIfEmpty(tensor))
    return kTfLiteOk;
  graph.ReportError(
      "Input %d has not been set since it was last resized, or its strings are malformed. "
      "Invoke called on model that is not ready.",
      index);
  return kTfLiteError;
}

}  // namespace

bool AreIndices(const TfLiteIntArray& indices, size_t count) {
  for (int at = 0; at < indices.size; ++at) {
    if (!IsIndex(indices.data[at], count)) return false;
  }
  return indices.size >= 0;
}

bool CanAllocate(size_t bytes) {
  void* volatile memory = std::malloc(bytes);  // Otherwise the compiler assumes that it works.
  const bool granted = memory;
  std::free(memory);
  return granted && bytes;  // No system maps zero bytes.
}

bool IsShape(const int* sizes, int rank) {
  if (rank < 0 || rank > kMaxRank || (rank && !sizes)) return false;
  for (int axis = 0; axis < rank; ++axis) {
    if (sizes[axis] < 0) return false;
  }
  return true;
}

bool CheckShape(tflite::Subgraph& graph, const int* sizes, int rank) {
  if (IsShape(sizes, rank)) return true;
  graph.ReportError("A shape has up to %d sizes, and none is negative.", kMaxRank);
  return false;
}

bool CanResizeInput(tflite::Subgraph& graph, int position, const int* sizes, int rank) {
  if (IsIndex(position, graph.inputs().size())) return CheckShape(graph, sizes, rank);
  graph.ReportError("There is no input %d to resize.", position);
  return false;
}

int StringCount(const TfLiteTensor& tensor) {
  const size_t words = tensor.bytes / sizeof(int32_t);
  if (tensor.type != kTfLiteString || !tensor.data.raw || !words) return -1;
  const int count = HeaderWord(tensor, 0);
  return !count || IsIndex(count, words - 1) ? count : -1;
}

bool HasString(const TfLiteTensor& tensor, int index) {
  const int count = StringCount(tensor);
  if (index < 0 || index >= count) return false;
  const int64_t text = (count + int64_t{2}) * 4;
  const int32_t start = HeaderWord(tensor, index + 1), end = HeaderWord(tensor, index + 2);
  return text <= start && start <= end && static_cast<size_t>(end) <= tensor.bytes;
}

bool CanWriteStrings(const TfLiteTensor& tensor, const char* const* strings, const int* lengths,
                     int count) {
  if (tensor.type != kTfLiteString || !IsArraySize(count)) return false;
  if (count && !(strings && lengths)) return false;
  int64_t bytes = (count + int64_t{2}) * 4;
  for (int index = 0; index < count; ++index) {
    if (lengths[index] < 0 || (lengths[index] && !strings[index])) return false;
    bytes += lengths[index];
  }
  return bytes <= INT32_MAX;  // The last offset.
}

TfLiteStatus CheckStringInputs(tflite::Subgraph& graph) {
  const TfLiteContext& context = *graph.context();
  for (const int index : graph.inputs()) {
    if (IsIndex(index, context.tensors_size) && context.tensors[index].type == kTfLiteString) {
      TF_LITE_ENSURE_STATUS(CheckStringInput(graph, index));
    }
  }
  return kTfLiteOk;
}

TfLiteStatus CheckThreads(TfLiteContext* context, int threads) {
  if (threads <= kMaxThreads) return kTfLiteOk;
  context->ReportError(context, "num_threads should be at most %d.", kMaxThreads);
  return kTfLiteError;
}

}  // namespace litesmith::guards
