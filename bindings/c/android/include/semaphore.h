#pragma once
#include <time.h>

typedef struct {
  unsigned __private[__BIONIC_BY_WIDTH(4, 1)];
} sem_t;

__BIONIC_C int sem_init(sem_t*, int is_shared, unsigned value);
__BIONIC_C int sem_post(sem_t*);
__BIONIC_C int sem_timedwait(sem_t*, const struct timespec* deadline);
__BIONIC_C int sem_wait(sem_t*);
