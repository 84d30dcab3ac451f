"""Packs a wheel and what it needs into one file: `python -m cli.standalone.pack WHEEL OUTPUT`."""

import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

from cli.standalone import launcher
from cli.standalone.notices import notices

# Its one extension holds every solver, and Lingeling's terms forbid commercial use.
_LEFT_OUT = "python-sat"


def pack(wheel: str, output: Path) -> None:
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    needed = [each for each in project["dependencies"] if not each.startswith(_LEFT_OUT)]
    with tempfile.TemporaryDirectory() as scratch:
        site, packed = Path(scratch, "site"), Path(scratch, "packed.pyz")
        for wanted in (["--no-deps", wheel], needed):
            _run("pip", "install", "--quiet", "--no-compile", "--target", site, *wanted)
            shutil.rmtree(site / "bin", ignore_errors=True)  # its scripts name the builder's Python
        for origin in site.glob("*.dist-info/direct_url.json"):  # it names the wheel's folder
            origin.unlink()
        settings = "--reproducible", "--compile-pyc", "--entry-point", "agent_graph_cli.main:main"
        _run("shiv", *settings, "--site-packages", site, "--output-file", packed)
        main = Path(launcher.__file__).read_text()
        main = main.replace("NEEDED = None", f"NEEDED = {launcher.this_python()!r}")
        _repack(packed, output, {"__main__.py": main, "THIRD-PARTY-NOTICES.txt": notices(site)})


def _run(module: str, *arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", module, *arguments], check=True)


def _repack(packed: Path, output: Path, texts: dict[str, str]) -> None:
    """shiv has no way to run code before its own, or to put a file at the top of the archive."""
    output.write_text("#!/usr/bin/env python{}.{}\n".format(*sys.version_info))
    with zipfile.ZipFile(packed) as source, zipfile.ZipFile(output, "a") as target:
        for name, text in texts.items():
            target.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
        for entry in source.infolist():
            if entry.filename not in texts:
                target.writestr(entry, source.read(entry))
    output.chmod(0o755)


if __name__ == "__main__":
    pack(sys.argv[1], Path(sys.argv[2]))
