// Abseil includes this, and then uses futexes.
#pragma once
#include <features.h>

typedef struct {
  unsigned __private[__BIONIC_BY_WIDTH(4, 1)];
} sem_t;
