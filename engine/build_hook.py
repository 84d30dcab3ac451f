"""Compiles the modules that a batch runs for every state, when the package is built.

They stay plain Python, and work uncompiled too. Cython takes an annotation such as `dict` or `str`
to mean exactly that type, so in these modules what may be of a subclass is annotated as `Json`.
"""

import tempfile
from pathlib import Path
from typing import Any

from Cython.Build import cythonize
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from setuptools import Distribution, Extension


class CythonHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        engine = Path(self.root, "engine")
        self._scratch = tempfile.TemporaryDirectory()
        extensions = [
            Extension(
                name, [str(engine / f"{name.replace('.', '/')}.py")], extra_compile_args=["-g0"]
            )
            for name in self.config["modules"]
        ]
        directives = {"language_level": 3}
        modules = cythonize(
            extensions,
            build_dir=self._scratch.name,
            include_path=[str(engine)],
            compiler_directives=directives,
        )
        command: Any = Distribution({"ext_modules": modules}).get_command_obj("build_ext")
        command.build_temp, command.parallel, command.force = self._scratch.name, True, True
        command.build_lib = str(engine) if version == "editable" else self._scratch.name
        command.ensure_finalized()
        command.run()
        if version != "editable":
            build_data.update(pure_python=False, infer_tag=True)
            for file in command.get_outputs():
                build_data["force_include"][file] = str(Path(file).relative_to(command.build_lib))

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
