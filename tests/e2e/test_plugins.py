"""A toy delegate, format and channel, added through the Protocols and the registries alone."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import msgspec
import pytest

from litesmith import delegates, packages, publish
from litesmith.audit.policy import Rule
from litesmith.compile import library
from litesmith.compile.interface import PLUGIN_FUNCTIONS, Interface
from litesmith.compile.linking import link
from litesmith.compile.objects.compiler import Compiler
from litesmith.compile.results import DelegateFiles
from litesmith.core import manifest, targets
from litesmith.core.manifest import Proof
from litesmith.core.plan import PlannedDelegate
from litesmith.core.settings import Section
from litesmith.delegates.protocol import Delegate, Packaging
from litesmith.packages.protocol import Format, Package, PackageSettings
from litesmith.publish.protocol import Channel, Client
from litesmith.system import archive, resources
from litesmith.system.errors import BuildError
from litesmith.verify import compare, runner
from litesmith.verify.judging.bounds import Bounds
from litesmith.verify.judging.judge import Judge
from tests.support.origins import commit_all, git

# It is shown the graph, says its greeting, and takes no nodes.
GREETER = """
#include <stdio.h>
#include "tensorflow/lite/c/common.h"
#define EXPORT __attribute__((visibility("default")))

static TfLiteStatus greet(TfLiteContext* context, TfLiteDelegate* self) {
  puts(GREETING);
  return kTfLiteOk;
}
static TfLiteDelegate delegate = {.Prepare = greet};
EXPORT TfLiteDelegate* tflite_plugin_create_delegate(void) { return &delegate; }
EXPORT void tflite_plugin_destroy_delegate(void) {}
"""

SETTINGS = """
version = "1.0.0"
models = ["digits.tflite"]
delegates = ["greeter"]
greeter.Greeting = "Good morning"
package.crate.name = "acme"
package.wheel.name = "acme"

[release]
packages = ["crate", "wheel"]
shelf = "the shelf"
"""


class GreeterSettings(Section, frozen=True):
    TABLE = ("greeter",)

    greeting: str = "Hello"


class Greeting(msgspec.Struct, frozen=True):
    text: str


class Greeter(Delegate):
    name = "greeter"
    title = "greeting delegate"
    targets = ("linux-", "macos-", "windows-")
    settings = GreeterSettings
    packaging = Packaging(python=("greeter",))

    def plan(self, target, settings):
        return PlannedDelegate(self.name, Greeting(settings.section(GreeterSettings).greeting))

    def build(self, request, planned):
        compiler, name = Compiler(request), request.target.shared("greeter")
        code = f"#define GREETING {json.dumps(planned.options.text)}\n{GREETER}"
        source = f"{request.ninja.generated({'greeter.c': code})}/greeter.c"
        step = compiler.compile(source, "plain", [f"-I{compiler.location('tensorflow')}"])
        request.ninja.run([step])
        public = Interface((), {}, PLUGIN_FUNCTIONS)
        linked = link.library(compiler, [step.output], public, name)
        return DelegateFiles({name: library.finished(compiler, linked, public)})

    def prove(self, request):
        target, launcher = request.target, request.launchers.available[0]
        libraries = [target.library, target.shared("greeter")]
        (case,) = request.cases()
        with runner.of_build(request.folder, target, launcher, libraries) as program:
            delegate = [f"./{libraries[1]}"]
            result = program.execute(case, delegate)
            judge = Judge(program, case, request.catalog, Bounds(compare.EXACT), delegate)
            run = program.record(case, result, judge.judgement(), 0)
        said = result.stdout.splitlines()[0]
        return [Proof(target.name, self.name, launcher.cpu, launcher.evidence, said, (run,))]


class CrateSettings(PackageSettings, frozen=True):
    TABLE = ("package", "crate")

    label: str = "This way up"


class Crate(Format):
    name = "crate"
    settings = CrateSettings
    audit_rules = {"blank-label": Rule("error", "Write on it.")}

    def plan(self, settings, builds, sources):
        own = settings.section(CrateSettings)
        ((folder, built),) = builds.items()

        def write(path):
            names = [manifest.NAME, *(file.path for file in built.files)]
            members = {name: (folder / name).read_bytes() for name in names}
            archive.write_zip(path, members | {"LABEL": own.label.encode()})

        return [Package(f"{own.name}.crate.zip", builds, write)]

    def audit(self, contents, policy):
        for crate in contents.containers(".crate.zip"):
            if not contents.under(crate)["LABEL"]:
                yield "blank-label", crate, "Its label is blank."


class ShelfSettings(Section, frozen=True):
    TABLE = ("release",)
    PATHS = ("shelf",)

    shelf: str = ""


@dataclass
class ShelfClient(Client):
    folder: Path
    assets: tuple

    def missing(self):
        for asset in self.assets:
            stored = self.folder / asset.name
            if stored.exists() and stored.read_bytes() != asset.path.read_bytes():
                raise BuildError(f"The shelf has another {asset.name}.")
        return [asset for asset in self.assets if not (self.folder / asset.name).exists()]

    def upload(self):
        self.folder.mkdir(exist_ok=True)
        for asset in self.missing():
            shutil.copy(asset.path, self.folder)

    def publish(self):
        (self.folder / "OPEN").touch()


class Shelf(Channel):
    title = "the shelf"
    settings = ShelfSettings

    def takes(self, file_name, settings):
        return file_name.endswith((".crate.zip", "SHA256SUMS"))

    def connect(self, settings, release):
        return ShelfClient(Path(settings.section(ShelfSettings).shelf), release.assets)


@pytest.fixture(autouse=True)
def project(need, monkeypatch):
    need("git")
    monkeypatch.setattr(delegates, "REGISTRY", [*delegates.REGISTRY, Greeter()])
    monkeypatch.setattr(packages, "REGISTRY", [*packages.REGISTRY, Crate()])
    monkeypatch.setattr(publish, "REGISTRY", [Shelf()])
    shutil.copy(resources.EXAMPLE_MODEL, ".")
    Path("litesmith.toml").write_text(SETTINGS)
    Path("CHANGELOG.md").write_text("## 1.0.0\n\nIt greets.\n")
    commit_all(".")
    git(".", "-c", "tag.gpgsign=false", "tag", "v1.0.0")


def test_they_are_built_proved_packed_audited_and_released(cli, example):
    host = targets.host()
    assert cli("plan", "--json").json()["builds"][0]["greeter"] == {"text": "Good morning"}
    built = cli("build")
    assert built.code == 0, built.err
    assert f"{host.name} greeting delegate, ran on" in built.out
    proof = manifest.read(Path("dist", host.name)).proofs[-1]
    assert (proof.note, proof.runs[0].outcome) == ("Good morning", "agrees")

    assert cli("package", "crate", "wheel").code == 0
    wheel = archive.walk(next(Path("dist/packages").glob("*.whl")))
    assert any("greeter" in name for name in wheel)
    for _ in range(2):
        released = cli("release", "publish")
        assert released.code == 0, released.err
    shelved = {path.name for path in Path("the shelf").iterdir()}
    assert shelved == {"acme.crate.zip", "SHA256SUMS", "OPEN"}

    Path("litesmith.toml").write_text(f'package.crate.label = ""\n{SETTINGS}')
    assert "Its label is blank. Write on it. [blank-label]" in cli("package", "crate").err


def test_their_settings_are_checked_like_any_other(cli):
    Path("litesmith.toml").write_text(SETTINGS.replace("shelf =", "shefl ="))
    assert "Did you mean 'shelf'" in cli("plan").err
    Path("litesmith.toml").write_text(SETTINGS.replace('"Good morning"', "7"))
    assert "at `greeter.greeting`" in cli("plan").err
