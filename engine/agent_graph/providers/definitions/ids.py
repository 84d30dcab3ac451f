"""Guessing the file that an author means, who wrote an id where a path belongs."""

import re
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

_ID = re.compile(r"""\bid["']?: *["']?([\w./-]+)""")
_MOST_FILES = 2000


def files_by_id(root: Path) -> dict[str, str]:
    """The files near the root, each under the first id in its text. Only for messages."""
    found: dict[str, str] = {}
    nearby = chain.from_iterable(map(root.glob, ("*", "*/*", "*/*/*")))
    with suppress(OSError):
        for file in sorted(islice(nearby, _MOST_FILES)):
            if file.suffix in (".yaml", ".yml", ".json", ".md") and file.is_file():
                with file.open(encoding="utf-8", errors="replace") as text:
                    if declared := _ID.search(text.read(4096)):
                        found.setdefault(declared[1], file.relative_to(root).as_posix())
    return found
