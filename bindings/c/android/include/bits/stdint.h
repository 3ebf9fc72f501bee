#include_next <bits/stdint.h>

typedef __INTPTR_TYPE__ int_fast16_t, int_fast32_t;
typedef __UINTPTR_TYPE__ uint_fast16_t, uint_fast32_t;
