"""Packs a wheel and what it needs into one file: `python -m cli.standalone.pack WHEEL OUTPUT`."""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from cli.standalone import launcher
from cli.standalone.notices import LICENCE_TEXTS, notices, standard_texts


def pack(wheel: str, output: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        site, packed = Path(scratch, "site"), Path(scratch, "packed.pyz")
        _run("pip", "install", "--quiet", "--no-compile", "--target", site, wheel)
        shutil.rmtree(site / "bin", ignore_errors=True)  # its scripts name the builder's Python
        for origin in site.glob("*.dist-info/direct_url.json"):  # it names the wheel's folder
            origin.unlink()
        settings = "--reproducible", "--compile-pyc", "--entry-point", "agent_graph_cli.main:main"
        _run("shiv", *settings, "--site-packages", site, "--output-file", packed)
        main = Path(launcher.__file__).read_text()
        main = main.replace("NEEDED = None", f"NEEDED = {launcher.this_python()!r}")
        _run("pip", "download", "--quiet", "--no-deps", "--dest", scratch, LICENCE_TEXTS)
        third_parties = notices(site, standard_texts(*Path(scratch).glob("*.whl")))
        _repack(packed, output, {"__main__.py": main, "THIRD-PARTY-NOTICES.txt": third_parties})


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
