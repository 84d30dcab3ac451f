# A mask here is little-endian bytes, with a bit for each row. `deepest` limits the nesting.

from collections.abc import Callable, Mapping
from typing import NewType

_Trie = NewType("_Trie", object)
_Collation = tuple[bytes, Mapping[str, bytes], Mapping[str, bytes]]
"""The rank of each byte, or 0; and primary and whole sort keys, for text with a byte of rank 0."""
_Columns = tuple[tuple[bytes, ...], bytes, int]
"""Keys in JSON, kinds, and `deepest`. A kind is j for JSON text, v for a value, - for a column that
is ignored, or ! for one that must be empty."""

FACTS: int
OUTCOMES: int
AUTHORITIES: int
UNDERSTOOD: int
STRAYING: int
FIRST_FREE_SLOT: int
OUTCOME_WORDS: tuple[str, ...]

def trie(branches: tuple[tuple[int, bytes, int], ...], slots: int, /) -> _Trie:
    """What to look for in states. A branch is a parent's slot, some text, and a slot of its own.

    Below `FACTS` the text is a key or an index or, if the parent is written `~slot`, a scalar's
    canonical JSON. Below `AUTHORITIES` it is a name. Below `OUTCOMES` it is a state key, whose slot
    is the first of one for each of `OUTCOME_WORDS`.
    """

def line_starts(text: bytes, /) -> bytes:
    """The offset of each piece of `text.split(b"\\n")`, and of one more, as 64-bit integers."""

def object_lines(text: bytes, start: int, /) -> tuple[bytes, int]:
    """The whole objects that follow one another from `start`, as lines, and where the rest starts.

    Only brackets and strings are scanned. A line break in an object becomes a tab.
    """

def read(
    text: bytes,
    trie: _Trie,
    collation: _Collation,
    deepest: int,
    identity_template: tuple[bytes, ...],
    provider_graph_entry: tuple[bytes, ...],
    keep: tuple[bytes, ...],
    drop_nulls: bool,
    rows_are_facts: bool,
    /,
) -> tuple[
    dict[int, bytes], list[bytes], list[bytes], dict[int, str], dict[int, str], dict[str, object]
]:
    """Masks by slot, and then the fields of a `Scan` from `labels` on. Each line is a row.

    The results for a row that is not in the mask of `UNDERSTOOD` are meaningless.
    """

def write(
    first_line: int,
    columns: tuple[tuple[bytes, ...], ...],
    forms: tuple[tuple[bytes, bytes], ...],
    candidates: tuple[tuple[bytes, bytes, bytes, int, bytes], ...],
    notes: tuple[tuple[bytes, bytes], ...],
    most_listed: int,
    /,
) -> tuple[bytes, list[int]]:
    """Each row's form, filled in and joined; and how often each candidate is the primary Route.

    A form or a note is a mask and a template. A candidate is a mask, the templates of its summary
    and its Route, its standing, and the start of its identity. The first column has the revisions.
    """

def csv_row(line: bytes, columns: _Columns, delimiter: bytes, has_escapes: bool, /) -> bytes | None:
    """A row that is all on this line as a JSON object, or None if anything about it is unusual."""

def table_row(
    cells: tuple[object, ...], columns: _Columns, dumps: Callable[[object], bytes], /
) -> bytes | None:
    """As `csv_row`, for cells that are Python values.

    A cell that is None is left out. `dumps` writes every cell that is not JSON text already.
    """

def canonical(text: bytes, collation: _Collation, deepest: int, /) -> bytes | None:
    """The canonical JSON of some JSON text, or None if it is not understood."""

def sha256(text: bytes, /) -> bytes:
    """For a short text, `hashlib` takes longer to set up than this takes in all."""

def is_plain(value: object, deepest: int, word_type: type[str], /) -> bool:
    """Whether it is made only of JSON values of the built-in types, and of `word_type`."""

def is_run(text: bytes, deepest: int, /) -> bool:
    """True means that the text is a valid Run. A few unusual valid Runs give False."""
