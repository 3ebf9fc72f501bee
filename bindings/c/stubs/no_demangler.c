// libc++abi demangles a type's name in one message before it aborts, at a cost of 100 kB.
// With this defined the linker leaves its demangler out, and the message has the mangled name.
#include <stddef.h>

char* __cxa_demangle(const char* name, char* buffer, size_t* length, int* status) {
  (void)name, (void)buffer, (void)length;
  if (status) *status = -2;  // "Not a valid name".
  return NULL;
}
