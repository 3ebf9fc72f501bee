#pragma once
#include_next <link.h>

#ifdef __arm__
typedef uintptr_t _Unwind_Ptr;
__BIONIC_C _Unwind_Ptr dl_unwind_find_exidx(_Unwind_Ptr address, int* count);
#endif
