// libc++ exports its operator new and delete. zig cannot hide them on macOS, where they would then
// replace those of the whole process. With these hidden ones defined, libc++'s are not linked.
// Its forms that return null also need an exception to be caught, which no_exceptions.c rules out.
#include <algorithm>
#include <cstdlib>
#include <new>

using std::align_val_t, std::nothrow_t, std::size_t;

namespace {

void* Allocate(size_t size, align_val_t alignment = {}) {
  void* memory;
  const size_t boundary = std::max(static_cast<size_t>(alignment), alignof(std::max_align_t));
  return posix_memalign(&memory, boundary, size ? size : 1) == 0 ? memory : nullptr;
}

void* OrAbort(void* memory) {
  if (!memory) std::abort();  // The runtime is built without exceptions.
  return memory;
}

}  // namespace

#define LITESMITH_DEFINE(new, delete)                                                     \
  void* operator new(size_t size) { return OrAbort(std::malloc(size ? size : 1)); }       \
  void* operator new(size_t size, align_val_t to) { return OrAbort(Allocate(size, to)); } \
  void* operator new(size_t size, const nothrow_t&) noexcept { return Allocate(size); }   \
  void* operator new(size_t size, align_val_t to, const nothrow_t&) noexcept {            \
    return Allocate(size, to);                                                            \
  }                                                                                       \
  void operator delete(void* memory) noexcept { std::free(memory); }                      \
  void operator delete(void* memory, size_t) noexcept { std::free(memory); }              \
  void operator delete(void* memory, align_val_t) noexcept { std::free(memory); }         \
  void operator delete(void* memory, size_t, align_val_t) noexcept { std::free(memory); } \
  void operator delete(void* memory, const nothrow_t&) noexcept { std::free(memory); }    \
  void operator delete(void* memory, align_val_t, const nothrow_t&) noexcept { std::free(memory); }

LITESMITH_DEFINE(new, delete)
LITESMITH_DEFINE(new[], delete[])
