"""What a host returns for a host-action Resource. Such a Resource is never executed here."""

from collections.abc import Mapping

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.formats.files.document import Document
from agent_graph.formats.identity.digests import digest
from agent_graph.formats.schemas.exchange import HOST_ACTION_RESULT
from agent_graph.formats.schemas.validation import check_schema
from agent_graph.records.receipts import ReadReceipt
from agent_graph.records.route import ResourceLocation

HostResult = Mapping[str, Json] | Document
GivenLocation = ResourceLocation | Mapping[str, Json]


def host_input_digest(location: GivenLocation) -> str:
    """The `input_digest` that a result for this location must have."""
    request = _request(_read(location))
    return digest({"handler": request["handler"], "input": request["input"]})


def host_output_digest(result: HostResult) -> str:
    """The digest of a result's output, whether that is inline or a managed resource."""
    output = _checked(result)["output"]
    return digest(output["inline"]) if "inline" in output else str(output["resource"]["digest"])


def validate_host_result(location: GivenLocation, result: HostResult) -> None:
    """Raise unless the result answers exactly this location's request."""
    location = _read(location)
    request, answer = _request(location), _checked(result)
    for code, field, given, wanted in (
        ("handler-mismatch", "handler", answer["handler"], request["handler"]),
        ("input-stale", "input_digest", answer["input_digest"], host_input_digest(location)),
        (
            "output-schema-mismatch",
            "output.schema",
            answer["output"]["schema"],
            request["output_schema"],
        ),
    ):
        if given != wanted:
            message = f"the result's {field} is {given}, but {location.id} needs {wanted}"
            raise AgentGraphError(f"host-action-{code}", message)


def accept_host_result(location: GivenLocation, result: HostResult) -> ReadReceipt:
    """Validate a result, and give the receipt that makes the Resource `current` in its Route."""
    validate_host_result(location := _read(location), result)
    return ReadReceipt(location.id, host_output_digest(result), location.revision)


def _read(location: GivenLocation) -> ResourceLocation:
    if isinstance(location, ResourceLocation):
        return location
    return ResourceLocation.from_dict(location)


def _request(location: ResourceLocation) -> Mapping[str, Json]:
    if location.protocol != "host-action" or not location.materialize:
        message = f"{location.id} is a {location.protocol} Resource, not a host-action one"
        raise AgentGraphError("host-action-location-invalid", message)
    return location.materialize


def _checked(result: HostResult) -> Json:
    document = Document.given("the host result", result)
    check_schema(document, HOST_ACTION_RESULT)
    return document.value
