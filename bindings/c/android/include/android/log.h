#pragma once
#include <features.h>
#include <stdarg.h>

typedef enum android_LogPriority {
  ANDROID_LOG_UNKNOWN,
  ANDROID_LOG_DEFAULT,
  ANDROID_LOG_VERBOSE,
  ANDROID_LOG_DEBUG,
  ANDROID_LOG_INFO,
  ANDROID_LOG_WARN,
  ANDROID_LOG_ERROR,
  ANDROID_LOG_FATAL,
  ANDROID_LOG_SILENT,
} android_LogPriority;

__BIONIC_C int __android_log_print(int priority, const char* tag, const char* format, ...);
__BIONIC_C int __android_log_vprint(int priority, const char* tag, const char* format, va_list);
__BIONIC_C int __android_log_write(int priority, const char* tag, const char* text);
