#ifdef __gnu_linux__
#define _FILE_OFFSET_BITS 64  // Or a 32-bit glibc could not list a large file.
#endif

#include "caches/cache_folder.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <vector>
#ifndef _WIN32
#include <sys/resource.h>
#endif

#include "caches/checksum.h"

namespace litesmith {
namespace {

constexpr uint64_t kMostBytes = 1 << 30;
constexpr size_t kMostFiles = 256;
// Nobody is still writing a temporary file that has not changed for so long.
constexpr time_t kAbandonedSeconds = 60 * 60;
constexpr char kTemporarySuffix[] = ".partial";

#ifdef _WIN32
using Status = struct _stat64;
constexpr auto OpenFolder = _wopendir;
constexpr auto ReadFolder = _wreaddir;
constexpr auto CloseFolder = _wclosedir;
#else
using Status = struct stat;
constexpr auto OpenFolder = opendir;
constexpr auto ReadFolder = readdir;
constexpr auto CloseFolder = closedir;
#endif

NativePath Join(NativePath folder, const char* name, const char* suffix) {
  for (const char* part : {"/", name, suffix}) {
    while (*part) folder.push_back(*part++);
  }
  return folder;
}

bool IsFile(const NativePath& folder, const char* name, const char* suffix, Status& status) {
#ifdef _WIN32
  return _wstat64(Join(folder, name, suffix).c_str(), &status) == 0 && S_ISREG(status.st_mode);
#else
  return lstat(Join(folder, name, suffix).c_str(), &status) == 0 && S_ISREG(status.st_mode);
#endif
}

void Delete(const NativePath& folder, const char* name, const char* suffix) {
#ifdef _WIN32
  _wunlink(Join(folder, name, suffix).c_str());
#else
  unlink(Join(folder, name, suffix).c_str());
#endif
}

struct File {
  char name[64];
  time_t last_use;
  uint64_t size;
};

// Our files, except `in_use`. A `.sum` goes with its file, and is deleted if that has gone.
std::vector<File> ListOurFiles(const NativePath& folder, const std::string& in_use) {
  std::vector<File> files;
  auto* listing = OpenFolder(folder.c_str());
  if (!listing) return files;
  while (const auto* entry = ReadFolder(listing)) {
    File file = {};
    for (size_t at = 0; entry->d_name[at] && at < sizeof file.name - 1; ++at) {
      const int letter = entry->d_name[at];  // On Windows it has 16 bits.
      file.name[at] = letter < 128 ? letter : '?';
    }
    char* suffix = std::strchr(file.name, '.');
    if (!suffix) continue;
    char* last_suffix = std::strrchr(suffix, '.');
    const bool is_sum = !std::strcmp(last_suffix, ".sum");
    if (is_sum) *last_suffix = '\0';
    const uint64_t key = std::strtoull(file.name, nullptr, 16);
    if (std::strcmp(file.name, CacheFileName(key, suffix).c_str())) continue;
    if (!std::strcmp(file.name, in_use.c_str())) continue;

    Status status;
    if (!IsFile(folder, file.name, "", status)) {
      if (is_sum) Delete(folder, file.name, ".sum");
    } else if (!is_sum) {
      file.size = status.st_size;
      file.last_use = status.st_mtime;
      if (IsFile(folder, file.name, ".sum", status)) file.last_use = status.st_mtime;
      files.push_back(file);
    }
  }
  CloseFolder(listing);
  return files;
}

int NewestFirst(const void* first, const void* second) {
  const time_t a = static_cast<const File*>(first)->last_use;
  const time_t b = static_cast<const File*>(second)->last_use;
  return (a < b) - (a > b);
}

}  // namespace

std::string CacheFileName(uint64_t key, const char* suffix) {
  Checksum sum;
  sum.Add(key);
  sum.Add(suffix, std::strlen(suffix));
  char name[sizeof File::name];
  std::snprintf(name, sizeof name, "%016llx-%016llx%s", static_cast<unsigned long long>(key),
                static_cast<unsigned long long>(sum.value()), suffix);
  return name;
}

std::string TemporaryFileName() {
  Checksum unique;
  unique.Add(getpid());
  unique.Add(reinterpret_cast<uintptr_t>(&unique));  // Each thread has its own stack.
  unique.Add(std::chrono::steady_clock::now().time_since_epoch().count());
  return CacheFileName(unique.value(), kTemporarySuffix);
}

// Another process may have one of these files open. It keeps its data, or, on Windows, the file.
void TrimCacheFolder(const NativePath& folder, const std::string& in_use) {
  std::vector<File> files = ListOurFiles(folder, in_use);
  if (files.empty()) return;
  std::qsort(files.data(), files.size(), sizeof(File), NewestFirst);
  uint64_t bytes = 0;
  size_t count = 0;
  for (const File& file : files) {
    const bool is_abandoned = std::strstr(file.name, kTemporarySuffix) &&
                              std::time(nullptr) - file.last_use > kAbandonedSeconds;
    if (!is_abandoned) {
      bytes += file.size;
      if (++count <= kMostFiles && bytes <= kMostBytes) continue;
    }
    Delete(folder, file.name, "");
    Delete(folder, file.name, ".sum");
  }
}

bool FitsFileSizeLimit([[maybe_unused]] uint64_t size) {
#ifdef _WIN32
  return true;
#else
  rlimit limit;
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ||
         size <= limit.rlim_cur;
#endif
}

}  // namespace litesmith
