"""Evaluate, explain and test Agent Graph workflows with a rule engine.

    provider = agent_graph.load("provider.yaml")
    report = provider.graph("report")
    report.evaluate(agent_graph.State(facts={"report": {"digest": "d"}})).primary_route

The names in `__all__`, and the records that they return, are the whole public interface.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agent_graph.authoring.copies import import_scripts, import_skill
    from agent_graph.authoring.init import init_provider
    from agent_graph.authoring.workflow import import_workflow
    from agent_graph.bundles.skills import SkillBinding, load_skill
    from agent_graph.errors import AgentGraphError, Diagnostic
    from agent_graph.execution.graph import ExecutionGraph
    from agent_graph.execution.model import ExecutionEdge, ExecutionNode
    from agent_graph.explanation.record import Explanation
    from agent_graph.graph import Graph
    from agent_graph.provider import Provider, load
    from agent_graph.records.evaluation import Evaluation
    from agent_graph.records.receipts import ReadReceipt
    from agent_graph.records.route import ResourceLocation, Route
    from agent_graph.records.state import State
    from agent_graph.resources.host_results import (
        accept_host_result,
        host_input_digest,
        host_output_digest,
        validate_host_result,
    )
    from agent_graph.runs.file import RunFile
    from agent_graph.runs.run import Run
    from agent_graph.schemas import extract_schema, schema_path, schema_paths

__version__ = "0.1.0"
__all__ = [
    "AgentGraphError",
    "Diagnostic",
    "Evaluation",
    "ExecutionEdge",
    "ExecutionGraph",
    "ExecutionNode",
    "Explanation",
    "Graph",
    "Provider",
    "ReadReceipt",
    "ResourceLocation",
    "Route",
    "Run",
    "RunFile",
    "SkillBinding",
    "State",
    "accept_host_result",
    "extract_schema",
    "host_input_digest",
    "host_output_digest",
    "import_scripts",
    "import_skill",
    "import_workflow",
    "init_provider",
    "load",
    "load_skill",
    "schema_path",
    "schema_paths",
    "validate_host_result",
]

# A name is imported when it is first used, so that each command loads only what it needs.
_HOMES = {
    "authoring.copies": ("import_scripts", "import_skill"),
    "authoring.init": ("init_provider",),
    "authoring.workflow": ("import_workflow",),
    "bundles.skills": ("SkillBinding", "load_skill"),
    "errors": ("AgentGraphError", "Diagnostic"),
    "execution.graph": ("ExecutionGraph",),
    "execution.model": ("ExecutionEdge", "ExecutionNode"),
    "explanation.record": ("Explanation",),
    "graph": ("Graph",),
    "provider": ("Provider", "load"),
    "records.evaluation": ("Evaluation",),
    "records.receipts": ("ReadReceipt",),
    "records.route": ("ResourceLocation", "Route"),
    "records.state": ("State",),
    "resources.host_results": (
        "accept_host_result",
        "host_input_digest",
        "host_output_digest",
        "validate_host_result",
    ),
    "runs.file": ("RunFile",),
    "runs.run": ("Run",),
    "schemas": ("extract_schema", "schema_path", "schema_paths"),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
