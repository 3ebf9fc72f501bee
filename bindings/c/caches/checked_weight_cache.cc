// XNNPACK's weight cache trusts whatever file it is given. So here the file is named after all that it
// depends on, has a checksum beside it, and is built under a temporary name.
#include <fcntl.h>
#include <utime.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <optional>
#include <string>
#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#endif

#include "caches/cache_folder.h"
#include "caches/checksum.h"
#include "litesmith/weight_cache.h"
#include "src/xnnpack/hardware-config.h"
#include "tensorflow/lite/c/c_api_internal.h"
#include "tensorflow/lite/delegates/xnnpack/weight_cache.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"
#include "tailoring/this_build.h"

namespace {

using litesmith::Checksum;
using tflite::xnnpack::FileDescriptor;

constexpr size_t kChunk = 1 << 18;

uint64_t KeyOf(const tflite::Allocation& model) {
  Checksum sum;
  sum.Add(litesmith::PackingIdentity(), std::strlen(litesmith::PackingIdentity()));
  if (const xnn_hardware_config* cpu = xnn_init_hardware_config()) {
    sum.Add(&cpu->arch_flags, sizeof cpu->arch_flags);
    sum.Add(cpu->uarch, sizeof cpu->uarch);
  }
  for (size_t at = 0; at < model.bytes(); at += kChunk) {
    char* chunk = const_cast<char*>(static_cast<const char*>(model.base())) + at;
    const size_t size = std::min(kChunk, model.bytes() - at);
    sum.Add(chunk, size);
#ifndef _WIN32
    // A mapped file's pages would otherwise count as this process's memory.
    if (model.type() == tflite::Allocation::Type::kMMap) madvise(chunk, size, MADV_DONTNEED);
#endif
  }
  return sum.value();
}

// Zero for a file that cannot be read, or is empty.
uint64_t ChecksumOf(const std::string& path) {
  Checksum sum;
  if (std::FILE* file = std::fopen(path.c_str(), "rb")) {
    std::string chunk(kChunk, 0);
    while (const size_t size = std::fread(chunk.data(), 1, kChunk, file))
      sum.Add(chunk.data(), size);
    std::fclose(file);
  }
  return sum.value();
}

#ifdef _WIN32
// The folder's name is in the code page that `open` takes.
litesmith::NativePath ToNativePath(const std::string& path) {
  std::wstring wide(path.size(), L'\0');
  wide.resize(MultiByteToWideChar(CP_ACP, 0, path.data(), path.size(), wide.data(), wide.size()));
  return wide;
}
#else
const litesmith::NativePath& ToNativePath(const std::string& path) { return path; }
#endif

}  // namespace

struct TfLiteSmithWeightCache {
  std::string folder, name, path, sum_path;
  std::string temporary;  // Empty unless a file is being built.
  bool is_applied = false;
  std::optional<tflite::xnnpack::MMapWeightCacheProvider> provider{std::in_place};
  TfLiteDelegate* delegate;

  std::string InFolder(const std::string& file) const {
    return std::string(folder).append("/").append(file);
  }

  bool Load() {
    uint64_t stored = 0;
    if (!FileDescriptor::Open(sum_path.c_str(), O_RDONLY).Read(&stored, sizeof stored))
      return false;
    if (!stored || stored != ChecksumOf(path) || !provider->Load(path)) return false;
    utime(sum_path.c_str(), nullptr);  // Marks it as used.
    return true;
  }

  bool StartBuild() {
    const std::string fresh = InFolder(litesmith::TemporaryFileName());
    FileDescriptor file = FileDescriptor::Open(fresh.c_str(), O_CREAT | O_EXCL | O_RDWR, 0644);
    if (!file.IsValid()) return false;
    temporary = fresh;
    if (provider->StartBuild(temporary.c_str(), std::move(file))) return true;
    provider.reset();
    Discard();
    return false;
  }

  // The delegate stops the build if a write fails.
  bool IsBuilt() const {
    return is_applied && !temporary.empty() && provider && provider->CanStartBuildStep();
  }

  void Publish() {
    const uint64_t checksum = ChecksumOf(temporary);
#ifdef _WIN32
    // It renames no file over another, or while it is open. So this succeeds as the cache is closed.
    std::remove(path.c_str());
#endif
    if (std::rename(temporary.c_str(), path.c_str()) != 0) return;
    temporary.clear();
    // Without its checksum, the file is only built again.
    (void)FileDescriptor::Open(sum_path.c_str(), O_CREAT | O_WRONLY | O_TRUNC, 0644)
        .Write(&checksum, sizeof checksum);
  }

  void Discard() {
    if (!temporary.empty() && std::remove(temporary.c_str()) == 0) temporary.clear();
  }
};

TfLiteSmithWeightCache* TfLiteSmithWeightCacheOpen(const TfLiteModel* model, const char* folder,
                                                   int threads) {
  auto* cache = new TfLiteSmithWeightCache;
  TfLiteXNNPackDelegateOptions options = TfLiteXNNPackDelegateOptionsDefault();
  options.num_threads = threads;
  const tflite::Allocation* bytes = model && model->impl ? model->impl->allocation() : nullptr;
  // A file is checked against the kernels, which XNNPACK has to have chosen.
  if (bytes && folder && *folder && xnn_initialize(nullptr) == xnn_status_success) {
    cache->folder = folder;
    cache->name = litesmith::CacheFileName(KeyOf(*bytes), ".xnnpack");
    cache->path = cache->InFolder(cache->name);
    cache->sum_path.append(cache->path).append(".sum");
    litesmith::TrimCacheFolder(ToNativePath(cache->folder), cache->name);
    if (cache->Load() || cache->StartBuild()) options.weight_cache_provider = &*cache->provider;
  }
  cache->delegate = TfLiteXNNPackDelegateCreate(&options);
  return cache;
}

TfLiteDelegate* TfLiteSmithWeightCacheDelegate(TfLiteSmithWeightCache* cache) {
  return cache ? cache->delegate : nullptr;
}

void TfLiteSmithWeightCacheSave(TfLiteSmithWeightCache* cache) {
  if (!cache) return;
  cache->is_applied = true;
  if (cache->IsBuilt()) {
    cache->Publish();
  } else {
    cache->Discard();
  }
}

void TfLiteSmithWeightCacheClose(TfLiteSmithWeightCache* cache) {
  if (!cache) return;
  TfLiteXNNPackDelegateDelete(cache->delegate);
  const bool is_built = cache->IsBuilt();
  cache->provider.reset();  // Closes the file.
  if (is_built) cache->Publish();
  cache->Discard();
  delete cache;
}
