#pragma once
#include_next <string.h>

#ifdef __BIONIC_FORTIFY
__BIONIC_INLINED void* memcpy(void* __BIONIC_SIZED(0) to, const void* from, size_t size) {
  return __builtin___memcpy_chk(to, from, size, __builtin_object_size(to, 0));
}

__BIONIC_INLINED void* memmove(void* __BIONIC_SIZED(0) to, const void* from, size_t size) {
  return __builtin___memmove_chk(to, from, size, __builtin_object_size(to, 0));
}

__BIONIC_INLINED void* memset(void* __BIONIC_SIZED(0) to, int value, size_t size) {
  return __builtin___memset_chk(to, value, size, __builtin_object_size(to, 0));
}

__BIONIC_INLINED char* strcpy(char* __BIONIC_SIZED(1) to, const char* from) {
  return __builtin___strcpy_chk(to, from, __builtin_object_size(to, 1));
}

__BIONIC_INLINED char* stpcpy(char* __BIONIC_SIZED(1) to, const char* from) {
  return __builtin___stpcpy_chk(to, from, __builtin_object_size(to, 1));
}

__BIONIC_INLINED char* strcat(char* __BIONIC_SIZED(1) to, const char* from) {
  return __builtin___strcat_chk(to, from, __builtin_object_size(to, 1));
}

__BIONIC_INLINED char* strncpy(char* __BIONIC_SIZED(1) to, const char* from, size_t size) {
  return __builtin___strncpy_chk(to, from, size, __builtin_object_size(to, 1));
}

__BIONIC_INLINED char* strncat(char* __BIONIC_SIZED(1) to, const char* from, size_t size) {
  return __builtin___strncat_chk(to, from, size, __builtin_object_size(to, 1));
}
#endif
