// The key under which the weight cache keeps a node's packed weights.
//
// XNNPACK's own key is little more than the addresses of the weights and the bias. But packing also
// folds in scales and zero points, and lays weights out by shape, stride and group. So this key
// describes the whole node, and leaves out only the shapes of tensors that are computed: signatures
// that differ in nothing else can share an entry.
#include "caches/checksum.h"
#include "include/xnnpack.h"
#include "src/xnnpack/datatype.h"
#include "src/xnnpack/operator.h"
#include "src/xnnpack/subgraph.h"

namespace litesmith {
namespace {

// XNNPACK's key, and the node that it is for.
struct NodeKey : xnn_weights_cache_look_up_key {
  const xnn_node* node;
  const xnn_runtime_value* values;
};

// Stands in for the cache while one node is created, and tells it which node is asking.
struct NodeCache {
  xnn_weights_cache_t real;
  const xnn_node* node;
  const xnn_runtime_value* values;

  static size_t LookUp(void* context, const xnn_weights_cache_look_up_key* key) {
    const auto& self = *static_cast<NodeCache*>(context);
    const NodeKey whole = {*key, self.node, self.values};
    return self.real->look_up(self.real->context, &whole);
  }

  static void* Reserve(void* context, size_t size) {
    const auto& self = *static_cast<NodeCache*>(context);
    return self.real->reserve_space(self.real->context, size);
  }

  static size_t Insert(void* context, const xnn_weights_cache_look_up_key* key, void* packed,
                       size_t size) {
    const auto& self = *static_cast<NodeCache*>(context);
    const NodeKey whole = {*key, self.node, self.values};
    return self.real->look_up_or_insert(self.real->context, &whole, packed, size);
  }
};

struct Description {
  // Gives the number of the model's buffer at an address, or zero.
  uint64_t (*buffer_at)(void* context, const void* address);
  void* context;
  Checksum sum;

  // A buffer of the model is known by its number, so that a warm start need not read it. Anything
  // else was unpacked or converted on the way here, and is known by its bytes.
  void AddData(const void* data, size_t size) {
    const uint64_t buffer = buffer_at(context, data);
    sum.Add(buffer);
    if (!buffer) sum.Add(data, size);
  }

  void AddQuantization(const xnn_runtime_value& value, size_t elements) {
    const xnn_value_quantization& quantization = value.quantization;
    sum.Add(quantization.zero_point);
    if (xnn_datatype_is_channelwise_quantized(value.datatype)) {
      const size_t size = value.shape.dim[quantization.channel_dimension] * sizeof(float);
      sum.Add(quantization.channel_dimension);
      sum.Add(quantization.channelwise_scale, size);
      if (quantization.channelwise_zero_point) sum.Add(quantization.channelwise_zero_point, size);
    } else if (value.datatype == xnn_datatype_qbint4) {
      sum.Add(quantization.block_size);
      sum.Add(quantization.scale_type);
      AddData(quantization.blockwise_scale.fp16_scale,
              elements / quantization.block_size * sizeof(uint16_t));
    } else if (value.datatype != xnn_datatype_qdint8 && value.datatype != xnn_datatype_qduint8 &&
               value.datatype != xnn_datatype_qpint8) {  // These get a new scale in each inference.
      sum.Add(&quantization.scale, sizeof quantization.scale);
    }
  }

  void AddValues(const xnn_runtime_value* values, const uint32_t* ids, uint32_t count) {
    sum.Add(count);
    for (; count; ++ids, --count) {
      if (*ids == XNN_INVALID_VALUE_ID) continue;
      const xnn_runtime_value& value = values[*ids];
      const size_t elements = xnn_shape_multiply_all_dims(&value.shape);
      sum.Add(value.datatype);
      sum.Add(value.flags & XNN_VALUE_FLAG_LAYOUT_NCHW);
      AddQuantization(value, elements);
      if (!value.data) continue;
      sum.Add(value.shape.dim, value.shape.num_dims * sizeof(size_t));
      if (value.fp32_data) {  // The original of a constant that was converted to float16.
        AddData(value.fp32_data, elements * sizeof(float));
      } else {
        AddData(value.data, xnn_runtime_tensor_get_size(&value));
      }
    }
  }
};

}  // namespace

// Called by the weight cache. Every key that reaches it has come through a NodeCache.
uint64_t PackingKey(const xnn_weights_cache_look_up_key& key,
                    uint64_t (*buffer_at)(void*, const void*), void* context) {
  const auto& whole = static_cast<const NodeKey&>(key);
  const xnn_node& node = *whole.node;
  Description description = {buffer_at, context, {}};
  Checksum& sum = description.sum;
  sum.Add(key.seed);  // These two say which kernel the weights are packed for.
  sum.Add(key.fingerprint_id);
  sum.Add(node.type);
  sum.Add(node.packed_input_datatype);
  sum.Add(node.flags & ~XNN_FLAG_DONT_SPIN_WORKERS);  // That only marks the last node.
  sum.Add(&node.params, sizeof node.params);  // A node starts as zeros, so its padding is too.
  description.AddValues(whole.values, node.inputs, node.num_inputs);
  description.AddValues(whole.values, node.outputs, node.num_outputs);
  return sum.value();
}

}  // namespace litesmith

// Called by XNNPACK in place of `node->create`.
extern "C" xnn_status litesmith_create_node(const xnn_node* node, const xnn_runtime_value* values,
                                            size_t value_count, xnn_operator_data* created,
                                            xnn_weights_cache_t cache) {
  using litesmith::NodeCache;
  NodeCache context = {cache, node, values};
  xnn_weights_cache_provider stand_in = {
      &context, NodeCache::LookUp, NodeCache::Reserve, NodeCache::Insert, {}, {}, {}, {}};
  const xnn_status status =
      node->create(node, values, value_count, created, cache ? &stand_in : nullptr);
  for (xnn_operator_t op : created->operator_objects) {
    if (op && op->weights_cache == &stand_in) op->weights_cache = cache;
  }
  return status;
}
