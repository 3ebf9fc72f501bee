// What the NDK's start files give a library or, with PROGRAM defined, a program.
#define HIDDEN __attribute__((visibility("hidden")))

// The loader and the stores' tools know an Android binary, and its API level, by this note.
__attribute__((used, section(".note.android.ident"), aligned(4))) static const struct {
  int name_size, content_size, type;
  char name[8];
  int api_level;
} kIdentity = {8, 4, 1, "Android", API_LEVEL};

HIDDEN void* __dso_handle = &__dso_handle;

int __cxa_atexit(void (*function)(void*), void* argument, void* library);

static void call(void* function) { ((void (*)(void))function)(); }

HIDDEN int atexit(void (*function)(void)) {
  return __cxa_atexit(call, (void*)function, &__dso_handle);
}

#ifndef PROGRAM
void __cxa_finalize(void* library);

__attribute__((destructor)) static void on_unload(void) { __cxa_finalize(&__dso_handle); }
#else
int main(int count, char** words);
_Noreturn void __libc_init(void* arguments, void*, int (*main)(int, char**), const void* arrays);

__attribute__((used)) HIDDEN void start(void* arguments) {
  static const void* const kNoArrays[8];  // The loader runs constructors. We have no destructors.
  __libc_init(arguments, 0, main, kNoArrays);
}

// The kernel leaves the arguments on the stack. A null frame pointer ends every backtrace.
__asm__(".text; .globl _start; .type _start, %function; _start:"
#if defined(__aarch64__)
        "mov x0, sp; mov x29, xzr; mov x30, xzr; b start"
#elif defined(__arm__)
        "mov r0, sp; mov fp, #0; mov lr, #0; b start"
#elif defined(__x86_64__)
        "mov %rsp, %rdi; xor %ebp, %ebp; and $-16, %rsp; call start"
#else
        "mov %esp, %eax; xor %ebp, %ebp; and $-16, %esp; sub $12, %esp; push %eax; call start"
#endif
);
#endif
