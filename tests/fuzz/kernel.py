"""Coverage-guided fuzzing of the kernel, which `make fuzz` has built with sanitizers.

An input's first byte chooses what reads the rest. Any result must be that of the Python path.
"""

import _testcapi
import json
import random
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path

import atheris

from agent_graph import Run
from agent_graph.batch.lines import LineOptions
from agent_graph.batch.read import ChunkRows
from agent_graph.core import limits
from agent_graph.evaluator.agent_graphs.masks import Scanner, members
from agent_graph.formats.identity.canonical import KERNEL_COLLATION, plain_canonical_json
from agent_graph.kernel import native
from agent_graph.sources.chunks import Chunk
from agent_graph.sources.rows import kernel_columns
from tests.support.kernel import (
    RUN,
    assert_same_rows,
    assert_same_values,
    every_check,
    random_line,
    without_kernel,
)

DEEPEST = limits.NESTING.most
COLUMNS = kernel_columns(["", "id", "facts", ""], "-vj!")
READINGS = (
    LineOptions(),
    LineOptions(("a", "id"), drop_nulls=True),
    LineOptions(("B",), rows_are_facts=True),
)

scratch = tempfile.TemporaryDirectory()
provider = every_check(Path(scratch.name))
program = provider.graph("main")._program
scanner = Scanner(program, program.compiled.checks.values(), ["ship"])


def one_value(data):
    if written := native.canonical(data, KERNEL_COLLATION, DEEPEST):
        assert written == plain_canonical_json(json.loads(data.decode(), parse_int=float))
    if native.is_run(data, DEEPEST):
        Run.from_dict(json.loads(data))


def lines(reading, data):
    """Only the lines that the kernel reads are given to Python, which is far slower."""
    each = data.split(b"\n")
    assert list(Chunk(1, data).line_starts()) == [0, *accumulate(len(line) + 1 for line in each)]
    understood = scanner.scan(
        data, reading.keep, reading.drop_nulls, reading.rows_are_facts
    ).understood
    if understood:
        chunk = Chunk(1, b"\n".join(members(understood, each)))
        native_result = contents(ChunkRows(chunk, reading, program, scanner))
        with without_kernel():
            plain = ChunkRows(chunk, replace(reading, uses_kernel=False), program, scanner)
        assert native_result == contents(plain)


def contents(rows):
    masks = rows.masks
    passing = list(map(masks.passing, program.compiled.checks.values()))
    recorded = list(map(masks.recorded, program.outline.nodes))
    return rows.states, rows.labels, rows.revisions, passing, recorded, masks.holding("ship")


def csv_rows(data):
    assert_same_rows(b"id,facts,a\n" + data)
    native.csv_row(data, COLUMNS, b";", len(data) % 2)
    native.table_row((None, data, data.decode(errors="replace"), None), COLUMNS, bytes)


def templates(data):
    mask = data[:1] or b"\0"
    candidates = tuple((mask, data, data[::-1], byte % 3, data) for byte in data[:12])
    native.write(1, ((data,) * 8,), ((mask, data),), candidates, ((mask, data),), 4)


def failed_allocation(data):
    expected, at = scanner.scan(data[1:], ["a"]), data[0] if data else 0
    with suppress(MemoryError):
        try:
            _testcapi.set_nomemory(at, at + 1)
            scan = scanner.scan(data[1:], ["a"])
        finally:
            _testcapi.remove_mem_hooks()
        for row in range(len(scan.revisions)):
            assert not scan.understood >> row & 1 or scan.revisions[row] == expected.revisions[row]


TARGETS = [one_value, csv_rows, assert_same_values, templates, failed_allocation]
TARGETS += [partial(lines, each) for each in READINGS]


def fuzz(data):
    if data:
        TARGETS[data[0] % len(TARGETS)](data[1:])


def write_seeds(corpus):
    rng = random.Random(0)
    seeds = [random_line(rng) for _ in range(40)]
    seeds += [json.dumps(RUN).encode(), b'{"facts":{"a":%b}}' % (b"[" * 198 + b"]" * 198)]
    seeds += [b'a,"{""a"":1}",b\n', b'a,"{\\"a\\":1}","b"\n' * 2, b"\xffP\xffA\xffN\xffR\xffI\xff0"]
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        for target in range(len(TARGETS)):
            (corpus / f"seed-{target}-{number}").write_bytes(bytes([target]) + seed)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
    atheris.Setup(sys.argv, fuzz, internal_libfuzzer=False)
    atheris.Fuzz()
