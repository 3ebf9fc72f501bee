"""Arm NN, with Arm Compute Library and its TensorFlow Lite delegate."""

from litesmith.bench.side_by_side import Contender
from litesmith.compile.objects.compiler import CompileRequest
from litesmith.compile.results import DelegateFiles
from litesmith.core.manifest import Proof
from litesmith.core.plan import PlannedDelegate
from litesmith.core.settings import Settings
from litesmith.core.targets import Target
from litesmith.delegates.armnn import libraries, parts, proof
from litesmith.delegates.armnn.parts import Parts
from litesmith.delegates.armnn.settings import ArmNnSettings
from litesmith.delegates.protocol import Delegate, JavaLibrary, Packaging
from litesmith.sources.store import Overrides
from litesmith.system import resources
from litesmith.verify.prove import ProofRequest


class ArmNn(Delegate):
    """The Arm NN delegate, with the libraries behind it."""

    name = parts.NAME
    title = "Arm NN"
    targets = ("linux-x86_64", "linux-aarch64", "android-arm64-v8a")
    settings = ArmNnSettings
    packaging = Packaging(
        python=("armnnDelegate", "armnn"),
        java=JavaLibrary(
            suffix="-armnn",
            namespace="litesmith.armnn",
            library=parts.PLUGIN,
            folders=(),
            vendor_libraries=("libOpenCL.so",),
            needed_libraries=(parts.LIBRARY,),
        ),
    )
    example_model = resources.DENSE_EXAMPLE_MODEL
    proof_programs = (parts.PROBE, parts.UNIT_TESTS)
    failure_advice = "If a model is not meant for Arm NN, name it in armnn.skip-models."

    def plan(self, target: Target, settings: Settings) -> PlannedDelegate:
        chosen = settings.section(ArmNnSettings).parts_for(target)
        return PlannedDelegate(self.name, chosen, chosen.traits())

    def describe(self, planned: PlannedDelegate) -> str:
        assert isinstance(planned.options, Parts)
        return f"{self.name} ({', '.join(planned.options.backends)})"

    def source_overrides(self, settings: Settings) -> Overrides:
        return settings.section(ArmNnSettings).source_overrides()

    def build(self, request: CompileRequest, planned: PlannedDelegate) -> DelegateFiles:
        assert isinstance(planned.options, Parts)
        return libraries.build(request, planned.options)

    def prove(self, request: ProofRequest) -> list[Proof]:
        return proof.prove(request)

    def contenders(self, request: ProofRequest, core: Contender) -> list[Contender]:
        return proof.contenders(request, core)
