#pragma once
#include_next <dlfcn.h>

#ifdef __LP64__
#define RTLD_NOW 2
#define RTLD_GLOBAL 0x100
#define RTLD_DEFAULT ((void*)0)
#define RTLD_NEXT ((void*)-1)
#else
#define RTLD_NOW 0
#define RTLD_GLOBAL 2
#define RTLD_DEFAULT ((void*)-1)
#define RTLD_NEXT ((void*)-2)
#endif
