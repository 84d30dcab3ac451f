"""Coverage-guided fuzzing of the kernel, which `make fuzz` has built with sanitizers.

An input's first byte chooses what reads the rest. Any result must be that of the Python path.
"""

import _testcapi
import json
import random
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import atheris

from agent_graph import Run
from agent_graph.batch.input.rows import kernel_columns
from agent_graph.core import limits
from agent_graph.evaluator.agent_graphs.scanner import Scanner
from agent_graph.evaluator.program.projection import Projection
from agent_graph.formats.identity.canonical import KERNEL_COLLATION, plain_canonical_json
from agent_graph.kernel import native
from tests.support.kernel import (
    READINGS,
    RUN,
    assert_same_answers,
    assert_same_rows,
    every_check,
    random_line,
)

DEEPEST = limits.NESTING.most
COLUMNS = kernel_columns(["", "id", "facts", ""], "-vj!")

scratch = tempfile.TemporaryDirectory()
provider = every_check(Path(scratch.name))
program = provider.graph("main")._program
scanner = Scanner(Projection(program), program.compiled.checks.values(), ["ship"])


def one_value(data):
    if written := native.canonical(data, KERNEL_COLLATION, DEEPEST):
        assert written == plain_canonical_json(json.loads(data.decode(), parse_int=float))
    if native.is_run(data, DEEPEST):
        Run.from_dict(json.loads(data))


def whole_batch(options, data):
    """It is slow, so it is left for lines of which the kernel reads some."""
    reading = options.get("keep", ()), options.get("drop_nulls"), options.get("rows_are_facts")
    if scanner.scan(tuple(data.split(b"\n")), *reading).understood:
        assert_same_answers(provider, b"{}\n" + data, **options)


def csv_rows(data):
    assert_same_rows(b"id,facts,a\n" + data)
    native.csv_row(data, COLUMNS, b";", len(data) % 2)
    native.table_row((None, data, data.decode(errors="replace"), None), COLUMNS, bytes)


def templates(data):
    mask = data[:1] or b"\0"
    candidates = tuple((mask, data, data[::-1], byte % 3, data) for byte in data[:12])
    native.write(1, ((data,) * 8,), ((mask, data),), candidates, ((mask, data),), 4)


def failed_allocation(data):
    lines = tuple(data[1:].split(b"\n"))
    expected, at = scanner.scan(lines, ["a"]), data[0] if data else 0
    with suppress(MemoryError):
        try:
            _testcapi.set_nomemory(at, at + 1)
            scan = scanner.scan(lines, ["a"])
        finally:
            _testcapi.remove_mem_hooks()
        for row in range(len(lines)):
            assert not scan.understood >> row & 1 or scan.revisions[row] == expected.revisions[row]


TARGETS = [one_value, csv_rows, templates, failed_allocation]
TARGETS += [partial(whole_batch, options) for options in READINGS]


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
