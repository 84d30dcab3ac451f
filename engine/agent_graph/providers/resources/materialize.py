"""Materializing a graph-action Resource: the only place where the product runs anything."""

import logging
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from agent_graph.core.errors import AgentGraphError, require_type
from agent_graph.core.logs import log
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.formats.files.writing import update_file
from agent_graph.formats.identity.canonical import stringify
from agent_graph.formats.identity.digests import check_revision, digest_of_bytes
from agent_graph.providers.definitions.model import Definitions, Resource
from agent_graph.providers.resources.locations import locate
from agent_graph.providers.resources.process import ProcessLimits, run
from agent_graph.records.route import ResourceLocation

_INHERITED = re.compile(
    "PATH|PATHEXT|SYSTEMROOT|WINDIR|COMSPEC|TMPDIR|TMP|TEMP|LANG|LC_ALL|LC_CTYPE|TZ"
)


@dataclass(frozen=True)
class Request:
    cache: Path
    revision: str
    workspace: Path
    input: Json
    environment: Mapping[str, str]
    process_limits: ProcessLimits


def materialize(definitions: Definitions, resource: Resource, request: Request) -> ResourceLocation:
    check_revision(request.revision)
    for text in chain(*request.environment.items()):
        require_type(str | bytes | os.PathLike, "a map of text", environment=text)
    if not resource.materializer:
        message = f"{resource.id} is a static Resource: locate it, and read its file"
        raise AgentGraphError("resource-static", message)
    if resource.protocol == "host-action":
        message = f"only the host can materialize {resource.id}: locate it to get the request"
        raise AgentGraphError("materializer-host-required", message)
    action, root = definitions.actions[resource.materializer], definitions.root
    content = run(
        f"the materializer {action.id}",
        ["sh", "-c", action.command] if action.command else action.script_words(root),
        action.working_directory(root, request.workspace),
        _environment(root, request),
        request.process_limits,
    )
    digest = digest_of_bytes(content)
    file = request.cache / (digest.removeprefix("sha256:") + _extension(resource.media_type))
    receipt = {
        "schema": "agent-graph.materialization.v1",
        "provider": definitions.id,
        "resource": resource.id,
        "revision": request.revision,
        "digest": digest,
        "mediaType": resource.media_type,
        "file": str(file),
    }
    update_file(file, content)
    update_file(file.with_suffix(".receipt.json"), json_bytes(receipt, indent=True) + b"\n")
    log(logging.INFO, "resource materialized", resource=resource.id, bytes=len(content))
    location = locate(definitions, resource, request.revision)
    return replace(location, digest=digest, file_path=file, materialize=None)


def _environment(root: Path, request: Request) -> dict[str, str]:
    return {
        **{name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)},
        **request.environment,
        "AGENT_GRAPH_PROVIDER_ROOT": str(root),
        "AGENT_GRAPH_WORKSPACE": str(request.workspace),
        "AGENT_GRAPH_REVISION": request.revision,
        "AGENT_GRAPH_INPUT": stringify(request.input),
    }


def _extension(media_type: str) -> str:
    if "json" in media_type:
        return ".json"
    if "markdown" in media_type:
        return ".md"
    return ".txt" if media_type.startswith("text/") else ".bin"
