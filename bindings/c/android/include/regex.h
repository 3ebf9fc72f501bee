#pragma once
#include <sys/types.h>

#define REG_EXTENDED 1
#define REG_NOMATCH 1

typedef struct {
  int __magic;
  size_t re_nsub;
  const void* __private[2];
} regex_t;

typedef struct {
  ssize_t rm_so, rm_eo;
} regmatch_t;

__BIONIC_C int regcomp(regex_t*, const char* pattern, int flags);
__BIONIC_C int regexec(const regex_t*, const char* text, size_t count, regmatch_t*, int flags);
__BIONIC_C void regfree(regex_t*);
