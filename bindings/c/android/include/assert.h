// It may be included again, with another NDEBUG.
#include_next <assert.h>

__BIONIC_C _Noreturn void __assert2(const char*, int, const char*, const char*);
#define __musl___assert_fail(text, file, line, function) __assert2(file, line, function, text)
