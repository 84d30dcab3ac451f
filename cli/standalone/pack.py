"""Packs a wheel, its dependencies and their licence notices into one file.

python -m cli.standalone.pack WHEEL OUTPUT
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from importlib.metadata import Distribution, distributions
from pathlib import Path

from cli.standalone import launcher

LICENCE_TEXTS = "licensedcode-data==33.0.0"  # ScanCode's database, for code that comes with none

_NOTICE_FILE = re.compile(r"(^|/)(licen[cs]e|copying|notice|authors)", re.IGNORECASE)
_RULE = "=" * 80
_PREFACE = """\
This file holds the packages below, unchanged, each under its own licence. The source of each is
published under that name and version on the Python Package Index, and at the addresses given.

agent-graph-rules holds the compiled core of durable-rules, yyjson, the SHA-256 of the LZMA SDK, and
a table of ICU's order of characters. Their notices are among its files below.

Code that is "built in" to a package, and a package with no licence file, is the copyright of the
authors named for it. The text of each licence that they name is at the end.
"""


def notices(site: Path, texts: Mapping[str, str]) -> str:
    """`texts` are the standard texts of licences, by SPDX id."""
    packed = sorted(distributions(path=[str(site)]), key=lambda each: each.name.lower())
    named: set[str] = set()
    lines = [line for each in packed for line in _notice(each, named)]
    if unknown := sorted(named - texts.keys()):
        raise SystemExit(f"there is no text of the licence {unknown[0]}, so nothing is packed")
    standard = (f"{_RULE}\nThe licence {name}\n\n{texts[name]}" for name in sorted(named))
    return "\n".join([_PREFACE, *lines, *standard])


def standard_texts(database: Path) -> dict[str, str]:
    """From the wheel of `LICENCE_TEXTS`, where each licence is YAML front matter and its text."""
    with zipfile.ZipFile(database) as wheel:
        names = (name for name in wheel.namelist() if name.endswith(".LICENSE"))
        parts = [wheel.read(name).decode().partition("\n---\n") for name in names]
    keyed = ((re.search(r"^spdx_license_key: (\S+)", head, re.M), text) for head, _, text in parts)
    return {key[1]: text.strip("\n") + "\n" for key, text in keyed if key}


def _notice(distribution: Distribution, named: set[str]) -> Iterator[str]:
    """One distribution's notice. It adds to `named` the licences for which it has no text."""
    files = [
        file
        for file in distribution.files or ()
        if _NOTICE_FILE.search(file.as_posix()) and file.suffix not in (".py", ".pyc")
    ]
    metadata = distribution.metadata
    licences = [*metadata.get_all("License-Expression", []), *metadata.get_all("License", [])]
    licences = [each for each in licences if each != "UNKNOWN"]
    if not (files or licences):
        raise SystemExit(f"{distribution.name} states no licence, so it cannot be packed")
    if not files:
        named.update(_spdx_ids(licences[0]))
    yield f"{_RULE}\n{distribution.name} {distribution.version}"
    yield from (f"Licence: {each}" for each in licences)
    for field in ("Author", "Author-email", "Home-page", "Project-URL"):
        yield from (f"{field}: {value}" for value in metadata.get_all(field, []))
    yield from _built_in(distribution, named)
    for file in files:
        yield f"\n--- {file.as_posix()}\n\n{file.read_binary().decode(errors='replace')}"


def _built_in(distribution: Distribution, named: set[str]) -> Iterator[str]:
    """Others' code inside it: bundled libraries, and what its bill of materials lists."""
    for file in distribution.files or ():
        if file.parts[0].endswith(".libs"):
            yield f"Bundled: {file.name}"
        elif file.name.endswith(".cyclonedx.json"):
            for part in json.loads(file.read_text()).get("components", ()):
                stated = part.get("licenses", ())
                terms = " AND ".join(e.get("expression") or e["license"]["id"] for e in stated)
                named.update(_spdx_ids(terms))
                sources = [
                    e["url"] for e in part.get("externalReferences", ()) if e["type"] == "vcs"
                ]
                by = ", ".join([part.get("author", "its contributors"), *sources])
                yield f"Built in: {part['name']} {part['version']} ({terms}), by {by}"


def _spdx_ids(expression: str) -> set[str]:
    return set(re.findall(r"[\w.-]+", expression)) - {"AND", "OR", "WITH"}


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
