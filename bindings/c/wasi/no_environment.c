// With this defined, the library does not import its host's environment, or `exit`.
#include <stdlib.h>

char* getenv(const char* name) {
  (void)name;
  return NULL;
}
