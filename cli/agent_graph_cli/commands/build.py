"""`build`"""

from argparse import Namespace

from agent_graph.core.text import counted
from agent_graph_cli.declaring import Commands
from agent_graph_cli.options import provider_of
from agent_graph_cli.output import emit


def declare(commands: Commands) -> None:
    parser = commands.add("build", "copy the reachable files into a verifiable bundle", _build)
    parser.add_argument(
        "output",
        nargs="?",
        default="dist/provider",
        metavar="OUTPUT",
        help="default: dist/provider",
    )


def _build(options: Namespace) -> None:
    bundle = provider_of(options).build(options.output)
    name, files = " ".join(bundle.provider.values()), counted(len(bundle.files), "file")
    emit(options, bundle, lambda: [f"built {name} in {options.output}: {files}", bundle.digest])
