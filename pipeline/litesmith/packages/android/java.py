"""Compiles upstream's Java API."""

from litesmith import delegates, toolchain
from litesmith.core import targets
from litesmith.delegates.protocol import JavaLibrary
from litesmith.sources.store import SourceStore
from litesmith.system import archive, files, process, resources
from litesmith.system.errors import BuildError

# Without -parameters, JDK 21 writes nameless parameters, on which older versions of D8 crash.
_OPTIONS = ("--release", "8", "-encoding", "UTF-8", "-nowarn", "-proc:none", "-parameters")


def classes_jar(library: JavaLibrary, core: JavaLibrary, sources: SourceStore) -> bytes:
    """A library's `classes.jar`. A delegate's is compiled with the core's, and leaves those out."""
    if not library.folders:
        return archive.zipped({})
    javac = toolchain.find_jdk() / "bin" / targets.host().program("javac")
    root = sources.prepare(["jni"])["tensorflow-java"].path
    folders = [*core.folders, *library.folders]
    for delegate in delegates.REGISTRY:
        folders += delegate.packaging.core_java_folders
    starts = tuple(f"tensorflow/lite/{folder}/" for folder in folders)
    names = [
        name for name in files.walk(root) if name.startswith(starts) and name.endswith(".java")
    ]
    # The annotations that the sources import, which leave no trace in the classes.
    annotations = ("-sourcepath", str(resources.BINDINGS / "java"), "-implicit:none")
    with files.temporary_folder() as scratch:
        result = process.run([javac, *_OPTIONS, "-d", scratch, *annotations, *names], cwd=root)
        if result.code:
            raise BuildError(f"javac failed:\n{result.complaint()}", "It must be JDK 11 or later.")
        package = library.namespace.replace(".", "/")
        own = (name for name in files.walk(scratch) if name.startswith(package))
        return archive.zipped({name: (scratch / name).read_bytes() for name in own})
