// Every header of musl's starts here, and so learns that the C library is bionic.
#pragma once
#include_next <features.h>
#include <android/ndk-version.h>

#define __BIONIC__ 1
#define __BIONIC_BY_WIDTH(wide, narrow) (sizeof(long) == 8 ? (wide) : (narrow))
#ifdef __cplusplus
#define __BIONIC_C extern "C"
#else
#define __BIONIC_C extern
#endif

// A checked overload of a function, which clang prefers because it takes the size of a buffer.
#if _FORTIFY_SOURCE > 0 && defined(__OPTIMIZE__)
#define __BIONIC_FORTIFY 1
#define __BIONIC_CHECKED static __inline__ __attribute__((overloadable, no_stack_protector))
#define __BIONIC_INLINED __BIONIC_CHECKED __attribute__((always_inline))
// Kind 0 is the size of the whole object, and kind 1 that of the member which is pointed into.
#define __BIONIC_SIZED(kind) const __attribute__((pass_object_size(kind)))
#endif
