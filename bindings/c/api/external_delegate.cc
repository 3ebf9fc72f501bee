// Loads a vendor's delegate from its plug-in.
//
// Upstream's version wraps the plug-in's delegate, and gives an uninitialised wrapper when the plug-in
// does not load. This one gives the plug-in's own delegate, or else null, and logs why.
#include "tensorflow/lite/delegates/external/external_delegate.h"

#include <algorithm>
#include <mutex>
#include <vector>

#include "tensorflow/lite/delegates/external/external_delegate_interface.h"
#include "tensorflow/lite/minimal_logging.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

namespace {

using Create = decltype(&tflite_plugin_create_delegate);
using Destroy = decltype(&tflite_plugin_destroy_delegate);

struct Created {
  TfLiteDelegate* delegate;
  Destroy destroy;
};

[[clang::no_destroy]] std::mutex mutex;
[[clang::no_destroy]] std::vector<Created> created;

void Log(const char* message) { TFLITE_LOG_PROD(tflite::TFLITE_LOG_ERROR, "%s", message); }

// A plug-in is never unloaded, since threads of its own may outlast its delegates.
#ifdef _WIN32
void* Open(const char* path) {
  std::vector<wchar_t> wide(MultiByteToWideChar(CP_UTF8, 0, path, -1, nullptr, 0) + 1);
  MultiByteToWideChar(CP_UTF8, 0, path, -1, wide.data(), wide.size());
  void* library = LoadLibraryW(wide.data());
  if (!library) {
    TFLITE_LOG_PROD(tflite::TFLITE_LOG_ERROR, "%s does not load: error %lu", path, GetLastError());
  }
  return library;
}

void* Find(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}
#else
void* Open(const char* path) {
  void* library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  if (!library) Log(dlerror());
  return library;
}

void* Find(void* library, const char* name) { return dlsym(library, name); }
#endif

}  // namespace

TfLiteStatus TfLiteExternalDelegateOptionsInsert(TfLiteExternalDelegateOptions* options,
                                                 const char* key, const char* value) {
  options->keys[options->count] = key;
  options->values[options->count] = value;
  ++options->count;
  return kTfLiteOk;
}

TfLiteExternalDelegateOptions TfLiteExternalDelegateOptionsDefault(const char* lib_path) {
  TfLiteExternalDelegateOptions options = {};
  options.lib_path = lib_path;
  options.insert = TfLiteExternalDelegateOptionsInsert;
  return options;
}

TfLiteDelegate* TfLiteExternalDelegateCreate(const TfLiteExternalDelegateOptions* options) {
  void* library = Open(options->lib_path);
  if (!library) return nullptr;
  const auto create = reinterpret_cast<Create>(Find(library, "tflite_plugin_create_delegate"));
  const auto destroy = reinterpret_cast<Destroy>(Find(library, "tflite_plugin_destroy_delegate"));
  if (!create || !destroy) {
    TFLITE_LOG_PROD(tflite::TFLITE_LOG_ERROR, "%s is not a delegate's plug-in.", options->lib_path);
    return nullptr;
  }
  TfLiteDelegate* delegate = create(options->keys, options->values, options->count, Log);
  if (!delegate) {
    TFLITE_LOG_PROD(tflite::TFLITE_LOG_ERROR, "%s has made no delegate.", options->lib_path);
    return nullptr;
  }
  const std::lock_guard lock(mutex);
  created.push_back({delegate, destroy});
  return delegate;
}

void TfLiteExternalDelegateDelete(TfLiteDelegate* delegate) {
  std::unique_lock lock(mutex);
  const auto found = std::ranges::find(created, delegate, &Created::delegate);
  if (found == created.end()) return;
  const Destroy destroy = found->destroy;
  created.erase(found);
  lock.unlock();  // One plug-in may have loaded another.
  destroy(delegate);
}
