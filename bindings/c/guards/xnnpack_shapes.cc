// Works out the shapes in the nodes that XNNPACK has taken, by asking the builtin kernels.
//
// XNNPACK trusts its caller with shapes, and reads and writes outside tensors that do not fit
// together. The builtin kernels check them in `prepare`, which nobody calls for a delegated node.
// So the delegate calls InferShapes first, each time that its inputs may have changed shape.
#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <vector>

#include "tensorflow/lite/array.h"
#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/core/subgraph.h"
#include "tensorflow/lite/schema/schema_generated.h"
#include "xnnpack.h"

namespace litesmith {

using Shape = std::vector<int>;
// By tensor index.
using Shapes = std::unordered_map<int, Shape>;

// In kernel_shapes.cc.
TfLiteStatus CheckAttention(TfLiteContext*, const TfLiteIntArray* query, const TfLiteIntArray* key,
                            const TfLiteIntArray* value, const TfLiteIntArray* mask);

namespace {

// More than any of these kernels asks for. They keep pointers to tensors while they add others.
constexpr int kMostTemporaries = 32;

Shape ShapeOf(const TfLiteTensor& tensor) {
  if (!tensor.dims) return {};
  return Shape(tensor.dims->data, tensor.dims->data + tensor.dims->size);
}

bool IsEmpty(const Shape& shape) { return std::find(shape.begin(), shape.end(), 0) != shape.end(); }

// Axes, paddings and sizes, which decide shapes by their values.
bool HoldsIndices(const TfLiteTensor& tensor) {
  const bool is_constant =
      tensor.allocation_type == kTfLiteMmapRo || tensor.allocation_type == kTfLitePersistentRo;
  return is_constant && (tensor.type == kTfLiteInt32 || tensor.type == kTfLiteInt64);
}

bool HasWindow(const TfLiteRegistration& kernel) {
  const int code = kernel.builtin_code;
  return code == kTfLiteBuiltinConv2d || code == kTfLiteBuiltinDepthwiseConv2d ||
         code == kTfLiteBuiltinAveragePool2d || code == kTfLiteBuiltinMaxPool2d;
}

bool IsReduction(const TfLiteRegistration& kernel) {
  const int code = kernel.builtin_code;
  return code == kTfLiteBuiltinMean || code == kTfLiteBuiltinSum ||
         code == kTfLiteBuiltinReduceMax || code == kTfLiteBuiltinReduceMin;
}

// XNNPACK sets these up for the channels that they have when it takes them.
bool HasFixedChannels(const TfLiteRegistration& kernel) {
  return kernel.builtin_code == kTfLiteBuiltinConv2d ||
         (kernel.custom_name && !std::strcmp(kernel.custom_name, "MaxUnpooling2D"));
}

// A context that holds stand-ins for one node's tensors, so that preparing the node changes nothing
// in the real graph. The stand-ins have no data and no quantization, and are all of one type:
// XNNPACK runs types that the builtin kernels lack, and only a shape may be a reason to refuse.
// On Windows a context has members with the names of some C functions, hence each `::`.
class ShapeCheckContext : private TfLiteContext {
 public:
  ShapeCheckContext(const TfLiteContext& real, const TfLiteNode& node,
                    const TfLiteRegistration& kernel, const Shapes& shapes)
      : TfLiteContext(real), kernel_(kernel), node_(node) {
    stand_ins_.resize(node.inputs->size + node.outputs->size + kMostTemporaries);
    tensors = stand_ins_.data();
    tensors_size = 0;
    ResizeTensor = Resize;
    AddTensors = Add;
    node_.inputs = StandInsFor(real, *node.inputs, shapes);
    node_.outputs = StandInsFor(real, *node.outputs, shapes);
    node_.temporaries = ::TfLiteIntArrayCreate(0);
    node_.user_data = nullptr;
    if (kernel.init && node.custom_initial_data) {
      node_.user_data = kernel.init(this, static_cast<const char*>(node.custom_initial_data),
                                    node.custom_initial_data_size);
    } else if (kernel.init) {
      node_.user_data = kernel.init(this, static_cast<const char*>(node.builtin_data), 0);
    }
  }

  ~ShapeCheckContext() {
    if (kernel_.free && node_.user_data) kernel_.free(this, node_.user_data);
    for (TfLiteTensor& tensor : stand_ins_) ::TfLiteTensorFree(&tensor);
    for (TfLiteIntArray* indices : {node_.inputs, node_.outputs, node_.temporaries}) {
      ::TfLiteIntArrayFree(indices);
    }
  }

  TfLiteStatus Prepare() { return kernel_.prepare(this, &node_); }

  const TfLiteTensor& Output(int position) const { return tensors[node_.outputs->data[position]]; }

 private:
  TfLiteIntArray* StandInsFor(const TfLiteContext& real, const TfLiteIntArray& indices,
                              const Shapes& shapes) {
    TfLiteIntArray* stand_ins = ::TfLiteIntArrayCopy(&indices);
    for (int at = 0; at < indices.size; ++at) {
      const int index = indices.data[at];
      if (index == kTfLiteOptionalTensor) continue;
      const TfLiteTensor& original = real.tensors[index];
      const auto known = shapes.find(index);
      stand_ins->data[at] = tensors_size;
      TfLiteTensor& tensor = tensors[tensors_size++];
      const Shape shape = known == shapes.end() ? ShapeOf(original) : known->second;
      tensor.dims = tflite::BuildTfLiteArray(shape).release();
      // Reductions look at the type as they prepare, and a tailored build may have lost their
      // floats. It always has the type of their axes.
      tensor.type = IsReduction(kernel_) ? kTfLiteInt32 : kTfLiteFloat32;
      tensor.allocation_type = kTfLiteArenaRw;
      if (HoldsIndices(original) && !IsBias(at)) {
        tensor.type = original.type;
        tensor.allocation_type = kTfLiteMmapRo;
        tensor.data = original.data;
        tensor.bytes = original.bytes;
      }
    }
    return stand_ins;
  }

  // A quantized layer's bias is a constant of integers too, and is always its last input.
  bool IsBias(int position) const {
    switch (kernel_.builtin_code) {
      case kTfLiteBuiltinConv2d:
      case kTfLiteBuiltinDepthwiseConv2d:
      case kTfLiteBuiltinFullyConnected: return position == 2;
      case kTfLiteBuiltinTransposeConv: return position == 3;
      default: return false;
    }
  }

  static TfLiteStatus Resize(TfLiteContext* context, TfLiteTensor* tensor, TfLiteIntArray* shape) {
    if (tensor->dims != shape) ::TfLiteIntArrayFree(tensor->dims);
    tensor->dims = shape;
    for (int axis = 0; axis < shape->size; ++axis) {
      TF_LITE_ENSURE_MSG(context, shape->data[axis] >= 0, "The input is too small.");
    }
    return kTfLiteOk;
  }

  static TfLiteStatus Add(TfLiteContext* context, int count, int* first) {
    const ShapeCheckContext& self = *static_cast<ShapeCheckContext*>(context);
    TF_LITE_ENSURE(context, context->tensors_size + count <= self.stand_ins_.size());
    if (first) *first = context->tensors_size;
    context->tensors_size += count;
    return kTfLiteOk;
  }

  const TfLiteRegistration& kernel_;
  TfLiteNode node_;
  std::vector<TfLiteTensor> stand_ins_;
};

// Refuses the shapes that a builtin kernel accepts, and for which XNNPACK would answer wrongly.
TfLiteStatus CheckForXnnpack(TfLiteContext* context, const TfLiteNode& node,
                             const TfLiteRegistration& kernel, const Shapes& original,
                             const Shape& input, const Shape& output) {
  const int index = node.inputs->data[0];
  if (HasWindow(kernel)) {
    TF_LITE_ENSURE_MSG(context, IsEmpty(input) || !IsEmpty(output),
                       "The input is smaller than the window.");
  }
  if (kernel.builtin_code == kTfLiteBuiltinSum && context->tensors[index].type != kTfLiteFloat32) {
    TF_LITE_ENSURE_MSG(context, !IsEmpty(input) || IsEmpty(output), "There is nothing to sum.");
  }
  const auto first = original.find(index);
  if (HasFixedChannels(kernel) && first != original.end() && !first->second.empty()) {
    TF_LITE_ENSURE_MSG(context, input.back() == first->second.back(),
                       "The number of channels cannot change.");
  }
  return kTfLiteOk;
}

// The one composite op that XNNPACK takes is attention.
TfLiteStatus InferComposite(TfLiteContext* context, const TfLiteNode& node, Shapes& shapes) {
  if (node.inputs->size != 4) return kTfLiteOk;
  tflite::IntArrayUniquePtr inputs[4];
  for (int at = 0; at < 4; ++at) {
    inputs[at] = tflite::BuildTfLiteArray(shapes[node.inputs->data[at]]);
  }
  const auto& [query, key, value, mask] = inputs;
  TF_LITE_ENSURE_STATUS(CheckAttention(context, query.get(), key.get(), value.get(), mask.get()));
  shapes[node.outputs->data[0]] = {query->data[0], query->data[1], query->data[2], value->data[3]};
  return kTfLiteOk;
}

// Adds the shapes of a node's outputs, unless they cannot be known before it runs.
TfLiteStatus InferNode(TfLiteContext* context, const TfLiteNode& node,
                       const TfLiteRegistration& kernel, const Shapes& original, Shapes& shapes) {
  for (int at = 0; at < node.inputs->size; ++at) {
    const int index = node.inputs->data[at];
    if (index != kTfLiteOptionalTensor && !shapes.count(index)) return kTfLiteOk;
  }
  switch (kernel.builtin_code) {
    case kTfLiteBuiltinDensify:
    case kTfLiteBuiltinDequantize:
    case kTfLiteBuiltinQuantize:
      shapes[node.outputs->data[0]] = Shape(shapes[node.inputs->data[0]]);
      return kTfLiteOk;
    // XNNPACK gives a variable the shape that the model states for it.
    case kTfLiteBuiltinReadVariable:
    case kTfLiteBuiltinVarHandle:
      shapes[node.outputs->data[0]] = ShapeOf(context->tensors[node.outputs->data[0]]);
      return kTfLiteOk;
    // Preparing these would change the real graph's variables and subgraphs.
    case kTfLiteBuiltinAssignVariable: return kTfLiteOk;
    case kTfLiteBuiltinStablehloComposite: return InferComposite(context, node, shapes);
  }
  if (!kernel.prepare) return kTfLiteOk;

  ShapeCheckContext shape_check(*context, node, kernel, shapes);
  TF_LITE_ENSURE_STATUS(shape_check.Prepare());
  for (int at = 0; at < node.outputs->size; ++at) {
    const TfLiteTensor& output = shape_check.Output(at);
    if (output.allocation_type == kTfLiteDynamic) continue;
    const Shape shape = ShapeOf(output);
    const Shape& input = shapes[node.inputs->data[0]];
    TF_LITE_ENSURE_STATUS(CheckForXnnpack(context, node, kernel, original, input, shape));
    shapes[node.outputs->data[at]] = shape;
  }
  return kTfLiteOk;
}

// All that the other shapes follow from: the shapes of the inputs, and the indices that may change.
std::vector<int> Describe(const TfLiteContext& context, const TfLiteIntArray& inputs) {
  std::vector<int> numbers;
  numbers.reserve(1 + 5 * inputs.size);
  numbers.push_back(inputs.size);
  for (int at = 0; at < inputs.size; ++at) {
    if (inputs.data[at] == kTfLiteOptionalTensor) continue;
    const TfLiteTensor& tensor = context.tensors[inputs.data[at]];
    const int rank = tensor.dims ? tensor.dims->size : 0;
    numbers.push_back(rank);
    for (int axis = 0; axis < rank; ++axis) numbers.push_back(tensor.dims->data[axis]);
    if (HoldsIndices(tensor) && tensor.allocation_type != kTfLiteMmapRo && tensor.data.i32) {
      numbers.insert(numbers.end(), tensor.data.i32, tensor.data.i32 + tensor.bytes / sizeof(int));
    }
  }
  return numbers;
}

}  // namespace

// Fails if a builtin kernel refuses its inputs' shapes, or if XNNPACK cannot hold one. Otherwise
// `shapes` has those of the delegated nodes' tensors, as far as they can be known. `original` has
// their shapes from when XNNPACK took them. The caller keeps `shapes` and `shapes_are_for` between
// calls, since a loop's body is prepared again for every inference.
TfLiteStatus InferShapes(TfLiteContext* context, const TfLiteDelegateParams& delegated,
                         const Shapes& original, std::vector<int>& shapes_are_for, Shapes& shapes) {
  std::vector<int> inputs = Describe(*context, *delegated.input_tensors);
  if (inputs == shapes_are_for) return kTfLiteOk;
  shapes_are_for.clear();
  shapes.clear();
  for (int at = 0; at < delegated.input_tensors->size; ++at) {
    const int index = delegated.input_tensors->data[at];
    if (index != kTfLiteOptionalTensor) shapes[index] = ShapeOf(context->tensors[index]);
  }
  const auto& graph = *static_cast<const tflite::Subgraph*>(context->impl_);
  for (int at = 0; at < delegated.nodes_to_replace->size; ++at) {
    const int number = delegated.nodes_to_replace->data[at];
    const auto& [node, kernel] = *graph.node_and_registration(number);
    if (InferNode(context, node, kernel, original, shapes) != kTfLiteOk) {
      const auto code = static_cast<tflite::BuiltinOperator>(kernel.builtin_code);
      const char* name = kernel.custom_name ? kernel.custom_name : EnumNameBuiltinOperator(code);
      TF_LITE_KERNEL_LOG(context, "Node number %d (%s) failed to prepare.", number, name);
      return kTfLiteError;
    }
  }
  for (const auto& [index, shape] : shapes) {
    if (shape.size() > XNN_MAX_TENSOR_DIMS) {
      TF_LITE_KERNEL_LOG(context, "Tensor %d has %d axes, and XNNPACK takes at most %d.", index,
                         static_cast<int>(shape.size()), XNN_MAX_TENSOR_DIMS);
      return kTfLiteError;
    }
  }
  shapes_are_for = std::move(inputs);
  return kTfLiteOk;
}

// Whether there are some tensors, and each is known to have no elements.
bool AreAllEmpty(const std::vector<int>& tensors, const Shapes& shapes) {
  for (const int index : tensors) {
    const auto found = shapes.find(index);
    if (found == shapes.end() || !IsEmpty(found->second)) return false;
  }
  return !tensors.empty();
}

TfLiteStatus ResizeTensors(TfLiteContext* context, const std::vector<int>& tensors,
                           Shapes& shapes) {
  for (const int index : tensors) {
    TfLiteIntArray* shape = tflite::BuildTfLiteArray(shapes[index]).release();
    TF_LITE_ENSURE_STATUS(context->ResizeTensor(context, &context->tensors[index], shape));
  }
  return kTfLiteOk;
}

}  // namespace litesmith
