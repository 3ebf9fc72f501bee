#pragma once
#include_next <sched.h>

struct sched_param {
  int sched_priority;
};
