#pragma once
#include_next <errno.h>

__BIONIC_C int* __errno(void) __attribute__((const));
#undef errno
#define errno (*__errno())
