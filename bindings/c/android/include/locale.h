#pragma once
#include_next <locale.h>

#define LC_ALL_MASK 0x1fbf  // newlocale refuses any other bit.
