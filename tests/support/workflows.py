"""Runs a repository's workflows under act, on this machine, with stand-ins for the actions."""

import json
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

PROGRAMS = Path(__file__).parent / "programs"

# The inputs that each stand-in understands.
INPUTS = {
    "checkout": ("persist-credentials", "lfs"),
    "setup-python": ("python-version",),
    "upload-artifact": ("name", "path", "overwrite"),
    "download-artifact": ("name", "pattern", "path", "merge-multiple"),
    "cache": ("path", "key"),
    "attest": ("subject-path",),
}
OPTIONS = (
    "-P ubuntu-24.04=-self-hosted -P macos-15=-self-hosted "
    "--container-daemon-socket - --no-cache-server --pull=false "
    "--action-offline-mode --artifact-server-addr 127.0.0.1 --cache-server-addr 127.0.0.1 "
    "--no-skip-checkout --concurrent-jobs 1"
)


def stand_in_docker(folder, path=None):
    """The environment in which cibuildwheel finds the stand-in, and builds for this Python."""
    program = folder / "bin" / "docker"
    program.parent.mkdir(parents=True, exist_ok=True)
    command = shlex.join([sys.executable, str(PROGRAMS / "docker.py")])
    program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    program.chmod(0o755)
    return {
        "PATH": f"{program.parent}{os.pathsep}{path or os.environ['PATH']}",
        "CONTAINER_ROOT": str(folder / "container"),
        "CIBW_BUILD": "cp{}{}-*".format(*sys.version_info),
    }


@dataclass(frozen=True)
class Run:
    """One run of a workflow, for a tag that has been pushed."""

    act: str
    repository: Path
    workflow: str
    tag: str
    remote: str
    folder: Path

    def start(self, secrets, faults=()):
        """Runs every job, with these variables planted. Returns act's exit code and log."""
        return self._act(self._path(self.workflow), secrets, faults=faults)

    def rerun(self, job, secrets, event_name="push"):
        """Runs one job again with the same artifacts, as "Re-run failed jobs" does."""
        workflow = self._read(self.workflow)
        workflow["jobs"] = {job: workflow["jobs"][job]}
        for key in ("needs", "if"):
            workflow["jobs"][job].pop(key, None)
        return self._act(self._write(workflow), secrets, event_name)

    def rerun_builds(self, name, to_build, to_prove):
        """The same for some entries of the plan, in a workflow's `build` and `prove` jobs."""
        workflow = self._read(name) | {"on": "push"}
        jobs = {job: workflow["jobs"][job] for job in ("build", "prove", "summary")}
        for job in jobs.values():
            del job["needs"]
            job.pop("if", None)
        jobs["prove"]["needs"], jobs["summary"]["needs"] = "build", "prove"
        jobs["build"]["strategy"]["matrix"]["build"] = to_build
        jobs["prove"]["strategy"]["matrix"]["build"] = to_prove
        return self._act(self._write(workflow | {"jobs": jobs}), {})

    def _path(self, name):
        return self.repository / ".github" / "workflows" / name

    def _read(self, name):
        workflow = yaml.safe_load(self._path(name).read_text())
        workflow["on"] = workflow.pop(True)  # YAML 1.1 reads the key as a boolean.
        return workflow

    def _write(self, workflow):
        (self.folder / "rerun.yml").write_text(yaml.safe_dump(workflow))
        return self.folder / "rerun.yml"

    def attested(self):
        return json.loads((self.folder / "attested.json").read_text())

    def _act(self, workflow, secrets, event_name="push", faults=()):
        self.folder.mkdir(exist_ok=True)
        event = {"ref": f"refs/tags/{self.tag}", "repository": {"private": False}}
        (self.folder / "event.json").write_text(json.dumps(event))
        command = [self.act, event_name, *OPTIONS.split(), "--workflows", workflow]
        command += ["--eventpath", self.folder / "event.json"]
        command += ["--action-cache-path", self.folder / "act", *self._stand_ins()]
        for name, value in secrets.items():
            command += ["--secret", f"{name}={value}"]
        env = os.environ | dict(faults)
        env |= stand_in_docker(self.folder, env["PATH"])
        env |= {"REHEARSAL": str(self.folder), "REHEARSAL_REMOTE": self.remote}
        env |= {"ACT_DISABLE_VERSION_CHECK": "1", "PYTHONPATH": ""}
        with (self.folder / "log").open("w") as log:
            done = subprocess.run(command, cwd=self.repository, env=env, stdout=log, stderr=log)
        return done.returncode, (self.folder / "log").read_text()

    def _stand_ins(self):
        """Writes each action that the workflows use, and yields the flags that swap them in."""
        texts = [path.read_text() for path in (self.repository / ".github/workflows").iterdir()]
        for text in texts:
            for job in yaml.safe_load(text)["jobs"].values():
                for step in job.get("steps", ()):
                    if used := re.fullmatch(r"actions/(.+)@\w+", step.get("uses", "")):
                        assert step.get("with", {}).keys() <= {*INPUTS[used[1]]}, step
        for name, commit in set(re.findall(r"uses: actions/(.+)@(\w+)", "".join(texts))):
            step = {
                "run": shlex.join([sys.executable, str(PROGRAMS / "action.py"), name]),
                "shell": "bash",
                "env": {"INPUTS": "${{ toJSON(inputs) }}"},
            }
            action = {
                "name": name,
                "description": name,
                "inputs": {key: {"description": key, "default": ""} for key in INPUTS[name]},
                "runs": {"using": "composite", "steps": [step]},
            }
            folder = self.folder / "actions" / name
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "action.yml").write_text(yaml.safe_dump(action))
            yield from ("--local-repository", f"actions/{name}@{commit}={folder}")
