"""Turning a candidate's Actions and Resources into what its Route tells the host."""

from typing import Any

from agent_graph.evaluator.program import Candidate, Plan, RouteContext
from agent_graph.providers.definitions.model import Action, Definitions
from agent_graph.providers.resources import locate, locate_file
from agent_graph.records.route import (
    PlannedAction,
    PlannedCommand,
    ResourceLocation,
    RouteAction,
    RouteGate,
    RouteResources,
)


class Planner:
    def __init__(self, definitions: Definitions, context: RouteContext) -> None:
        self._definitions = definitions
        self._context = context

    def plan(self, candidate: Candidate) -> Plan:
        node = self._definitions.graphs[candidate.graph].nodes[candidate.node]
        work = node.work_for(candidate.resolution)
        required, recommended = self._locations(work.required), self._locations(work.recommended)
        if planned := self._planned(work.action):
            skill = (planned.action.skill,) if planned.action.skill else ()
            resources = RouteResources(skill + required, recommended)
            return Plan(resources, planned.action, planned.command_plan)
        assert node.gate and candidate.resolution
        gate = RouteGate(
            node.gate.id,
            node.gate.prompt,
            node.gate.authority,
            node.gate.delegatable,
            candidate.resolution,
            self._planned(work.inspection),
            self._planned(work.resolution),
        )
        return Plan(RouteResources(required, recommended), gate=gate)

    def _locations(self, paths: tuple[str, ...]) -> tuple[ResourceLocation, ...]:
        revision, _, receipts = self._context
        resources = (self._definitions.resources[path] for path in paths)
        return tuple(receipts.mark(locate(self._definitions, each, revision)) for each in resources)

    def _planned(self, path: str | None) -> PlannedAction | None:
        if path is None:
            return None
        action = self._definitions.actions[path]
        skill = f"skill.{action.skill_name or 'agent-skill'}"
        schema = "schema", "application/schema+json"
        summary = RouteAction(
            action.id,
            action.runner,
            action.effect,
            action.handler,
            self._file(action.skill, skill, "skill", "text/markdown"),
            self._file(action.input_schema, f"schema.{action.id}.input", *schema),
            self._file(action.output_schema, f"schema.{action.id}.output", *schema),
        )
        return PlannedAction(summary, () if action.skill else (self._command(action),))

    def _file(self, path: str | None, *identity: Any) -> ResourceLocation | None:
        if path is None:
            return None
        return self._context.receipts.mark(locate_file(self._definitions, path, *identity))

    def _command(self, action: Action) -> PlannedCommand:
        root, command = self._definitions.root, action.command
        if action.entry:
            program, *words = action.script_words(root)
            command = " ".join([program, *map(_quoted, words)])
        folder = action.working_directory(root, self._context.workspace)
        return PlannedCommand(command, action.handler, action.effect, action.cwd, folder)


def _quoted(word: str) -> str:
    """Unlike `shlex.quote`, it quotes every word, as the JavaScript implementation does."""
    return "'" + word.replace("'", "'\"'\"'") + "'"
