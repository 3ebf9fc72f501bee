"""The structs that a compiled plug-in reads must stay where its own headers had them."""

import subprocess
from pathlib import Path

# Offsets on a 64-bit CPU in TensorFlow 2.16, which Coral's libedgetpu is built for. They were
# measured on `core/c/common.h` as tensorflow/tflite-micro had it at ec086d23f, of 6 March 2024.
OFFSETS = {
    "TfLiteContext": """tensors_size 0 GetExecutionPlan 8 tensors 16 impl_ 24 ResizeTensor 32
        ReportError 40 AddTensors 48 GetNodeAndRegistration 56
        ReplaceNodeSubsetsWithDelegateKernels 64 recommended_num_threads 72 GetExternalContext 80
        SetExternalContext 88 allow_fp32_relax_to_fp16 96 profiler 104 AllocatePersistentBuffer 112
        AllocateBufferForEval 120 RequestScratchBufferInArena 128 GetScratchBuffer 136
        ResizeTensorExplicit 144 PreviewDelegatePartitioning 152 GetTensor 160 GetEvalTensor 168
        GetModelMetadata 176 AcquireSubgraphContext 184 ReleaseSubgraphContext 192""",
    "TfLiteTensor": """type 0 data 8 dims 16 params 24 allocation_type 32 bytes 40 allocation 48
        name 56 delegate 64 buffer_handle 72 data_is_stale 76 is_variable 77 quantization 80
        sparsity 96 dims_signature 104""",
    "TfLiteNode": """inputs 0 outputs 8 intermediates 16 temporaries 24 user_data 32 builtin_data 40
        custom_initial_data 48 custom_initial_data_size 56 delegate 64 might_have_side_effect 72""",
    "TfLiteRegistration": """init 0 free 8 prepare 16 invoke 24 profiling_string 32 builtin_code 40
        custom_name 48 version 56 registration_external 64 async_kernel 72 inplace_operator 80""",
    "TfLiteDelegate": """data_ 0 Prepare 8 CopyFromBufferHandle 16 CopyToBufferHandle 24
        FreeBufferHandle 32 flags 40 opaque_delegate_builder 48""",
    "TfLiteDelegateParams": "delegate 0 nodes_to_replace 8 input_tensors 16 output_tensors 24",
    "TfLiteExternalContext": "type 0 Refresh 8",
}
# These may not even grow: a plug-in makes them, or steps through an array of them.
SIZES = {
    "TfLiteTensor": 112,
    "TfLiteRegistration": 88,
    "TfLiteDelegate": 56,
    "TfLiteExternalContext": 16,
}


def test_the_shipped_headers_have_the_layouts_of_corals_library(need, example):
    facts = [f"sizeof({name}) == {size}" for name, size in SIZES.items()]
    facts.append("kTfLiteEdgeTpuContext == 2")
    for name, listed in OFFSETS.items():
        words = listed.split()
        pairs = zip(words[::2], words[1::2], strict=True)
        facts += (f"offsetof({name}, {field}) == {offset}" for field, offset in pairs)
    checks = "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts)
    Path("a.c").write_text(f'#include "tensorflow/lite/context.h"\n{checks}')
    command = [need("cc"), "-fsyntax-only", "-I", example / "include", "a.c"]
    compiled = subprocess.run(command, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stderr
