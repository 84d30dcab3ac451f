"""Who may do what. Every role may read, and an operator may do everything."""

from typing import Annotated, Any

from fastapi import Depends, Request

from agent_graph import AgentGraphError, Role, StoredRun, TokenHolder


def may_act_as(caller: TokenHolder, *roles: Role) -> bool:
    return caller.role == "operator" or caller.role in roles


def _caller_with(*roles: Role) -> Any:
    async def checked(request: Request) -> TokenHolder:
        caller: TokenHolder = request.state.caller
        if not may_act_as(caller, *roles):
            allowed = " or ".join(dict.fromkeys([*roles, "operator"]))
            raise _forbidden(caller, f"this is for the role {allowed}")
        return caller

    return Depends(checked)


Worker = Annotated[TokenHolder, _caller_with("worker")]
Approver = Annotated[TokenHolder, _caller_with("approver")]
WorkerOrApprover = Annotated[TokenHolder, _caller_with("worker", "approver")]
Host = Annotated[TokenHolder, _caller_with("host")]
Operator = Annotated[TokenHolder, _caller_with("operator")]


def require_own_claim(
    caller: TokenHolder, run: StoredRun, number: int, node: str | None = None
) -> None:
    """A claim never changes hands, so this holds for the change that follows too."""
    if caller.role == "operator":
        return
    event = run.event(number)
    if not (event and event["type"] == "node.claimed" and event["detail"]["by"] == caller.name):
        raise _forbidden(caller, f"claim {number} of this Run is not theirs")
    if node not in (None, event["node"]):
        raise _forbidden(caller, f"their claim {number} is on {event['node']}")


def require_may_step(
    caller: TokenHolder, run: StoredRun, node: str, claim: int | None, *, says_what_about: bool
) -> None:
    if caller.role == "worker":
        if claim is None:
            raise _forbidden(caller, "may step only under a claim of their own")
        require_own_claim(caller, run, claim, node)
    elif caller.role == "approver":
        kind = run.snapshot().select().node_kinds().get(node, "gate")  # or the Run says it has none
        if kind != "gate" or claim is not None:
            raise _forbidden(caller, "may step only a Gate, and with no claim")
        if not says_what_about:
            message = "an approver must say what they saw, by about or revision"
            raise AgentGraphError("request-invalid", message)


def _forbidden(caller: TokenHolder, why: str) -> AgentGraphError:
    return AgentGraphError("role-forbidden", f"{caller.name} has the role {caller.role}, and {why}")
