// The cache of compiled kernels. Upstream's is named after tensor sizes, and so would give a
// retrained model its old weights; and it hands a damaged file to the driver.
#include <farmhash.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "caches/cache_folder.h"
#include "tensorflow/compiler/mlir/lite/allocation.h"
#include "tensorflow/lite/core/c/common.h"

namespace litesmith {
namespace {

namespace fs = std::filesystem;

uint64_t Hash(std::string_view data) { return util::Fingerprint64(data.data(), data.size()); }

// Named after the whole model, the nodes, their input shapes and the options. Empty for a graph
// that has no constant, through which to reach the model.
fs::path CachePath(const std::string& folder, std::string key, TfLiteContext* context,
                   const TfLiteDelegateParams* nodes) {
  const void* model = nullptr;
  for (size_t at = 0; at < context->tensors_size && !model; ++at) {
    model = context->tensors[at].allocation;
  }
  if (!model) return {};
  const auto* whole = static_cast<const tflite::Allocation*>(model);
  key += std::to_string(Hash({static_cast<const char*>(whole->base()), whole->bytes()}));
  const auto add = [&key](const TfLiteIntArray* numbers) {
    for (int at = 0; numbers && at < numbers->size; ++at)
      key += ' ' + std::to_string(numbers->data[at]);
    key += ';';
  };
  add(nodes->nodes_to_replace);
  // Subgraphs number their nodes alike, but their weights lie in different places.
  for (int at = 0; at < nodes->input_tensors->size; ++at) {
    const TfLiteTensor& tensor = context->tensors[nodes->input_tensors->data[at]];
    add(tensor.dims);
    key += tensor.name ? tensor.name : "";
    if (tensor.allocation)
      key += std::to_string(tensor.data.raw - static_cast<const char*>(whole->base()));
  }
  return fs::path(std::u8string(folder.begin(), folder.end())) / CacheFileName(Hash(key), ".gpu");
}

}  // namespace

std::string WithChecksum(std::string_view data) {
  const uint64_t checksum = Hash(data);
  return std::string(data).append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
}

// Empty if the checksum is wrong.
std::string WithoutChecksum(std::string_view stored) {
  if (stored.size() < sizeof(uint64_t)) return "";
  const std::string_view data = stored.substr(0, stored.size() - sizeof(uint64_t));
  return WithChecksum(data) == stored ? std::string(data) : "";
}

std::string LoadKernels(const std::string& folder, const std::string& key, TfLiteContext* context,
                        const TfLiteDelegateParams* nodes) {
  const fs::path path = CachePath(folder, key, context, nodes);
  if (path.empty()) return "";
  TrimCacheFolder(path.parent_path().native(), path.filename().string());
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) return "";
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);  // Marks it as used.
  std::string stored(file.tellg(), '\0');
  file.seekg(0).read(stored.data(), stored.size());
  return WithoutChecksum(stored);
}

// A cache that cannot be written only makes the next start slower.
void SaveKernels(const std::string& folder, const std::string& key, TfLiteContext* context,
                 const TfLiteDelegateParams* nodes, std::string_view data) {
  const fs::path path = CachePath(folder, key, context, nodes);
  const std::string stored = WithChecksum(data);
  if (path.empty() || !FitsFileSizeLimit(stored.size())) return;
  const fs::path temporary = path.parent_path() / TemporaryFileName();
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  std::ofstream file(temporary, std::ios::binary);
  file << stored;
  file.close();
  if (file) fs::rename(temporary, path, ignored);
  fs::remove(temporary, ignored);
}

}  // namespace litesmith
