// Puts an op's shortcuts in front of upstream's kernel for it.
#include "speed/shortcut.h"

namespace litesmith {
namespace {

// It takes the place of a node's `user_data`.
struct State {
  const Shortcuts& op;
  const TfLiteRegistration& upstream;
  void* upstream_data;
  std::unique_ptr<Memory> memory;
};

// While this lives, a node has upstream's own `user_data` again.
class AsUpstream {
 public:
  explicit AsUpstream(TfLiteNode* node)
      : state(*static_cast<State*>(node->user_data)), node_(node) {
    node->user_data = state.upstream_data;
  }
  ~AsUpstream() { node_->user_data = &state; }

  State& state;

 private:
  TfLiteNode* node_;
};

void Free(TfLiteContext* context, void* data) {
  const std::unique_ptr<State> state(static_cast<State*>(data));
  if (state && state->upstream.free) state->upstream.free(context, state->upstream_data);
}

TfLiteStatus Prepare(TfLiteContext* context, TfLiteNode* node) {
  const AsUpstream own(node);
  own.state.memory.reset();
  return own.state.upstream.prepare ? own.state.upstream.prepare(context, node) : kTfLiteOk;
}

// Upstream sizes a dynamic output as it runs, and has already computed a constant one.
bool IsReady(const Node& node) {
  if (node.node->outputs->size != 1 || !node.Input(0)) return false;
  for (int position = 0; position < node.node->inputs->size; ++position) {
    const TfLiteTensor* input = node.Input(position);
    if (input && (!input->data.data || !input->bytes || input->sparsity)) return false;
  }
  const TfLiteTensor* output = node.Output();
  const bool is_planned =
      output->allocation_type == kTfLiteArenaRw || output->allocation_type == kTfLiteCustom;
  return is_planned && output->bytes && output->data.data;
}

TfLiteStatus Invoke(TfLiteContext* context, TfLiteNode* node) {
  const AsUpstream own(node);
  State& state = own.state;
  const Node running = {context, node, state.op.code, state.upstream.invoke, state.memory};
  if (IsReady(running)) {
    const uint64_t type = uint64_t{1} << running.Input(0)->type;
    for (const Shortcut& choice : state.op.choices) {
      if ((choice.types & type) && choice.compute(running)) return kTfLiteOk;
    }
  }
  return state.upstream.invoke(context, node);
}

const TfLiteFloatArray* Scales(const TfLiteTensor* tensor) {
  if (tensor->quantization.type != kTfLiteAffineQuantization) return nullptr;
  return static_cast<const TfLiteAffineQuantization*>(tensor->quantization.params)->scale;
}

}  // namespace

void* InitNode(const Shortcuts& op, TfLiteContext* context, const char* buffer, size_t length) {
  const TfLiteRegistration& upstream = *op.upstream();
  return new State{
      op, upstream, upstream.init ? upstream.init(context, buffer, length) : nullptr, {}};
}

TfLiteRegistration WithHooks(TfLiteRegistration upstream, decltype(upstream.init) init) {
  upstream.init = init;
  upstream.free = Free;
  upstream.prepare = Prepare;
  upstream.invoke = Invoke;
  return upstream;
}

size_t SizeOfAxes(const TfLiteTensor* tensor, int first, int end) {
  size_t size = 1;
  for (int axis = first; axis < end; ++axis) size *= tensor->dims->data[axis];
  return size;
}

size_t ElementCount(const TfLiteTensor* tensor) {
  return SizeOfAxes(tensor, 0, tensor->dims->size);
}

bool HasScaleByChannel(const TfLiteTensor* tensor) {
  return Scales(tensor) && Scales(tensor)->size > 1;
}

float ScaleOfChannel(const TfLiteTensor* tensor, size_t channel) {
  if (!Scales(tensor)) return tensor->params.scale;
  return Scales(tensor)->data[HasScaleByChannel(tensor) ? channel : 0];
}

}  // namespace litesmith
