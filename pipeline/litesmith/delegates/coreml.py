"""The Neural Engine of iPhones and iPads, through Core ML."""

from litesmith.core.plan import BazelProduct
from litesmith.delegates.protocol import Delegate, Packaging, StaticFramework


class CoreMl(Delegate):
    """The Core ML delegate, which Bazel builds."""

    name = "coreml"
    title = "Core ML delegate"
    targets = ("ios-",)
    packaging = Packaging(
        framework=StaticFramework("TensorFlowLiteCCoreML", ("coreml_delegate.h",), ("CoreML",))
    )
    bazel_products = (
        BazelProduct(
            systems=("ios",),
            label="//tensorflow/lite/ios:TensorFlowLiteCCoreML_framework",
            output="*.zip",
            file="TensorFlowLiteCCoreML",
            header="tensorflow/lite/delegates/coreml/coreml_delegate.h",
        ),
    )
