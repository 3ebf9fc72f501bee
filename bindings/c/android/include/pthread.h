#pragma once
#include_next <pthread.h>

__BIONIC_C int pthread_getschedparam(pthread_t, int* policy, struct sched_param*);
