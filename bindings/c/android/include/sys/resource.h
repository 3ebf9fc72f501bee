#pragma once
#include <features.h>
#include <linux/resource.h>
#include <sys/time.h>

typedef unsigned long rlim_t;

__BIONIC_C int getrlimit(int resource, struct rlimit* limit);
