"""The JSON that a change of a Run gives, on the command line and over HTTP alike."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import agent_graph
from agent_graph import Claim, Json, Run, RunStatus


def run_result(run: Run | agent_graph.RunSnapshot) -> dict[str, Json]:
    """A stored Run is also under `run`, as it is in the result of each of its changes."""
    written = run.to_dict()
    return written if isinstance(run, Run) else written | {"run": written}


def status_result(
    run: Run | agent_graph.RunSnapshot,
    status: RunStatus,
    address: Mapping[str, str] = {},
    claim: Claim | None = None,
) -> dict[str, Json]:
    """A new `claim` has its own Route in place of the primary one."""
    about = {"id": run.id, **address, "updatedAt": run.updated_at, "outcomes": run.outcomes}
    if not isinstance(run, Run):
        about = run.to_dict() | about
    if claim and claim.route:
        status = replace(status, route=claim.route)
    result = {"run": about | {"status": status.status}, **status.to_dict()}
    return result | {"claim": claim.to_dict()} if claim else result
