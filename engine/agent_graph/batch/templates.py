"""Output lines with gaps for what differs between states of one kind.

A template is made from the real records, with markers where the identities go. So the fast path
has no second way of writing an Evaluation.
"""

import os
import re
from collections.abc import Callable
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from agent_graph.files.json_text import json_bytes
from agent_graph.kinds import Occasion
from agent_graph.projection import ALTERNATIVES, Projection, Ranked
from agent_graph.records.decision import Decision
from agent_graph.records.receipts import Receipts

_MARKER = os.urandom(12).hex()
_GAP = re.compile(f"{_MARKER}([0-9])")
_HEAD, _REVISION, _WORKSPACE, _FIRST_ROUTE = range(4)


class Template(NamedTuple):
    """`text % arrange((head, revision, workspace, *route ids))` is a line, short of its end."""

    text: str
    arrange: Callable[[tuple[str, ...]], tuple[str, ...]]
    counted: tuple[str, str | None, tuple[str, ...]]  # status, primary node, diagnostic codes


def template(projection: Projection, decision: Decision, ranked: Ranked, routes: bool) -> Template:
    revision = f"{_MARKER}{_REVISION}"
    marked = [
        (f"{_MARKER}{_FIRST_ROUTE + min(place, ALTERNATIVES)}", candidate)
        for place, (_, candidate) in enumerate(ranked)
    ]
    evaluation = projection.evaluation(decision, revision, marked)
    text = f'{_MARKER}{_HEAD},"evaluation":{json_bytes(evaluation.to_dict()).decode()}'
    if routes and marked:
        occasion = Occasion(revision, Path(f"{_MARKER}{_WORKSPACE}"), Receipts())
        text += f',"route":{json_bytes(projection.route(*marked[0], occasion).to_dict()).decode()}'
    codes = tuple(dict.fromkeys(diagnostic.code for diagnostic in evaluation.diagnostics))
    return Template(
        _GAP.sub("%s", text.replace("%", "%%")),
        itemgetter(*map(int, _GAP.findall(text))),
        (decision.status.value, ranked[0][1].key if ranked else None, codes),
    )
