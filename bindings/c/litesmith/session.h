// What language bindings need and TensorFlow Lite's C API lacks: any subgraph's tensors, signatures
// by tensor index, a choice of delegates, and errors as text. A session is not thread-safe.
//
// Given a null that it needs, an index out of range, or a session that failed, a function does nothing,
// and returns kTfLiteError, kTfLiteSmithFailed, null or zero.
#ifndef LITESMITH_SESSION_H_
#define LITESMITH_SESSION_H_

#include <stdarg.h>
#include <stddef.h>

#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TfLiteSmithSession TfLiteSmithSession;

enum {
  kTfLiteSmithWithoutDefaultDelegates = 1,
  kTfLiteSmithPreserveAllTensors = 2,
  kTfLiteSmithNoDelegateClustering = 4,
  kTfLiteSmithCompressZeroPoints = 8,
};

typedef enum {
  kTfLiteSmithInputs = 0,
  kTfLiteSmithOutputs = 1,
} TfLiteSmithSide;

// An op of the caller's. Its name and its registration are copied.
typedef struct {
  const char* name;
  const TfLiteRegistration* registration;
  int min_version, max_version;
} TfLiteSmithCustomOp;

// What TfLiteSmithInvoke returns.
enum {
  kTfLiteSmithFailed = 1,
  // An input or output of this graph or the main one has another address or shape, or the last
  // call was for another graph.
  kTfLiteSmithMoved = 2,
};

// Loads the file at `path`, or if that is null `data`, which must outlive the session.
// Never returns null. A session that failed has no subgraphs, and can only give its error.
TfLiteSmithSession* TfLiteSmithCreate(const char* path, const void* data, size_t size, int threads,
                                      int flags);
// The same for a model that is already loaded.
TfLiteSmithSession* TfLiteSmithCreateFromModel(const TfLiteModel* model, int threads, int flags,
                                               const TfLiteSmithCustomOp* ops, int op_count);
// The same as TfLiteSmithCreate, with custom ops.
TfLiteSmithSession* TfLiteSmithCreateWithOps(const char* path, const void* data, size_t size,
                                             int threads, int flags, const TfLiteSmithCustomOp* ops,
                                             int op_count);
void TfLiteSmithDelete(TfLiteSmithSession* session);
// What was reported since the last call. It is valid until the next.
const char* TfLiteSmithTakeError(TfLiteSmithSession* session);

// It belongs to the session.
const TfLiteModel* TfLiteSmithModel(TfLiteSmithSession* session);
int TfLiteSmithSubgraphCount(TfLiteSmithSession* session);
int TfLiteSmithTensorCount(TfLiteSmithSession* session, int subgraph);
// Null if there is none at `index`.
TfLiteTensor* TfLiteSmithTensor(TfLiteSmithSession* session, int subgraph, int index);

// The main graph's nodes, delegates' included. Null past the last.
const char* TfLiteSmithNodeName(TfLiteSmithSession* session, int node);
// Returns 0 if there is no such node.
int TfLiteSmithNode(TfLiteSmithSession* session, int index, const TfLiteNode** node,
                    const TfLiteRegistration** registration);
// The nodes that run, in order. Returns how many `*nodes` has.
int TfLiteSmithExecutionPlan(TfLiteSmithSession* session, const int** nodes);
// The tensors of a node, or with -1 of the main graph. Returns how many `*indices` has.
int TfLiteSmithTensorIndices(TfLiteSmithSession* session, int node, TfLiteSmithSide side,
                             const int** indices);

// The same for the inputs or the outputs of any subgraph.
int TfLiteSmithGraphTensors(TfLiteSmithSession* session, int subgraph, TfLiteSmithSide side,
                            const int** indices);

// Both return null past the last.
const char* TfLiteSmithSignature(TfLiteSmithSession* session, int position, int* subgraph);
const char* TfLiteSmithSignatureTensor(TfLiteSmithSession* session, const char* key,
                                       TfLiteSmithSide side, int position, int* tensor);

// These keep one of the main graph's inner tensors, so that it can be read after a run. Call them
// before adding a delegate, and before allocating.
TfLiteStatus TfLiteSmithKeepTensor(TfLiteSmithSession* session, int index);
TfLiteStatus TfLiteSmithInterpreterKeepTensor(TfLiteInterpreter* interpreter, int index);

// A delegate that has been applied keeps the threads that it was made with.
TfLiteStatus TfLiteSmithSetThreads(TfLiteSmithSession* session, int threads);
TfLiteStatus TfLiteSmithAddDelegate(TfLiteSmithSession* session, TfLiteDelegate* delegate);
TfLiteStatus TfLiteSmithResize(TfLiteSmithSession* session, int subgraph, int index,
                               const int* shape, int rank, int strict);
// For a signature, or with null for the main graph.
TfLiteStatus TfLiteSmithAllocate(TfLiteSmithSession* session, const char* key);
TfLiteStatus TfLiteSmithResetVariables(TfLiteSmithSession* session);
int TfLiteSmithInvoke(TfLiteSmithSession* session, int subgraph);
// Runs the main graph as TfLiteInterpreterInvoke does, with denormal numbers flushed to zero.
TfLiteStatus TfLiteSmithInvokeMain(TfLiteSmithSession* session);

// Has a tensor use the caller's memory. `flags` are TfLiteCustomAllocationFlags. Allocate afterwards.
TfLiteStatus TfLiteSmithSetCustomAllocation(TfLiteSmithSession* session, int subgraph, int index,
                                            const TfLiteCustomAllocation* allocation,
                                            int64_t flags);
// Sets `allow_fp32_relax_to_fp16` in each context. Only some delegates read it.
TfLiteStatus TfLiteSmithAllowFloat16(TfLiteSmithSession* session, bool allow);

// For the C API, from languages that cannot take a va_list: an error reporter that adds each message
// to its `user_data`, which is a string with room for kTfLiteSmithErrorBytes.
enum { kTfLiteSmithErrorBytes = 4096 };
typedef void (*TfLiteSmithReporter)(void* user_data, const char* format, va_list arguments);
TfLiteSmithReporter TfLiteSmithErrorCollector(void);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // LITESMITH_SESSION_H_
