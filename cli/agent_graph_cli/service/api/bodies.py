"""What requests carry. These check the shape, and the library checks the meaning."""

from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, WithJsonSchema

from agent_graph import Json, Outcome, RunStage
from agent_graph.core import durations

# Facts may hold text that pydantic refuses, such as a lone surrogate, so it does not look inside.
Facts = Annotated[Any, WithJsonSchema({"type": "object"})]
Lease = Annotated[float, Field(gt=0, le=durations.LONGEST, description="In seconds.")]
OutcomeWord = Annotated[str, WithJsonSchema({"enum": [each.value for each in Outcome]})]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    by: Any = Field(None, description="It is ignored: an event's `by` is the token's name.")


class WithDetail(Body):
    detail: Any = Field(None, description="Any JSON, to keep in the event.")

    def given_detail(self) -> dict[str, Json]:
        """A detail of null is kept, so it differs from none."""
        return {"detail": self.detail} if "detail" in self.model_fields_set else {}


class Start(Body):
    graph: str
    entry: str = "default"
    id: str | None = None
    facts: Facts = None
    authorities: list[str] = []
    workspace: str = Field(".", description="Where its commands run. Give an absolute path.")


class Step(WithDetail):
    node: str
    outcome: OutcomeWord
    patch: Facts = None
    claim: int | None = None
    about: Facts = None
    revision: str | None = None


class Observation(Body):
    patch: Facts = Field(description="A JSON Merge Patch.")
    about: Facts = None


class Authorities(Body):
    authorities: list[str] = Field(validation_alias=AliasChoices("authorities", "set"))


class Reset(Body):
    node: str
    downstream: bool = False


class Cancellation(WithDetail):
    force: bool = False


class Migration(Body):
    rename: dict[str, str] = Field({}, description="New state keys, by the old.")


class ClaimRequest(Body):
    handlers: list[str] = []
    nodes: list[str] = []
    lease: Lease = 600
    wait: float = Field(0, ge=0, le=durations.LONGEST, description="Seconds, if there is no work.")


class Renewal(Body):
    lease: Lease = 600


class Listing(BaseModel):
    """The query of a list. Repeat `status` or `at` for several."""

    model_config = ConfigDict(extra="forbid")

    status: list[RunStage] = []
    at: list[str] = []
    waiting: bool = False
    limit: int = Field(100, ge=1, le=10_000)
    after: str | None = None
