#pragma once
#include_next <poll.h>

typedef unsigned nfds_t;

__BIONIC_C int poll(struct pollfd* files, nfds_t count, int milliseconds);
