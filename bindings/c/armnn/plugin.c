// libarmnnDelegate.so: the entry points of an external delegate. The code is in libarmnn.so.
#include <stddef.h>

#define EXPORT __attribute__((visibility("default")))

void* ArmnnSmithCreateDelegate(char** keys, char** values, size_t count,
                               void (*report)(const char*));
void ArmnnSmithDestroyDelegate(void* delegate);

EXPORT void* tflite_plugin_create_delegate(char** keys, char** values, size_t count,
                                           void (*report)(const char*)) {
  return ArmnnSmithCreateDelegate(keys, values, count, report);
}

EXPORT void tflite_plugin_destroy_delegate(void* delegate) { ArmnnSmithDestroyDelegate(delegate); }
