#pragma once
#include_next <stdlib.h>

#define __NEED_locale_t
#include <bits/alltypes.h>

__BIONIC_C long long strtoll_l(const char*, char**, int, locale_t);
__BIONIC_C unsigned long long strtoull_l(const char*, char**, int, locale_t);
__BIONIC_C long double strtold_l(const char*, char**, locale_t);

// These two are symbols only from API 26. In bionic, every locale writes numbers alike.
static __inline__ float strtof_l(const char* text, char** end, locale_t locale) {
  return strtof(text, end);
}

static __inline__ double strtod_l(const char* text, char** end, locale_t locale) {
  return strtod(text, end);
}
