// What a host of the WebAssembly library needs, so that it never has to know a struct's layout.
#ifndef LITESMITH_WASM_H_
#define LITESMITH_WASM_H_

#include <stddef.h>

#include "litesmith/session.h"

#ifdef __cplusplus
extern "C" {
#endif

// Memory for what the host hands in. Null if there is not enough.
void* TfLiteSmithAllocateBytes(size_t size);
void TfLiteSmithFreeBytes(void* bytes);

// An axis as the model states it, which is -1 if it may be resized.
int TfLiteSmithTensorStatedDim(const TfLiteTensor* tensor, int axis);
// Whether a tensor is in the memory that is planned before a run, and holds no state.
int TfLiteSmithTensorIsPlanned(const TfLiteTensor* tensor);
// How many of the main graph's nodes XNNPACK has taken.
int TfLiteSmithDelegatedNodes(TfLiteSmithSession* session);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // LITESMITH_WASM_H_
