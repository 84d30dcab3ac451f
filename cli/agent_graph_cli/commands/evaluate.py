"""`evaluate`"""

from argparse import Namespace

from agent_graph.core.logs import warn
from agent_graph_cli.options import add_state, situation_of
from agent_graph_cli.output import emit
from agent_graph_cli.parser import Commands
from agent_graph_cli.views import evaluation_lines


def declare(commands: Commands) -> None:
    add_state(commands.add("evaluate", "say what may happen next", _evaluate))


def _evaluate(options: Namespace) -> None:
    situation = situation_of(options, is_acted_on=True)
    if situation.run and situation.run.is_cancelled and options.at is None:
        warn("the Run was cancelled, so none of this is to be done", code="run-finished")
    evaluation = situation.graph.evaluate(situation.state)
    emit(options, evaluation, lambda: evaluation_lines(evaluation))
