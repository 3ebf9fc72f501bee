"""Flex, or Select TF ops: TensorFlow's own kernels, for ops that TensorFlow Lite lacks."""

from litesmith.core.opset import FLEX_PREFIX
from litesmith.core.plan import BazelProduct, PlannedDelegate
from litesmith.core.settings import Settings
from litesmith.core.targets import Target
from litesmith.delegates.protocol import Delegate, JavaLibrary, Packaging, StaticFramework
from litesmith.system.errors import InputError

_JNI_LIBRARY = "libtensorflowlite_flex_jni.so"
_FRAMEWORK = "TensorFlowLiteSelectTfOps"

_ANDROID_BUILD_FILE = """\
load("//tensorflow/lite/delegates/flex:build_def.bzl", "tflite_flex_jni_library")

tflite_flex_jni_library(name = "selected", models = MODELS)
"""

_IOS_BUILD_FILE = """\
load("@build_bazel_rules_apple//apple:ios.bzl", "ios_static_framework")
load("//tensorflow/lite/delegates/flex:build_def.bzl", "tflite_flex_cc_library")

tflite_flex_cc_library(name = "selected", models = MODELS)

ios_static_framework(
    name = "framework",
    bundle_name = "TensorFlowLiteSelectTfOps",
    minimum_os_version = "13.0",
    deps = [":selected"],
    avoid_deps = ["//tensorflow/lite/core/c:private_common"],
)
"""


class Flex(Delegate):
    """The Flex delegate, which Bazel builds."""

    name = "flex"
    title = "Flex delegate"
    # On Windows the runtime looks for it only in the .exe, and would never find a DLL.
    targets = ("linux-x86_64", "macos-", "android-", "ios-")
    needs_upstreams_core = ("linux-x86_64",)
    custom_op_prefix = FLEX_PREFIX
    packaging = Packaging(
        csharp=("tensorflowlite_flex",),
        preload=True,
        java=JavaLibrary(
            "-select-tf-ops", "org.tensorflow.lite.flex", _JNI_LIBRARY, ("delegates/flex",)
        ),
        framework=StaticFramework(_FRAMEWORK),
    )
    bazel_products = (
        BazelProduct(
            systems=("linux", "macos"),
            label="//tensorflow/lite/delegates/flex:tensorflowlite_flex",
            options=("--config=monolithic",),
            output="*tensorflowlite_flex{}",
            file="libtensorflowlite_flex{}",
        ),
        BazelProduct(
            systems=("android",),
            label=f"//litesmith:{_JNI_LIBRARY}",
            options=("--config=monolithic",),
            output=_JNI_LIBRARY,
            file=_JNI_LIBRARY,
            package=_ANDROID_BUILD_FILE,
        ),
        BazelProduct(
            systems=("ios",),
            label="//litesmith:framework",
            output="*.zip",
            file=_FRAMEWORK,
            package=_IOS_BUILD_FILE,
        ),
    )

    def plan(self, target: Target, settings: Settings) -> PlannedDelegate:
        if target.name in self.needs_upstreams_core and settings.engine != "bazel":
            raise InputError(
                "On Linux, Flex reads the core's C++ objects as libstdc++ lays them out, and our "
                "core has libc++. Together they would crash.",
                "Build both with --engine bazel.",
            )
        return PlannedDelegate(self.name)
