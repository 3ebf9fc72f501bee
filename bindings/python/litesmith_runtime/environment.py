"""Where Google's runtime finds its accelerators. Ours are in the wheel, so this is unused."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class EnvironmentOptions:
    """None of these has an effect."""

    runtime_path: str | None = None
    compiler_plugin_path: str = ""
    dispatch_library_path: str = ""
    compiler_cache_dir: str = ""


@dataclass
class Environment:
    """What several models may share."""

    options: EnvironmentOptions

    @classmethod
    def create(cls, options: EnvironmentOptions | str | None = None, **paths: str) -> Environment:
        """Takes the options, or else their fields. A plain string is `runtime_path`."""
        if not isinstance(options, EnvironmentOptions):
            first = () if options is None else (options,)
            return cls(EnvironmentOptions(*first, **paths))
        if any(paths.values()):
            raise ValueError("Pass either options or environment path shortcuts.")
        return cls(options)

    def close(self) -> None:
        """Does nothing, since it holds no resource."""

    def __enter__(self) -> Environment:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
