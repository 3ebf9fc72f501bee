#pragma once
#include_next <stdio.h>

#define L_tmpnam 4096

// `stdin`, `stdout` and `stderr` are symbols only from API 23. This array is in every version.
__BIONIC_C long __sF[][__BIONIC_BY_WIDTH(19, 21)];
#define stdin ((FILE*)__sF[0])
#define stdout ((FILE*)__sF[1])
#define stderr ((FILE*)__sF[2])

#ifdef __BIONIC_FORTIFY
__BIONIC_C char* __fgets_chk(char*, int, FILE*, size_t);

__BIONIC_INLINED char* fgets(char* __BIONIC_SIZED(1) to, int size, FILE* file) {
  return __fgets_chk(to, size, file, __builtin_object_size(to, 1));
}

__BIONIC_INLINED int vsnprintf(char* __BIONIC_SIZED(1) to, size_t size, const char* format,
                               __builtin_va_list values) {
  return __builtin___vsnprintf_chk(to, size, 0, __builtin_object_size(to, 1), format, values);
}

__BIONIC_INLINED int vsprintf(char* __BIONIC_SIZED(1) to, const char* format,
                              __builtin_va_list values) {
  return __builtin___vsprintf_chk(to, 0, __builtin_object_size(to, 1), format, values);
}

__BIONIC_CHECKED int snprintf(char* __BIONIC_SIZED(1) to, size_t size, const char* format, ...) {
  __builtin_va_list values;
  __builtin_va_start(values, format);
  const int length = vsnprintf(to, size, format, values);
  __builtin_va_end(values);
  return length;
}

__BIONIC_CHECKED int sprintf(char* __BIONIC_SIZED(1) to, const char* format, ...) {
  __builtin_va_list values;
  __builtin_va_start(values, format);
  const int length = vsprintf(to, format, values);
  __builtin_va_end(values);
  return length;
}
#endif
