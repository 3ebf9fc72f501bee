"""Apple's GPUs, through Metal."""

from litesmith.core.plan import BazelProduct
from litesmith.delegates.protocol import Delegate, Packaging, StaticFramework

_HEADER = "tensorflow/lite/delegates/gpu/metal_delegate.h"


class Metal(Delegate):
    """The Metal delegate, which Bazel builds."""

    name = "metal"
    title = "Metal delegate"
    targets = ("macos-", "ios-")
    packaging = Packaging(
        csharp=("tensorflowlite_metal_delegate",),
        framework=StaticFramework("TensorFlowLiteCMetal", ("metal_delegate.h",), ("Metal",)),
    )
    bazel_products = (
        BazelProduct(
            systems=("macos",),
            label="//tensorflow/lite/delegates/gpu:tensorflow_lite_gpu_dylib",
            output="*.dylib",
            file="libtensorflowlite_metal_delegate.dylib",
            header=_HEADER,
        ),
        BazelProduct(
            systems=("ios",),
            label="//tensorflow/lite/ios:TensorFlowLiteCMetal_framework",
            output="*.zip",
            file="TensorFlowLiteCMetal",
            header=_HEADER,
        ),
    )
