"""Compiles durable-rules, and the modules that a batch runs for every state, into the package.

durable-rules is published only as source that does not build on Python 3.13, and a dependency
cannot be given a compiler flag. So its C core is fetched and compiled here.

Our modules stay plain Python, and work uncompiled too. Cython takes an annotation such as `dict` or
`str` to mean exactly that type, so in them what may be of a subclass is annotated as `Json`.
"""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from Cython.Build import cythonize
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from setuptools import Distribution, Extension

_VENDOR = "agent_graph.evaluator.session.vendor"


class CompilingHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        engine, scratch = Path(self.root, "engine"), Path(self._scratch.name)
        durable = _fetch(self.config["durable-rules"], scratch)
        modules = [_durable_core(durable), *_cythonized(self.config["modules"], engine, scratch)]
        command: Any = Distribution({"ext_modules": modules}).get_command_obj("build_ext")
        command.build_temp, command.parallel, command.force = str(scratch), True, True
        command.build_lib = str(engine if version == "editable" else scratch)
        command.ensure_finalized()
        command.run()
        if version != "editable":
            build_data.update(pure_python=False, infer_tag=True)
            included = build_data["force_include"]
            for file in command.get_outputs():
                included[file] = str(Path(file).relative_to(scratch))
            included[str(durable / "LICENSE")] = _VENDOR.replace(".", "/") + "/LICENSE"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()


def _fetch(requirement: str, folder: Path) -> Path:
    """The unpacked source. pip knows the user's index, and checks the requirement's hash."""
    (listing := folder / "requirements.txt").write_text(requirement)
    words = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
    words += ["--no-deps", "--no-binary=:all:", "--no-build-isolation"]
    if subprocess.run([*words, "--dest", folder, "--requirement", listing]).returncode:
        raise SystemExit(
            f"pip could not fetch the source of {requirement.split()[0]}. If PyPI is out of reach,"
            " set PIP_INDEX_URL to a mirror, or PIP_FIND_LINKS to a folder that has it."
        )
    (archive,) = folder.glob("*.tar.gz")
    with tarfile.open(archive) as source:
        source.extraction_filter = getattr(tarfile, "data_filter", None)  # new in Python 3.11.4
        source.extractall(folder)
    return folder / archive.name.removesuffix(".tar.gz")


def _durable_core(source: Path) -> Extension:
    return Extension(
        f"{_VENDOR}.durable_rules_engine",
        sorted(map(str, source.glob("src/*/*.c"))),
        include_dirs=[str(source / "src/rules")],
        # Python 3.13 removed PyEval_CallObject.
        define_macros=[("PyEval_CallObject", "PyObject_CallObject"), ("_GNU_SOURCE", "1")],
        extra_compile_args=["-std=c11", "-fcommon", "-g0", "-w"],
    )


def _cythonized(names: list[str], engine: Path, scratch: Path) -> list[Extension]:
    extensions = [
        Extension(name, [str(engine / f"{name.replace('.', '/')}.py")], extra_compile_args=["-g0"])
        for name in names
    ]
    return cythonize(
        extensions,
        build_dir=str(scratch),
        include_path=[str(engine)],
        compiler_directives={"language_level": 3},
    )
