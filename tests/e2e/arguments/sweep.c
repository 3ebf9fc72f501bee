// Makes each call of calls.inc, which test_sweep.py writes, in a child process of its own.
// It prints a line for each: the child's wait status, and what the call returned.
//
// The calls are made while a delegate is being applied, since some functions work only then.
#include <assert.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "headers.inc"

// The valid arguments.
static const char* path;
static _Alignas(64) char file[1 << 16], scratch[1 << 12];
static size_t file_size;
static TfLiteModel* model;
static TfLiteInterpreterOptions* options;
static TfLiteInterpreter* interpreter;
static TfLiteSignatureRunner* runner;
static TfLiteSmithSession *session, *failed_session;
static TfLiteTensor *input, *text;
static TfLiteOperator* op;
static TfLiteOpaqueTensorBuilder* builder;
static TfLiteOpaqueDelegate* own_delegate;
static TfLiteDelegate* xnnpack;
static TfLiteOpaqueContext* context;
static TfLiteOpaqueNode* node;
static TfLiteRegistration registration;
static va_list no_arguments;
static int is_child;

static TfLiteIntArray* Array(int size, int value) {
  TfLiteIntArray* array = TfLiteIntArrayCreate(size);
  for (int at = 0; at < size; ++at) array->data[at] = value;
  return array;
}

static TfLiteTensor* LooseTensor(void) {
  TfLiteTensor* tensor = calloc(1, sizeof *tensor);
  tensor->allocation_type = kTfLiteDynamic;
  TfLiteTensorRealloc(4, tensor);
  return tensor;
}

static TfLiteStatus Succeed(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  return kTfLiteOk;
}

static TfLiteOperator* Operator(void) {
  TfLiteOperator* made = TfLiteOperatorCreate(kTfLiteBuiltinCustom, "Answer", 1, scratch);
  TfLiteOperatorSetPrepare(made, Succeed);
  TfLiteOperatorSetInvoke(made, Succeed);
  return made;
}

#include "calls.inc"

static TfLiteStatus MakeCalls(TfLiteOpaqueContext* given, TfLiteOpaqueDelegate* self, void* data) {
  TfLiteOperator* unused;
  context = given;
  if (is_child || TfLiteOpaqueContextGetNodeAndRegistration(context, 0, &node, &unused))
    return kTfLiteOk;
  for (int number = 0; number < kCalls; ++number) {
    int status;
    if (!fork()) {
      is_child = 1;
      alarm(20);
      Call(number);
      return kTfLiteOk;  // The child goes on in main.
    }
    wait(&status);
    printf("; %d\n", status);
  }
  exit(0);
}

static void Run(TfLiteInterpreter* any) {
  if (any && TfLiteInterpreterAllocateTensors(any) == kTfLiteOk) TfLiteInterpreterInvoke(any);
  TfLiteInterpreterDelete(any);
}

int main(int count, char** words) {
  setbuf(stdout, NULL);
  // A missing guard must fail the test, and not fill the machine's memory or its disk.
  setrlimit(RLIMIT_AS, &(struct rlimit){1u << 31, 1u << 31});
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  path = words[1];
  file_size = fread(file, 1, sizeof file, fopen(path, "rb"));
  model = TfLiteModelCreateFromFile(path);
  options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsEnableCancellation(options, true);
  interpreter = TfLiteInterpreterCreate(model, options);
  runner = TfLiteInterpreterGetSignatureRunner(interpreter, "main");
  assert(TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteOk);
  input = TfLiteInterpreterGetInputTensor(interpreter, 0);
  text = TfLiteInterpreterGetInputTensor(interpreter, 1);
  TfLiteOpaqueTensorWriteString((TfLiteOpaqueTensor*)text, "a", 1);
  session = TfLiteSmithCreate(path, NULL, 0, 1, 0);
  assert(TfLiteSmithAllocate(session, NULL) == kTfLiteOk);
  failed_session = TfLiteSmithCreate("absent", NULL, 0, 1, 0);
  op = Operator();
  builder = TfLiteOpaqueTensorBuilderCreate();
  TfLiteOpaqueTensorBuilderSetAllocationType(builder, kTfLiteArenaRw);
  xnnpack = TfLiteXNNPackDelegateCreate(NULL);
  own_delegate = TfLiteOpaqueDelegateCreate(&(TfLiteOpaqueDelegateBuilder){scratch, MakeCalls});
  TfLiteInterpreter* delegated = TfLiteInterpreterCreate(model, NULL);
  TfLiteInterpreterModifyGraphWithDelegate(delegated, (TfLiteDelegate*)own_delegate);
  assert(is_child);

  // A bad argument that was only stored would crash later, so the child uses all that it has.
  Run(delegated);
  Run(TfLiteInterpreterCreate(model, options));
  Run(interpreter);
  if (TfLiteSmithAllocate(session, NULL) == kTfLiteOk) TfLiteSmithInvoke(session, 0);
  TfLiteSmithDelete(session);
  _exit(0);
}
