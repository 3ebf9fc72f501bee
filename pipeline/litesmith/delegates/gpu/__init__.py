"""The GPU delegate, for OpenCL and OpenGL ES."""

from litesmith.bench.side_by_side import Contender
from litesmith.compile.objects.compiler import CompileRequest
from litesmith.compile.results import DelegateFiles
from litesmith.core.graph import Model
from litesmith.core.manifest import Proof
from litesmith.core.plan import PlannedDelegate
from litesmith.delegates.gpu import libraries, ops, proof
from litesmith.delegates.protocol import Delegate, JavaLibrary, Packaging, Prediction
from litesmith.system import resources
from litesmith.verify.prove import ProofRequest


class Gpu(Delegate):
    """The GPU delegate, which our own engine builds."""

    name = proof.NAME
    title = "GPU delegate"
    targets = ("linux-x86_64", "linux-aarch64", "windows-", "android-")
    example_model = resources.DENSE_EXAMPLE_MODEL
    packaging = Packaging(
        python=(proof.LIBRARY_STEM,),
        csharp=(proof.LIBRARY_STEM,),
        csharp_on_android=("tensorflowlite_gpu_gl",),
        java=JavaLibrary(
            suffix="-gpu",
            namespace="org.tensorflow.lite.gpu",
            library="libtensorflowlite_gpu_jni.so",
            folders=("delegates/gpu",),
            vendor_libraries=("libOpenCL.so", "libOpenCL-car.so", "libOpenCL-pixel.so"),
        ),
    )

    def build(self, request: CompileRequest, planned: PlannedDelegate) -> DelegateFiles:
        return libraries.build(request)

    def prove(self, request: ProofRequest) -> list[Proof]:
        return proof.prove(request)

    def predict(self, model: Model) -> Prediction:
        return Prediction("The GPU", *ops.split(model))

    def contenders(self, request: ProofRequest, core: Contender) -> list[Contender]:
        return proof.contenders(request, core)
