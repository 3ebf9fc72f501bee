// weight_cache MODEL [NAME=VALUE ...]
// Runs each signature of a model on fixed inputs, and prints each output as a line of hexadecimal.
//
//   folder=F   uses our weight cache       file=F     uses upstream's weight_cache_file_path
//   taken=N    another delegate takes the nodes whose bits are set, and gives zeros for them
//   limit=N    limits the size of a file   room=N     the disk is full after so many bytes
//   killed=1   exits before saving         closed=0   exits without closing anything
//   nulls=1    passes null arguments       half=1     asks upstream's options for float16
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "litesmith/weight_cache.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/c/common.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

#define CHECK(test) \
  if (!(test)) exit((fprintf(stderr, "Failed: %s\n", #test), 1))

static char** settings;

static const char* text(const char* name) {
  const size_t length = strlen(name);
  for (char** at = settings; *at; ++at) {
    if (!strncmp(*at, name, length) && (*at)[length] == '=') return *at + length + 1;
  }
  return NULL;
}

static long number(const char* name, long otherwise) {
  return text(name) ? atol(text(name)) : otherwise;
}

static long room = -1;

// Takes the place of the C library's, for the runtime too.
ssize_t write(int file, const void* data, size_t size) {
  if (file > 2 && room >= 0) {
    if (!room) return errno = ENOSPC, -1;
    if (size > (size_t)room) size = room;
    room -= size;
  }
  return syscall(SYS_write, file, data, size);
}

static TfLiteStatus give_zeros(TfLiteContext* context, TfLiteNode* node) {
  for (int at = 0; at < node->outputs->size; ++at) {
    TfLiteTensor* output = &context->tensors[node->outputs->data[at]];
    memset(output->data.raw, 0, output->bytes);
  }
  return kTfLiteOk;
}

static TfLiteStatus take_nodes(TfLiteContext* context, TfLiteDelegate* delegate) {
  TfLiteIntArray* nodes = TfLiteIntArrayCreate(32);
  nodes->size = 0;
  for (int node = 0; node < 32; ++node) {
    if (number("taken", 0) >> node & 1) nodes->data[nodes->size++] = node;
  }
  const TfLiteRegistration kernel = {.invoke = give_zeros, .custom_name = "Other"};
  const TfLiteStatus status =
      context->ReplaceNodeSubsetsWithDelegateKernels(context, kernel, nodes, delegate);
  TfLiteIntArrayFree(nodes);
  return status;
}

static void run(TfLiteInterpreter* interpreter, const char* key) {
  TfLiteSignatureRunner* runner = TfLiteInterpreterGetSignatureRunner(interpreter, key);
  CHECK(TfLiteSignatureRunnerAllocateTensors(runner) == kTfLiteOk);
  for (size_t at = 0; at < TfLiteSignatureRunnerGetInputCount(runner); ++at) {
    const char* name = TfLiteSignatureRunnerGetInputName(runner, at);
    TfLiteTensor* input = TfLiteSignatureRunnerGetInputTensor(runner, name);
    const int is_float = input->type == kTfLiteFloat32;
    for (size_t index = 0; index < input->bytes / (is_float ? 4 : 1); ++index) {
      const int value = index * 37 % 255 - 127;
      if (is_float) input->data.f[index] = value / 64.0f;
      if (!is_float) input->data.int8[index] = value;
    }
  }
  CHECK(TfLiteSignatureRunnerInvoke(runner) == kTfLiteOk);
  for (size_t at = 0; at < TfLiteSignatureRunnerGetOutputCount(runner); ++at) {
    const char* name = TfLiteSignatureRunnerGetOutputName(runner, at);
    const TfLiteTensor* output = TfLiteSignatureRunnerGetOutputTensor(runner, name);
    for (size_t index = 0; index < output->bytes; ++index)
      printf("%02x", output->data.uint8[index]);
    printf("\n");
  }
}

int main(int count, char** arguments) {
  settings = arguments + 2;
  room = number("room", -1);
  if (text("limit")) {
    const struct rlimit limit = {number("limit", 0), number("limit", 0)};
    signal(SIGXFSZ, SIG_DFL);
    CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
  }
  TfLiteModel* model = TfLiteModelCreateFromFile(arguments[1]);
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteDelegate other = {.Prepare = take_nodes, .flags = kTfLiteDelegateFlagsAllowDynamicTensors};
  if (number("taken", 0)) TfLiteInterpreterOptionsAddDelegate(options, &other);

  TfLiteSmithWeightCache* cache = NULL;
  if (number("nulls", 0)) {
    CHECK(!TfLiteSmithWeightCacheDelegate(NULL));
    TfLiteSmithWeightCacheSave(NULL);
    TfLiteSmithWeightCacheClose(NULL);
    TfLiteSmithWeightCacheClose(TfLiteSmithWeightCacheOpen(model, NULL, -1));
    cache = TfLiteSmithWeightCacheOpen(NULL, text("folder"), 1);
  } else if (text("folder")) {
    cache = TfLiteSmithWeightCacheOpen(model, text("folder"), 1);
  }
  TfLiteXNNPackDelegateOptions plain = TfLiteXNNPackDelegateOptionsDefault();
  plain.weight_cache_file_path = text("file");
  if (number("half", 0)) plain.flags |= TFLITE_XNNPACK_DELEGATE_FLAG_FORCE_FP16;
  TfLiteDelegate* xnnpack =
      cache ? TfLiteSmithWeightCacheDelegate(cache) : TfLiteXNNPackDelegateCreate(&plain);
  TfLiteInterpreterOptionsAddDelegate(options, xnnpack);
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);
  CHECK(interpreter);
  if (number("killed", 0)) _exit(0);
  if (cache) TfLiteSmithWeightCacheSave(cache);

  for (int at = 0; at < TfLiteInterpreterGetSignatureCount(interpreter); ++at) {
    run(interpreter, TfLiteInterpreterGetSignatureKey(interpreter, at));
  }
  if (!number("closed", 1)) return 0;
  TfLiteInterpreterDelete(interpreter);
  cache ? TfLiteSmithWeightCacheClose(cache) : TfLiteXNNPackDelegateDelete(xnnpack);
  return 0;
}
