// bionic's types. musl leaves a type alone once `__DEFINED_<name>` says that it is there.
#ifndef __BIONIC_TYPES
#define __BIONIC_TYPES
#include <features.h>

// clang-format off
typedef struct { int __private[__BIONIC_BY_WIDTH(10, 1)]; } pthread_mutex_t;
typedef struct { int __private[__BIONIC_BY_WIDTH(12, 1)]; } pthread_cond_t;
typedef struct { int __private[__BIONIC_BY_WIDTH(14, 10)]; } pthread_rwlock_t;
typedef struct { long __private[__BIONIC_BY_WIDTH(7, 6)]; } pthread_attr_t;
typedef struct { unsigned char __private[sizeof(long)]; } mbstate_t;
typedef struct { unsigned long __private; } sigset_t;
// clang-format on
typedef long pthread_t, pthread_mutexattr_t, pthread_condattr_t, pthread_rwlockattr_t;
typedef int pthread_key_t;
typedef long time_t, suseconds_t, off_t, wctype_t;
typedef __INT64_TYPE__ off64_t;
typedef unsigned long dev_t, ino_t, blksize_t, blkcnt_t, fsblkcnt_t, fsfilcnt_t;
typedef unsigned nlink_t;
#ifdef __LP64__
typedef unsigned mode_t, socklen_t;
#else
typedef unsigned short mode_t;
typedef int socklen_t;
#endif

#define __DEFINED_pthread_mutex_t
#define __DEFINED_pthread_cond_t
#define __DEFINED_pthread_rwlock_t
#define __DEFINED_pthread_attr_t
#define __DEFINED_pthread_t
#define __DEFINED_pthread_mutexattr_t
#define __DEFINED_pthread_condattr_t
#define __DEFINED_pthread_rwlockattr_t
#define __DEFINED_pthread_key_t
#define __DEFINED_mbstate_t
#define __DEFINED_sigset_t
#define __DEFINED_time_t
#define __DEFINED_suseconds_t
#define __DEFINED_off_t
#define __DEFINED_mode_t
#define __DEFINED_socklen_t
#define __DEFINED_dev_t
#define __DEFINED_ino_t
#define __DEFINED_nlink_t
#define __DEFINED_blksize_t
#define __DEFINED_blkcnt_t
#define __DEFINED_fsblkcnt_t
#define __DEFINED_fsfilcnt_t
#define __DEFINED_wctype_t
#endif

#include_next <bits/alltypes.h>
#undef _REDIR_TIME64  // Or 32-bit code would call musl's `__clock_gettime64` and its like.
