// Arguments that are wrong in what they point to. Takes the name of a case, and a model.
#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "litesmith/session.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/c/c_api_opaque.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

static char errors[kTfLiteSmithErrorBytes];
static const char* path;
static TfLiteModel* model;
static TfLiteInterpreterOptions* options;

static int Reported(const char* words) {
  const int found = strstr(errors, words) != NULL;
  errors[0] = 0;
  return found;
}

static TfLiteInterpreter* Allocated(void) {
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);
  assert(TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteOk);
  return interpreter;
}

// The model gathers the second of two strings.
static void Strings(void) {
  TfLiteInterpreter* interpreter = Allocated();
  TfLiteSignatureRunner* runner = TfLiteInterpreterGetSignatureRunner(interpreter, NULL);
  TfLiteSmithSession* session = TfLiteSmithCreate(path, NULL, 0, 1, 0);
  assert(TfLiteSmithAllocate(session, NULL) == kTfLiteOk);
  TfLiteTensor* inputs[] = {TfLiteInterpreterGetInputTensor(interpreter, 0),
                            TfLiteSmithTensor(session, 0, 0)};
  const char* text;
  int length;

  // A size in bytes, and then the count, three offsets and the text.
  const int32_t cases[][6] = {
      {0},  // It is never set.
      {3, 2},
      {8, 2, 16},
      {20, 0, 16, 18, 20},
      {20, 1, 12, 20},
      {20, 3, 20, 20, 20, 20},
      {20, -1, 16, 18, 20},
      {20, INT_MAX, 16, 18, 20},
      {20, 2, 16, 18, 21},
      {20, 2, 16, 18, INT_MAX},
      {20, 2, 16, 20, 18},
      {20, 2, 16, INT_MIN, 20},
      {20, 2, 0, 18, 20},
  };
  for (size_t at = 0; at < sizeof cases / sizeof *cases; ++at) {
    for (int each = 0; each < 2 && cases[at][0]; ++each) {
      assert(TfLiteTensorRealloc(cases[at][0], inputs[each]) == kTfLiteOk);
      assert(TfLiteTensorCopyFromBuffer(inputs[each], &cases[at][1], cases[at][0]) == kTfLiteOk);
    }
    assert(TfLiteInterpreterInvoke(interpreter) == kTfLiteError &&
           Reported("Input 0 has not been set"));
    assert(TfLiteSignatureRunnerInvoke(runner) == kTfLiteError && Reported("malformed"));
    assert(TfLiteSmithInvoke(session, 0) & kTfLiteSmithFailed);
    for (int index = 0; index < 4; ++index) {
      if (TfLiteOpaqueTensorGetString((void*)inputs[0], index, &text, &length) != kTfLiteOk)
        continue;
      assert(length >= 0 && text > inputs[0]->data.raw &&
             text + length <= inputs[0]->data.raw + 20);
    }
  }

  assert(TfLiteOpaqueTensorWriteStrings((void*)inputs[0], (const char*[]){NULL}, 1, (int[]){1}) ==
         kTfLiteError);
  assert(TfLiteOpaqueTensorWriteStrings((void*)inputs[0], (const char*[]){"", "bc"}, 2,
                                        (int[]){0, 2}) == kTfLiteOk);
  assert(TfLiteInterpreterInvoke(interpreter) == kTfLiteOk);
  const TfLiteTensor* output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  assert(TfLiteOpaqueTensorGetString((void*)output, 0, &text, &length) == kTfLiteOk);
  assert(length == 2 && !memcmp(text, "bc", 2));
}

// The model gathers none of no strings.
static void NoStrings(void) { assert(TfLiteInterpreterInvoke(Allocated()) == kTfLiteOk); }

// The other cases take the example model.
static void Shapes(void) {
  TfLiteInterpreter* interpreter = Allocated();
  const int usual[] = {1, 8, 8, 1};
  assert(TfLiteInterpreterResizeInputTensor(interpreter, 1, usual, 4) == kTfLiteError &&
         Reported("no input 1"));
  assert(TfLiteInterpreterResizeInputTensor(interpreter, 0, (int[]){-1, -8}, 2) == kTfLiteError &&
         Reported("negative"));
  assert(TfLiteInterpreterInvoke(interpreter) == kTfLiteOk);

  // A rank, and then the sizes. None of the large ones fits any address space.
  const int shapes[][9] = {
      {4, INT_MAX, INT_MAX, INT_MAX, 1},
      {4, 1, INT_MAX, INT_MAX, 1},
      {4, INT_MAX, 1 << 20, 8, 1},
      {8, 1, 1, 1, 1, 1, 8, 8, 1},
      {0},
  };
  for (size_t at = 0; at < sizeof shapes / sizeof *shapes; ++at) {
    assert(TfLiteInterpreterResizeInputTensor(interpreter, 0, &shapes[at][1], shapes[at][0]) ||
           TfLiteInterpreterAllocateTensors(interpreter));
    assert(TfLiteInterpreterInvoke(interpreter) == kTfLiteError);
    assert(TfLiteInterpreterResizeInputTensor(interpreter, 0, usual, 4) == kTfLiteOk);
    assert(!TfLiteInterpreterAllocateTensors(interpreter) && !TfLiteInterpreterInvoke(interpreter));
  }
}

static void Copies(void) {
  static char bytes[1 << 16];
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);
  TfLiteTensor* tensor = TfLiteInterpreterGetInputTensor(interpreter, 0);  // It has no memory yet.
  assert(TfLiteTensorCopyFromBuffer(tensor, bytes, tensor->bytes) == kTfLiteError);
  assert(TfLiteTensorCopyToBuffer(tensor, bytes, tensor->bytes) == kTfLiteError);
  for (int index = 0; tensor->allocation_type != kTfLiteMmapRo; ++index) {
    tensor = TfLiteInterpreterGetTensor(interpreter, index);
  }
  assert(TfLiteTensorCopyToBuffer(tensor, bytes, tensor->bytes) == kTfLiteOk);
  assert(TfLiteTensorCopyFromBuffer(tensor, bytes, tensor->bytes) == kTfLiteError);
}

static void Threads(void) {
  TfLiteXNNPackDelegateOptions xnnpack = TfLiteXNNPackDelegateOptionsDefault();
  xnnpack.num_threads = INT_MAX;
  TfLiteInterpreterOptionsSetNumThreads(options, INT_MAX);
  TfLiteInterpreterCreate(model, options);
  assert(Reported("at most 1024") && !TfLiteXNNPackDelegateCreate(&xnnpack));
  assert(TfLiteInterpreterInvoke(Allocated()) == kTfLiteOk);
}

static void Reporter(void) {
  assert(!TfLiteModelCreateWithErrorReporter("not a model", 11, NULL, NULL));
  assert(!TfLiteModelCreateFromFileWithErrorReporter("absent", NULL, NULL));
  assert(TfLiteModelCreateFromFileWithErrorReporter(path, NULL, NULL));
}

static TfLiteStatus Refuse(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  TfLiteOpaqueContextReportError(context, "The user's own");
  return kTfLiteError;
}

static void NamelessOperator(void) {
  for (int version = 1; version <= 3; ++version) {
    TfLiteOperator* softmax = TfLiteOperatorCreate(kTfLiteBuiltinSoftmax, NULL, version, NULL);
    TfLiteOperatorSetPrepare(softmax, Refuse);
    TfLiteInterpreterOptionsAddOperator(options, softmax);
  }
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);
  assert(interpreter && TfLiteInterpreterAllocateTensors(interpreter) &&
         Reported("The user's own"));
}

static void SessionOps(void) {
  const TfLiteRegistration none = {0};
  const TfLiteSmithCustomOp ops[] = {
      {NULL, &none, 1, 1}, {"A", NULL, 1, 1}, {"A", &none, 2, 1}, {"A", &none, 1, INT_MAX}};
  for (size_t at = 0; at < sizeof ops / sizeof *ops; ++at) {
    TfLiteSmithSession* session = TfLiteSmithCreateFromModel(model, 1, 0, &ops[at], 1);
    assert(!TfLiteSmithSubgraphCount(session) &&
           strstr(TfLiteSmithTakeError(session), "custom op"));
  }
}

int main(int count, char** words) {
  model = TfLiteModelCreateFromFile(path = words[2]);
  options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetErrorReporter(options, TfLiteSmithErrorCollector(), errors);
#define CASE(name) \
  if (!strcmp(words[1], #name)) name(), puts("done")
  CASE(Strings);
  CASE(NoStrings);
  CASE(Shapes);
  CASE(Copies);
  CASE(Threads);
  CASE(Reporter);
  CASE(NamelessOperator);
  CASE(SessionOps);
}
