# The public interface. Type checkers read this list, and `__init__.py` makes `__all__` from it.

from .api.graph import Graph as Graph
from .api.provider import Provider as Provider
from .api.provider import load as load
from .api.run_file import RunFile as RunFile
from .api.skills import SkillBinding as SkillBinding
from .api.skills import load_skill as load_skill
from .authoring.copies import import_scripts as import_scripts
from .authoring.copies import import_skill as import_skill
from .authoring.init import init_provider as init_provider
from .authoring.workflow import import_workflow as import_workflow
from .core.errors import AgentGraphError as AgentGraphError
from .core.errors import Diagnostic as Diagnostic
from .evaluator.execution_graphs.graph import ExecutionGraph as ExecutionGraph
from .evaluator.execution_graphs.model import ExecutionEdge as ExecutionEdge
from .evaluator.execution_graphs.model import ExecutionNode as ExecutionNode
from .explanation.record import Explanation as Explanation
from .formats.schemas.published import extract_schema as extract_schema
from .formats.schemas.published import schema_path as schema_path
from .formats.schemas.published import schema_paths as schema_paths
from .providers.resources.host_results import accept_host_result as accept_host_result
from .providers.resources.host_results import host_input_digest as host_input_digest
from .providers.resources.host_results import host_output_digest as host_output_digest
from .providers.resources.host_results import validate_host_result as validate_host_result
from .records.evaluation import Evaluation as Evaluation
from .records.receipts import ReadReceipt as ReadReceipt
from .records.route import ResourceLocation as ResourceLocation
from .records.route import Route as Route
from .records.run import Run as Run
from .records.state import State as State

__version__: str
