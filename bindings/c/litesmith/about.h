// What a library can say about itself.
#ifndef LITESMITH_ABOUT_H_
#define LITESMITH_ABOUT_H_

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// The version of the release that it was built for. TfLiteVersion gives TensorFlow's.
const char* TfLiteSmithVersion(void);
// The names of its ops, one by one. Null past the last.
const char* TfLiteSmithOpName(int position);
// The families of XNNPACK's kernels that this CPU can run, such as "avx2", the oldest first. Null past
// the last.
const char* TfLiteSmithKernelFamily(int position);
// JSON with its `version`, and its `ops` as its manifest has them.
const char* TfLiteSmithDescription(void);

// Returns how many reasons there are why this library cannot run a model: 0 if it has all that the
// model needs. `reasons` gets a line for each, as far as its `capacity` goes. It does not look for
// faults of the model itself, which no runtime would take, nor for the external delegates that the
// build was told of.
int TfLiteSmithCheckModel(const void* model, size_t size, char* reasons, size_t capacity);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // LITESMITH_ABOUT_H_
