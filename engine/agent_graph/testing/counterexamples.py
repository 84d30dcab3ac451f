"""Writing the Runs that violate properties, as scenarios and as a page."""

from collections.abc import Iterator
from functools import reduce
from pathlib import Path

from agent_graph.analysis.properties import Property
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.writing import write_file
from agent_graph.records.verification import PropertyResult, VerifyReport
from agent_graph.runs.moves import Playing
from agent_graph.search.conditions import as_list
from agent_graph.testing.generation import write_in_folder
from agent_graph.testing.recording import scenario_of

_COMMENT = "A Run that violates this property. It fails until the fault is mended."


def write_counterexamples(
    properties: list[Property], report: VerifyReport, folder: Path | None, page: Path | None
) -> Iterator[Path]:
    """Write each violating Run as a scenario in the `folder`, and the first as the `page`."""
    results = zip(properties, report.results, strict=True)
    found = [(c, r) for c, r in results if r.result == "violated" and r.moves is not None]
    for prop, result in found if folder else ():
        assert folder
        yield write_in_folder(folder, prop.name, _scenario(prop, result), _COMMENT)
    if page and found:
        write_file(page, _page(*found[0]).encode())
        yield page


def _page(prop: Property, result: PropertyResult) -> str:
    from agent_graph.explanation.page.run import run_page

    playing = _played(prop, result, result.told_moves)
    return run_page(playing.program, playing.run, violated=result)


def _played(prop: Property, result: PropertyResult, moves: Json) -> Playing:
    program = next(each for each in prop.programs if each.entry == result.entry)
    return reduce(Playing.after, moves, Playing.start(program))


def _scenario(prop: Property, result: PropertyResult) -> dict[str, Json]:
    """A scenario that fails until the fault is mended, or one of its moves is barred."""
    *moves, last = result.moves or [{"patch": {}}]
    host: dict[str, Json] = {}
    check: dict[str, Json]
    match prop.written:
        case {"when": premise, "then": conclusion}:
            check = {"holds": {"any": [{"not": premise}, conclusion]}}
        case {"never": condition}:
            check = {"holds": {"not": condition}}
        case {"atMostOnce": keys}:
            tried = _played(prop, result, result.moves).tried
            again = [{"offered": key} for key in as_list(keys) if key in tried]
            check = {"holds": {"not": {"any": again}}}
        case {"alwaysPossible": condition}:
            check = {"possible": condition}
            written = prop.place.document.value
            host = {f: written[f] for f in ("assume", "changing", "without") if f in written}
        case _:
            check = {"refused": "route-stale"}
    fields = {**host, "passesIfNotOffered": True, "moves": [*moves, {**last, **check}]}
    return scenario_of(prop.name, result.graph, result.entry, **fields)
