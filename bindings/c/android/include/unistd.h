#pragma once
#include_next <unistd.h>

#define _PC_PATH_MAX 5
#define _SC_PAGESIZE 0x27
#define _SC_PAGE_SIZE 0x28
#define _SC_NPROCESSORS_CONF 0x60
#define _SC_NPROCESSORS_ONLN 0x61

#ifdef __BIONIC_FORTIFY
__BIONIC_C ssize_t __read_chk(int, void*, size_t, size_t);

__BIONIC_INLINED ssize_t read(int file, void* __BIONIC_SIZED(0) to, size_t size) {
  return __read_chk(file, to, size, __builtin_object_size(to, 0));
}
#endif
