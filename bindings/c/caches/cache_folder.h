// What the weight cache and the GPU's kernel cache have in common: the names of their files, and the
// bounds on their folders.
#pragma once

#include <cstdint>
#include <string>

namespace litesmith {

// A path as the system takes it.
#ifdef _WIN32
using NativePath = std::wstring;
#else
using NativePath = std::string;
#endif

// The key, a checksum of the key and the suffix, and then the suffix. The folder may hold the user's
// files too, and that checksum shows which are ours, even where a killed run left one empty.
std::string CacheFileName(uint64_t key, const char* suffix);

// A new name, for a file that is renamed once it is complete.
std::string TemporaryFileName();

// Deletes temporary files that were abandoned, and then our least recently used files until the rest
// are within bounds. The file named `in_use` is neither counted nor deleted.
//
// A file was last used when it, or the `<name>.sum` beside it, was last modified.
void TrimCacheFolder(const NativePath& folder, const std::string& in_use);

// Whether this process may make a file so large. Trying it raises SIGXFSZ, which ends the app.
bool FitsFileSizeLimit(uint64_t size);

}  // namespace litesmith
