// Runs a model through the runtime's public C API.
//
//   runner MODEL INPUTS OUTPUTS [THREADS [DELEGATE_LIBRARY [KEY VALUE]...]]
//
// INPUTS and OUTPUTS hold calls, in the format that litesmith/verify/tensor_file.py describes.
// Inputs are resized to the shapes that a call gives. A call that fails ends the program, unless it is
// marked as one that may be refused.
// It prints the families of kernels that the CPU can run, how many nodes each delegate took, and the ops
// that stayed on the CPU.
// With LITESMITH_TENSOR set to an index, it gives that tensor of the main graph in place of the outputs.
// With LITESMITH_ROUNDS set, it then repeats the last call and prints how long each took.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef _WIN32
#include <windows.h>
#define OPEN(path) (void*)LoadLibraryA(path)
#define FIND(library, name) (void*)GetProcAddress(library, name)
#define WHY() "The delegate's library does not load."
#else
#include <dlfcn.h>
#define OPEN(path) dlopen(path, RTLD_LAZY)
#define FIND dlsym
#define WHY dlerror
#endif

#if __has_include("litesmith/about.h")  // A library from upstream's own build lacks it.
#include "litesmith/about.h"
#endif
#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/c/c_api_opaque.h"
#include "tensorflow/lite/c/common.h"

enum { kRefused = 1, kBadUsage = 2, kNoDevice = 3, kNoDelegate = 4 };

// In a call's count of tensors: the call may be refused or, among the outputs, it was.
static const uint32_t kRefusal = 0x80000000u;

static void check(int ok, int code, const char* message) {
  if (ok) return;
  fprintf(stderr, "%s\n", message);
  exit(code);
}

static uint32_t read_number(FILE* file) {
  uint32_t number;
  check(fread(&number, sizeof number, 1, file) == 1, kBadUsage, "The inputs are cut off.");
  return number;
}

// The result ends in an extra zero, so that it can serve as a string.
static char* read_bytes(FILE* file, uint32_t* size) {
  *size = read_number(file);
  char* bytes = calloc((size_t)*size + 1, 1);
  check(bytes && fread(bytes, 1, *size, file) == *size, kBadUsage, "The inputs are cut off.");
  return bytes;
}

static void write_number(FILE* file, uint32_t number) { fwrite(&number, sizeof number, 1, file); }

static void write_bytes(FILE* file, const void* bytes, size_t size) {
  write_number(file, (uint32_t)size);
  if (size) fwrite(bytes, 1, size, file);
}

// A signature, or the main graph where `signature` is null.
typedef struct {
  TfLiteInterpreter* interpreter;
  TfLiteSignatureRunner* signature;
} Graph;

typedef struct {
  char* name;
  int* shape;
  char* data;
  uint32_t rank, size;
} Input;

static Input read_input(FILE* file) {
  Input input;
  uint32_t size;
  input.name = read_bytes(file, &size);
  free(read_bytes(file, &size));  // The type is the model's own.
  input.shape = (int*)read_bytes(file, &size);
  input.rank = size / sizeof(int);
  input.data = read_bytes(file, &input.size);
  return input;
}

static TfLiteTensor* tensor_for(Graph graph, const Input* inputs, uint32_t index) {
  TfLiteTensor* tensor =
      graph.signature ? TfLiteSignatureRunnerGetInputTensor(graph.signature, inputs[index].name)
                      : TfLiteInterpreterGetInputTensor(graph.interpreter, (int32_t)index);
  check(tensor != NULL, kBadUsage, "The model has no such input.");
  return tensor;
}

static TfLiteStatus allocate(Graph graph, const Input* inputs, uint32_t count, int* has_resized) {
  for (uint32_t index = 0; index < count; ++index) {
    const Input* input = &inputs[index];
    const int rank = (int)input->rank;
    const TfLiteIntArray* present = tensor_for(graph, inputs, index)->dims;
    // Even a resize to the same shape can make a delegate start again.
    if (TfLiteIntArrayEqualsArray(present, rank, input->shape)) continue;
    *has_resized = 1;
    TF_LITE_ENSURE_STATUS(graph.signature
                              ? TfLiteSignatureRunnerResizeInputTensor(graph.signature, input->name,
                                                                       input->shape, rank)
                              : TfLiteInterpreterResizeInputTensor(
                                    graph.interpreter, (int32_t)index, input->shape, rank));
  }
  return graph.signature ? TfLiteSignatureRunnerAllocateTensors(graph.signature)
                         : TfLiteInterpreterAllocateTensors(graph.interpreter);
}

static void fill(TfLiteTensor* tensor, const Input* input) {
  if (TfLiteTensorType(tensor) == kTfLiteString) {
    // Strings come packed as the runtime keeps them, and the tensor takes their size.
    check(TfLiteTensorRealloc(input->size, tensor) == kTfLiteOk, kRefused, "Out of memory.");
  }
  check(!input->size || TfLiteTensorCopyFromBuffer(tensor, input->data, input->size) == kTfLiteOk,
        kBadUsage, "An input has the wrong size.");
}

static TfLiteStatus invoke(Graph graph) {
  return graph.signature ? TfLiteSignatureRunnerInvoke(graph.signature)
                         : TfLiteInterpreterInvoke(graph.interpreter);
}

static int32_t output_count(Graph graph) {
  return graph.signature ? (int32_t)TfLiteSignatureRunnerGetOutputCount(graph.signature)
                         : TfLiteInterpreterGetOutputTensorCount(graph.interpreter);
}

static const TfLiteTensor* output_at(Graph graph, int32_t index) {
  if (!graph.signature) return TfLiteInterpreterGetOutputTensor(graph.interpreter, index);
  const char* name = TfLiteSignatureRunnerGetOutputName(graph.signature, index);
  return TfLiteSignatureRunnerGetOutputTensor(graph.signature, name);
}

// An output that the runtime never writes must not pass for zeros, or for the last call's.
static void overwrite_outputs(Graph graph) {
  enum { kFiller = 0x3c };  // In every type, this gives an ordinary number.
  for (int32_t index = 0; index < output_count(graph); ++index) {
    const TfLiteTensor* tensor = output_at(graph, index);
    if (tensor->allocation_type == kTfLiteArenaRw && tensor->data.raw) {
      memset(tensor->data.raw, kFiller, tensor->bytes);
    }
  }
}

// Returns why the runtime refused the inputs, or null.
static const char* run(Graph graph, const Input* inputs, uint32_t count) {
  static int has_refused;
  int has_resized = 0;
  if (allocate(graph, inputs, count, &has_resized) != kTfLiteOk) {
    has_refused = 1;
    return "The model's tensors could not be allocated.";
  }
  // What follows a dynamic tensor gets its new memory only in a run, and has its old address until then.
  if (!has_resized && !has_refused) overwrite_outputs(graph);
  for (uint32_t index = 0; index < count; ++index) {
    fill(tensor_for(graph, inputs, index), &inputs[index]);
  }
  if (invoke(graph) == kTfLiteOk) return NULL;
  has_refused = 1;
  return "The model failed while running.";
}

static void write_tensor(FILE* outputs, const char* name, const TfLiteTensor* tensor) {
  const char* type = TfLiteTypeGetName(tensor->type);
  write_bytes(outputs, name, strlen(name));
  write_bytes(outputs, type, strlen(type));
  write_bytes(outputs, tensor->dims->data, (size_t)tensor->dims->size * sizeof(int32_t));
  write_bytes(outputs, tensor->data.raw, tensor->data.raw ? tensor->bytes : 0);
}

static void write_outputs(Graph graph, FILE* outputs) {
  const char* inner = getenv("LITESMITH_TENSOR");
  if (inner) {
    write_number(outputs, 1);
    write_tensor(outputs, inner, TfLiteInterpreterGetTensor(graph.interpreter, atoi(inner)));
    return;
  }
  const int32_t count = output_count(graph);
  write_number(outputs, (uint32_t)count);
  for (int32_t index = 0; index < count; ++index) {
    char position[16];
    snprintf(position, sizeof position, "%d", (int)index);
    const char* name =
        graph.signature ? TfLiteSignatureRunnerGetOutputName(graph.signature, index) : position;
    write_tensor(outputs, name, output_at(graph, index));
  }
}

static double milliseconds(void) {
#ifdef _WIN32
  return 1e3 * clock() / CLOCKS_PER_SEC;  // There it counts real time.
#else
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e3 * now.tv_sec + now.tv_nsec / 1e6;
#endif
}

// A slow model gets fewer rounds. A quick one is run several times in each, to outlast the clock.
static void time_rounds(Graph graph, int rounds) {
  enum { kLeastRounds = 3, kRoundMs = 5, kAllRoundsMs = 10000 };
  const double first = milliseconds();
  for (int round = 0; round < rounds; ++round) {
    const double start = milliseconds();
    if (round >= kLeastRounds && start - first > kAllRoundsMs) break;
    int count = 0;
    double spent;
    do {
      check(invoke(graph) == kTfLiteOk, kRefused, "The model failed while running.");
      ++count;
    } while ((spent = milliseconds() - start) < kRoundMs);
    printf("milliseconds %.6f\n", spent / count);
  }
}

static void run_call(TfLiteInterpreter* interpreter, FILE* inputs, FILE* outputs, int rounds) {
  uint32_t size;
  char* key = read_bytes(inputs, &size);
  Graph graph = {interpreter, size ? TfLiteInterpreterGetSignatureRunner(interpreter, key) : NULL};
  check(!size || graph.signature, kRefused, "The signature could not be prepared.");
  const uint32_t marked_count = read_number(inputs), count = marked_count & ~kRefusal;
  Input* given = calloc((size_t)count + 1, sizeof *given);
  check(given != NULL, kRefused, "Out of memory.");
  for (uint32_t index = 0; index < count; ++index) given[index] = read_input(inputs);

  const char* refusal = run(graph, given, count);
  check(!refusal || marked_count & kRefusal, kRefused, refusal);
  write_bytes(outputs, key, size);
  if (refusal) {
    write_number(outputs, kRefusal);
  } else {
    write_outputs(graph, outputs);
    time_rounds(graph, rounds);
  }

  for (uint32_t index = 0; index < count; ++index) {
    free(given[index].name);
    free(given[index].shape);
    free(given[index].data);
  }
  free(given);
  if (graph.signature) TfLiteSignatureRunnerDelete(graph.signature);
  free(key);
}

static void report(const char* message) { fprintf(stderr, "%s\n", message); }

// `words` are the library's path, and then keys and values.
static TfLiteDelegate* load_delegate(char** words, int count) {
  enum { kMostOptions = 256, kOpenClOnly = 2, kOpenGlOnly = 4 };
  void* library = OPEN(words[0]);
  if (!library) check(0, kNoDelegate, WHY());
  const char *keys[kMostOptions], *values[kMostOptions];
  size_t options = 0;
  int backend = 0;
  for (int at = 2; at < count && options < kMostOptions; at += 2, ++options) {
    keys[options] = words[at - 1];
    values[options] = words[at];
    if (!strcmp(words[at], "opencl")) backend = kOpenClOnly;
    if (!strcmp(words[at], "opengl")) backend = kOpenGlOnly;
  }
  const char* (*device)(int) = FIND(library, "TfLiteSmithGpuDevice");
  if (device) {
    const char* name = device(backend);
    check(name != NULL, kNoDevice, "There is no GPU device.");
    printf("device %s\n", name);
    fflush(stdout);  // A driver may yet crash.
  }
  TfLiteDelegate* (*create)(const char**, const char**, size_t, void (*)(const char*)) =
      FIND(library, "tflite_plugin_create_delegate");
  TfLiteDelegate* delegate = create ? create(keys, values, options, report) : NULL;
  check(delegate != NULL, kNoDelegate, "The delegate could not be created.");
  return delegate;
}

static void print_on_cpu(TfLiteContext* context, int index) {
  TfLiteNode* node;
  TfLiteRegistration* kernel;
  if (context->GetNodeAndRegistration(context, index, &node, &kernel) != kTfLiteOk) return;
  const int is_custom = kernel->builtin_code == kTfLiteBuiltinCustom;
  printf("cpu %d %s\n", (int)kernel->builtin_code, is_custom ? kernel->custom_name : "");
}

// The C API cannot list a graph's nodes, but a delegate is shown them. This one takes none.
static TfLiteStatus print_delegated(TfLiteContext* context, TfLiteDelegate* self) {
  (void)self;
  TfLiteIntArray* plan;
  TF_LITE_ENSURE_STATUS(context->GetExecutionPlan(context, &plan));
  for (int index = 0; index < plan->size; ++index) {
    TfLiteNode* node;
    TfLiteRegistration* kernel;
    TF_LITE_ENSURE_STATUS(
        context->GetNodeAndRegistration(context, plan->data[index], &node, &kernel));
    if (kernel->builtin_code == kTfLiteBuiltinDelegate) {
      const TfLiteDelegateParams* taken = node->builtin_data;
      const char* name = kernel->custom_name ? kernel->custom_name : "unnamed";
      printf("delegated %d %s\n", taken->nodes_to_replace->size, name);
      for (int at = 0; at < taken->nodes_to_replace->size; ++at) {
        if (strstr(name, "XNNPack")) print_on_cpu(context, taken->nodes_to_replace->data[at]);
      }
    } else {
      print_on_cpu(context, plan->data[index]);
    }
  }
  return kTfLiteOk;
}

int main(int argc, char** argv) {
  check(argc >= 4, kBadUsage, "usage: runner MODEL INPUTS OUTPUTS [THREADS]");
  FILE* inputs = fopen(argv[2], "rb");
  FILE* outputs = fopen(argv[3], "wb");
  check(inputs && outputs, kBadUsage, "The inputs or outputs cannot be opened.");
  TfLiteModel* model = TfLiteModelCreateFromFile(argv[1]);
  check(model != NULL, kRefused, "The model could not be read.");
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetNumThreads(options, argc > 4 ? atoi(argv[4]) : 1);
  if (argc > 5) TfLiteInterpreterOptionsAddDelegate(options, load_delegate(argv + 5, argc - 5));
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);
  check(interpreter != NULL, kRefused, "The runtime refused the model.");

#ifdef LITESMITH_ABOUT_H_
  for (int at = 0; TfLiteSmithKernelFamily(at); ++at)
    printf("family %s\n", TfLiteSmithKernelFamily(at));
#endif

  const uint32_t calls = read_number(inputs);
  write_number(outputs, calls);
  const char* rounds = getenv("LITESMITH_ROUNDS");
  for (uint32_t call = 1; call <= calls; ++call) {
    printf("call %u\n", (unsigned)call);
    fflush(stdout);  // After a crash, this says which call it was.
    run_call(interpreter, inputs, outputs, rounds && call == calls ? atoi(rounds) : 0);
  }
  check(fclose(outputs) == 0, kBadUsage, "The outputs could not be written.");

  TfLiteDelegate probe = TfLiteDelegateCreate();
  probe.Prepare = print_delegated;
  probe.flags = kTfLiteDelegateFlagsAllowDynamicTensors;
  check(TfLiteInterpreterModifyGraphWithDelegate(interpreter, &probe) == kTfLiteOk, kRefused,
        "The graph could not be listed.");

  TfLiteInterpreterDelete(interpreter);
  TfLiteInterpreterOptionsDelete(options);
  TfLiteModelDelete(model);
  return 0;
}
