"""`build`"""

from argparse import Namespace

from agent_graph.core.text import counted
from agent_graph_cli.options import add_allow, provider_of
from agent_graph_cli.output import emit
from agent_graph_cli.parser import Commands


def declare(commands: Commands) -> None:
    parser = commands.add("build", "copy the reachable files into a verifiable bundle", _build)
    add, folder = parser.add_argument, "dist/provider"
    add("output", nargs="?", default=folder, metavar="OUTPUT", help=f"default: {folder}")
    add_allow(parser)
    add("--without-policy", action="store_true", help="for the JavaScript implementation")


def _build(options: Namespace) -> None:
    bundle = provider_of(options).build(
        options.output, allow=options.allow, with_policy=not options.without_policy
    )
    name, files = " ".join(bundle.provider.values()), counted(len(bundle.files), "file")
    emit(options, bundle, lambda: [f"built {name} in {options.output}: {files}", bundle.digest])
