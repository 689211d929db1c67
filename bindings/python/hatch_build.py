"""Hatchling's build hook: has Autotools make the extension module and the command."""

import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

OLDEST_PYTHON = "cp311"  # as Py_LIMITED_API in native/native.h
CONFIGURE_FLAGS = ["--disable-static", "--disable-dependency-tracking"]
# Hidden files, build folders, and what a build in the source folder leaves.
LEFT_OUT = [".*", "build", "build-*", "venv", "config.status", "config.h", "*.o", "*.lo", "*.la"]
# An installer may lose a tarball's file times, and make would then want to run these again.
WITHOUT_AUTOTOOLS = ["ACLOCAL=:", "AUTOCONF=:", "AUTOHEADER=:", "AUTOMAKE=:"]
MODULE = Path("bindings/python/_native.la")
COMMAND = Path("bindings/python/dctile-command")
LAUNCHER = Path("bindings/python/launcher.py")


class AutotoolsHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        source = Path(self.root)
        include = Path(sysconfig.get_path("include"))
        if not (include / "Python.h").exists():
            raise SystemExit(f"{include}/Python.h is missing: on Debian, install python3-dev")

        self._folder = tempfile.TemporaryDirectory(prefix="dctile-")
        build = Path(self._folder.name, "build")
        build.mkdir()
        # Autotools refuse a source folder with a space in its name, or one that is configured.
        copy = build.with_name("source")
        shutil.copytree(source, copy, symlinks=True, ignore=shutil.ignore_patterns(*LEFT_OUT))
        if not (copy / "configure").exists():
            if not shutil.which("autoreconf"):
                raise SystemExit("building from git needs autoconf, automake and libtool")
            subprocess.run(["autoreconf", "-i"], cwd=copy, check=True)
        flags = CONFIGURE_FLAGS + shlex.split(os.environ.get("DCTILE_CONFIGURE", ""))
        subprocess.run(["sh", "../source/configure", *flags], cwd=build, check=True)
        jobs = [] if "MAKEFLAGS" in os.environ else [f"-j{len(os.sched_getaffinity(0))}"]
        tools = [] if (source / ".git").exists() else WITHOUT_AUTOTOOLS
        make = ["make", *jobs, *tools, f"PYTHON_INCLUDE={include}", str(MODULE), str(COMMAND)]
        subprocess.run(make, cwd=build, check=True)

        module = build / MODULE.parent / ".libs" / "_native.so"
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["force_include"][str(module)] = "dctile/_native.abi3.so"
        build_data["force_include"][str(build / COMMAND)] = "dctile/_command"
        build_data["shared_scripts"][str(source / LAUNCHER)] = "dctile"
        build_data["pure_python"] = False
        build_data["tag"] = f"{OLDEST_PYTHON}-abi3-{platform}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
