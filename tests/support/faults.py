"""Puts a fault into one source file of the builds that a test makes."""

from litesmith.compile.tailoring.tailor import Tailor


def seed(monkeypatch, file_name, right, wrong):
    text = Tailor.text

    def faulty(self, file):
        tailored = text(self, file)
        if not file.name.endswith(f"/{file_name}"):
            return tailored
        source = tailored or self._compiler.read(file)
        assert right in source, f"{file.name} no longer has {right!r}"
        return source.replace(right, wrong)

    monkeypatch.setattr(Tailor, "text", faulty)
