// Keeps the weights that XNNPACK has packed in a folder. The next start maps them, in place of packing
// them again, and so is quicker and needs less memory.
//
//   TfLiteSmithWeightCache* cache = TfLiteSmithWeightCacheOpen(model, "folder", threads);
//   TfLiteInterpreterOptionsAddDelegate(options, TfLiteSmithWeightCacheDelegate(cache));
//   TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);
//   if (interpreter) TfLiteSmithWeightCacheSave(cache);
//   ...
//   TfLiteInterpreterDelete(interpreter);
//   TfLiteSmithWeightCacheClose(cache);
//
// A file is used only if it was made for the same model, library and CPU, and is undamaged. The folder
// may hold other files. Of the cache's own, the least recently used are deleted beyond 1 GiB.
#ifndef LITESMITH_WEIGHT_CACHE_H_
#define LITESMITH_WEIGHT_CACHE_H_

#include "tensorflow/lite/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TfLiteSmithWeightCache TfLiteSmithWeightCache;

// Never returns null. If the model or the folder is null, or the file cannot be written to its end,
// the delegate works without a cache. The other functions do nothing with a null cache.
TfLiteSmithWeightCache* TfLiteSmithWeightCacheOpen(const TfLiteModel* model, const char* folder,
                                                   int threads);
// XNNPACK, for one interpreter of that model. The cache owns it.
TfLiteDelegate* TfLiteSmithWeightCacheDelegate(TfLiteSmithWeightCache* cache);
// Call it once the delegate has been applied.
void TfLiteSmithWeightCacheSave(TfLiteSmithWeightCache* cache);
void TfLiteSmithWeightCacheClose(TfLiteSmithWeightCache* cache);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // LITESMITH_WEIGHT_CACHE_H_
