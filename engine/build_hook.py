"""Compiles the core of durable-rules, and our kernel, into the package.

Others' C source is fetched from the source packages that pyproject.toml pins. durable-rules cannot
be an ordinary dependency: it builds on Python 3.13 only with a compiler flag. The kernel links the
JSON parser yyjson, and the SHA-256 of the LZMA SDK, which finds SHA instructions at run time.

KERNEL_CFLAGS has more flags for the kernel alone, such as those of a sanitizer.
"""

import os
import shlex
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from setuptools import Distribution, Extension
from setuptools.errors import CCompilerError, PlatformError

_VENDOR = "agent_graph.evaluator.session.vendor"
_WHAT_TO_INSTALL = """\
agent-graph-rules could not compile its C code. It needs a C compiler and Python's headers:
  Debian, Ubuntu   apt install gcc python3-dev
  Fedora, RHEL     dnf install gcc python3-devel
  Alpine           apk add gcc musl-dev python3-dev
  macOS            xcode-select --install
Or install a wheel that `make wheel` built on another machine."""


class CompilingHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        engine, scratch = Path(self.root, "engine"), Path(self._scratch.name)
        sources = _fetch(self.config["sources"], scratch)
        durable, yyjson = sources["durable_rules"], sources["yyjson"] / "yyjson"
        sdk = sources["pylzma"] / "src/sdk"
        modules = [_durable_core(durable), _kernel(engine, yyjson, sdk)]
        command: Any = Distribution({"ext_modules": modules}).get_command_obj("build_ext")
        command.build_temp, command.parallel, command.force = str(scratch), True, True
        command.build_lib = str(engine if version == "editable" else scratch)
        command.ensure_finalized()
        try:
            command.run()
        except (CCompilerError, PlatformError) as error:
            raise SystemExit(f"{error}\n\n{_WHAT_TO_INSTALL}") from None
        if version != "editable":
            build_data.update(pure_python=False, infer_tag=True)
            included = build_data["force_include"]
            for file in command.get_outputs():
                included[file] = str(Path(file).relative_to(scratch))
            included[str(durable / "LICENSE")] = _VENDOR.replace(".", "/") + "/LICENSE"
            (notices := scratch / "NOTICES").write_text(_kernel_notices(yyjson, sdk))
            included[str(notices)] = "agent_graph/kernel/NOTICES"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()


def _fetch(requirements: list[str], folder: Path) -> dict[str, Path]:
    """The unpacked sources, by name. pip knows the user's index, and checks the hashes."""
    (listing := folder / "requirements.txt").write_text("\n".join(requirements))
    words = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
    words += ["--no-deps", "--no-binary=:all:", "--no-build-isolation"]
    if subprocess.run([*words, "--dest", folder, "--requirement", listing]).returncode:
        names = ", ".join(each.split()[0] for each in requirements)
        raise SystemExit(
            f"pip could not fetch the source of {names}. If PyPI is out of reach,"
            " set PIP_INDEX_URL to a mirror, or PIP_FIND_LINKS to a folder that has them."
        )
    for archive in folder.glob("*.tar.gz"):
        with tarfile.open(archive) as source:
            source.extraction_filter = getattr(tarfile, "data_filter", None)  # since Python 3.11.4
            source.extractall(folder / "sources")
    return {each.name.rpartition("-")[0]: each for each in (folder / "sources").iterdir()}


def _durable_core(source: Path) -> Extension:
    return Extension(
        f"{_VENDOR}.durable_rules_engine",
        sorted(map(str, source.glob("src/*/*.c"))),
        include_dirs=[str(source / "src/rules")],
        # Python 3.13 removed PyEval_CallObject.
        define_macros=[("PyEval_CallObject", "PyObject_CallObject"), ("_GNU_SOURCE", "1")],
        extra_compile_args=["-std=c11", "-fcommon", "-g0", "-w"],
    )


def _kernel(engine: Path, yyjson: Path, sdk: Path) -> Extension:
    sha256 = [sdk / "C" / name for name in ("Sha256.c", "Sha256Opt.c", "CpuArch.c")]
    ours = sorted(engine.glob("agent_graph/kernel/*.c"))
    more = shlex.split(os.environ.get("KERNEL_CFLAGS", ""))
    return Extension(
        "agent_graph.kernel.native",
        list(map(str, [*ours, yyjson / "yyjson.c", *sha256])),
        include_dirs=[str(yyjson), str(sdk / "C")],
        define_macros=[
            ("YYJSON_DISABLE_NON_STANDARD", "1"),
            ("YYJSON_DISABLE_UTILS", "1"),
            ("yyjson_api", ""),  # none of its names is exported
        ],
        extra_compile_args=["-O3", "-g0", "-fvisibility=hidden", *more],
    )


def _kernel_notices(yyjson: Path, sdk: Path) -> str:
    """The packages' own licence files are those of their Python bindings, which are not used."""
    licence = (yyjson / "yyjson.h").read_text(encoding="utf-8").partition("*/")[0].strip("/*= \n")
    about_sdk = (sdk / "DOC/lzma-sdk.txt").read_text(encoding="utf-8", errors="replace")
    dedication = about_sdk.partition("LICENSE\n-------")[2].partition("LZMA SDK Contents")[0]
    return f"yyjson\n\n{licence}\n\n\nSHA-256, from the LZMA SDK\n\n{dedication.strip()}\n"
