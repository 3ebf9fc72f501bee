// The runtime is built without exceptions, so one that libc++ throws can only end the process. With
// these defined, it ends at once, and the linker leaves out 35 kB of unwinder that could never run.
#include <stdio.h>
#include <stdlib.h>

static _Noreturn void stop(void) {
  fputs("TensorFlow Lite cannot go on: its C++ library has reported an error.\n", stderr);
  abort();
}

// They are weak, since some ABIs link the unwinder all the same.
#define WEAK __attribute__((weak))
#define NEVER_RETURNS(name) \
  WEAK void name(void) { stop(); }

NEVER_RETURNS(__cxa_allocate_exception)
NEVER_RETURNS(__cxa_begin_catch)
NEVER_RETURNS(__cxa_end_catch)
NEVER_RETURNS(__cxa_free_exception)
NEVER_RETURNS(__cxa_get_exception_ptr)
NEVER_RETURNS(__cxa_init_primary_exception)
NEVER_RETURNS(__cxa_rethrow)
NEVER_RETURNS(__cxa_rethrow_primary_exception)
NEVER_RETURNS(__cxa_throw)
NEVER_RETURNS(__gxx_personality_v0)
NEVER_RETURNS(_Unwind_Resume)
NEVER_RETURNS(_ZSt9terminatev)  // std::terminate

// These are also called when nothing has been thrown.
WEAK _Bool __cxa_uncaught_exception(void) { return 0; }
WEAK unsigned __cxa_uncaught_exceptions(void) { return 0; }
WEAK void* __cxa_current_primary_exception(void) { return NULL; }
WEAK void __cxa_increment_exception_refcount(void* exception) { (void)exception; }
WEAK void __cxa_decrement_exception_refcount(void* exception) { (void)exception; }
