"""Stands in for the clang of the NDK or of Xcode.

The driver is a real clang, zig's own, and gets each argument unchanged. Only the system is false:
the headers are musl's or macOS's, and an Android link is made against musl.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

HOME = Path(sys.argv[0]).parent
SETUP = json.loads((HOME / "setup.json").read_text())
ARGUMENTS = sys.argv[1:]
TRIPLE = next(word for word in ARGUMENTS if word.startswith("--target=")).partition("=")[2]
SYSTEM = SETUP["systems"][TRIPLE.partition("-")[0]]
CXX = "--driver-mode=g++" in ARGUMENTS

if "-c" in ARGUMENTS or "-x" in ARGUMENTS:
    own = [*SYSTEM["c++" if CXX else "cc"], "-isystem", str(HOME / "include")]
    # Bionic keeps these elsewhere than musl does.
    own += ["-fno-stack-protector", "-U_FORTIFY_SOURCE"]
    own.append("-DFLATBUFFERS_LOCALE_INDEPENDENT=0")  # It has strtoll_l, and musl has not.
    os.execv(SETUP["zig"], [SETUP["zig"], "clang", *ARGUMENTS, *own])

subprocess.run([SETUP["zig"], "clang", "-###", *ARGUMENTS], check=True, capture_output=True)
FOREIGN = ("--target=", "--driver-mode=", "-m", "-static-libstdc++", "-llog", "-Wl,--no-rosegment")
kept = [word for word in ARGUMENTS if not word.startswith(FOREIGN)]
own = ["-target", SYSTEM["stand-in"], "-dynamic", "-fPIC", "-fvisibility=hidden"]
own += [f"-DAPI={TRIPLE[-2:]}", str(HOME / "bionic.c")]
os.execv(SETUP["zig"], [SETUP["zig"], "c++" if CXX else "cc", *own, *kept])
