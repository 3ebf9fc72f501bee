// The op resolver behind TfLiteInterpreterCreate. Upstream's leaves XNNPACK out; ours applies it.
#include <atomic>
#include <memory>

#include "tailoring/op_table.h"
#include "src/xnnpack/config.h"
#include "src/xnnpack/hardware-config.h"
#include "tensorflow/lite/core/api/error_reporter.h"
#include "tensorflow/lite/core/create_op_resolver.h"
#include "tensorflow/lite/mutable_op_resolver.h"
#include "tensorflow/lite/tflite_with_xnnpack_optional.h"

namespace litesmith {
namespace {

class Resolver : public tflite::MutableOpResolver {
 public:
  Resolver() {
    for (const Op& op : kOps) {
      if (op.custom_name) {
        AddCustom(op.custom_name, op.registration(), op.min_version, op.max_version);
      } else {
        AddBuiltin(op.code, op.registration(), op.min_version, op.max_version);
      }
    }
    // Otherwise every interpreter is slowed by checks that only unknown kernels need.
    may_directly_contain_user_defined_ops_ = kHasUserOps;
    if constexpr (kWithXnnpack) {
      delegate_creators_.push_back([](TfLiteContext* context) {
        return tflite::MaybeCreateXNNPACKDelegate(context,
                                                  tflite::XNNPackQS8Options::default_value);
      });
    }
  }
};

std::atomic<const char*> wanted_config;

}  // namespace

// Each of XNNPACK's configs that tailoring has cut calls this, and then returns null.
extern "C" void litesmith_config_was_cut(const char* name) { wanted_config = name; }

// Whether XNNPACK has asked for such a config since the last call, which is then reported.
bool WantedCutConfig(TfLiteContext* context) {
  const char* name = wanted_config.exchange(nullptr);
  if (name) {
    TF_LITE_KERNEL_LOG(context,
                       "XNNPACK needs its %s kernels, which tailoring has cut. This is a "
                       "fault in Litesmith, which the full runtime does not have.",
                       name);
  }
  return name;
}

const char* KernelFamily(int position) {
  if constexpr (kWithXnnpack) {
    struct Family {
      const char* name;
      uint64_t feature;
    };
    static constexpr Family kFamilies[] = {LITESMITH_KERNEL_FAMILIES};
    const xnn_hardware_config* hardware = xnn_init_hardware_config();
    for (const auto& [name, feature] : kFamilies) {
      if (hardware && (hardware->arch_flags & feature) == feature && position-- == 0) return name;
    }
  }
  return nullptr;
}

// For speed/tables.cc. Only whole vectors are given to the kernel, which may read past a part of one.
size_t LookUpVectors(const uint8_t* table, const uint8_t* input, uint8_t* output, size_t count) {
  if constexpr (kWithXnnpack) {
    const xnn_x8_lut_config* config = count >= 64 ? xnn_init_x8_lut_config() : nullptr;
    if (config) {
      alignas(64) uint8_t aligned[256];
      std::memcpy(aligned, table, sizeof aligned);
      config->microkernel(count / 64 * 64, input, output, aligned);
      return count / 64 * 64;
    }
  }
  return 0;
}

std::span<const Op> Ops() { return kOps; }

const char* ExternalLibrary(const char* op) {
  for (const ExternalOp& external : kExternalOps) {
    if (op && !std::strcmp(external.name, op)) return external.library;
  }
  return nullptr;
}

// Whether an op that no delegate has taken is an external one's, which is then reported.
bool NeedsExternalDelegate(TfLiteContext* context, const char* op) {
  const char* library = ExternalLibrary(op);
  if (library) {
    TF_LITE_KERNEL_LOG(context,
                       "Encountered unresolved custom op: %s. Only the delegate in %s runs it. "
                       "Load that with TfLiteExternalDelegateCreate or load_delegate.",
                       op, library);
  }
  return library;
}

std::span<const char* const> KeptTensorNames() { return kKeptTensors; }

const char* Version() { return kVersion; }

const char* Description() { return kDescription; }

const char* PackingIdentity() { return kPackingIdentity; }

const char* UnmetCpu() {
  constexpr uint64_t kNeeded = LITESMITH_CPU_FEATURES;
  if constexpr (kNeeded != 0) {
    const xnn_hardware_config* hardware = xnn_init_hardware_config();
    if (!hardware || (hardware->arch_flags & kNeeded) != kNeeded) return kOldestCpu;
  }
  return nullptr;
}

bool WasLeftOut(int builtin_code) { return kTailored && !Find(builtin_code, nullptr); }

// Called for each node as a model loads. A build may have no code for older CPUs or for other types,
// in the kernels or in XNNPACK, so such a node must never get as far as either.
bool HasCodeFor(const TfLiteRegistration& registration, const tflite::Operator& node,
                const tflite::SubGraph& graph, tflite::ErrorReporter* reporter) {
  if (UnmetCpu()) {
    TF_LITE_REPORT_ERROR(reporter, "This runtime was built for %s or newer, and this CPU is older.",
                         kOldestCpu);
    return false;
  }
  const Op* op = kTailored ? Find(registration.builtin_code, registration.custom_name) : nullptr;
  if (!op || !graph.tensors()) return true;
  for (const auto* indices : {node.inputs(), node.outputs()}) {
    if (!indices) continue;
    for (const uint32_t index : *indices) {
      if (index >= graph.tensors()->size()) continue;  // An optional input that is left out.
      const tflite::TensorType type = graph.tensors()->Get(index)->type();
      if (!op->Has(type)) {
        TF_LITE_REPORT_ERROR(
            reporter,
            "This runtime has %s, but not for %s tensors. Add this model to its Litesmith build.",
            op->Name(), tflite::EnumNameTensorType(type));
        return false;
      }
    }
  }
  return true;
}

bool HasFloat16Inference() { return kFloat16Inference; }

}  // namespace litesmith

std::unique_ptr<tflite::MutableOpResolver> tflite::CreateOpResolver() {
  return std::make_unique<litesmith::Resolver>();
}
