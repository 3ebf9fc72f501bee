"""A `CompiledModel`'s options for the GPU."""

from dataclasses import dataclass


@dataclass
class GpuOptions:
    """Only `enforce_f32` has an effect. Without it, the GPU computes in half precision."""

    enforce_f32: bool = False
    constant_tensor_sharing: bool = False
    infinite_float_capping: bool = False
    benchmark_mode: bool = False
    allow_src_quantized_fc_conv_ops: bool = False
    hint_waiting_for_completion: bool = False
