"""A plain model of evaluation, to compare the rules with. It shares no code with the product."""

from typing import NamedTuple

MISSING = object()


class Result(NamedTuple):
    status: str
    outcome: str | None
    candidates: dict  # state key to availability
    diagnostics: list
    reached: dict  # state key to outcome


def holds(checks, facts):
    return all(_holds(check, facts) for check in checks)


def _holds(check, value):
    for segment in check["path"].split("."):
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        value = value.get(segment, MISSING) if isinstance(value, dict) else MISSING
    if "exists" in check:
        return (value is not MISSING) == check["exists"]
    return value == check["equals"] and isinstance(value, bool) == isinstance(check["equals"], bool)


def evaluate(graphs, state, graph="main", entry="default", prefix=""):
    facts, recorded = state.get("facts", {}), state.get("outcomes", {})
    nodes = {node["id"]: node for node in graphs[graph]["nodes"]}
    repeats = [edge for edge in graphs[graph]["edges"] if edge.get("kind") == "repeat"]
    ordinary = [edge for edge in graphs[graph]["edges"] if edge not in repeats]
    outcomes = {graphs[graph]["entrypoints"][entry]: None}
    children, diagnostics = [], []

    def ready(name):
        return holds(nodes[name].get("requiresFacts", []), facts)

    def matches(edge):
        return outcomes.get(edge["from"]) in edge.get("outcomes", ["completed"])

    def settle(name):
        node, key = nodes[name], f"{prefix}{graph}/{name}"
        if not ready(name):
            diagnostics.append("required-fact-missing")
            return "blocked"
        if node["kind"] == "subgraph":
            child = evaluate(graphs, state, node["graph"], node["entry"], f"{key}>")
            children.append(child)
            words = {"complete": child.outcome, "error": "failed", "waiting-user": "waiting-user"}
            return words.get(child.status, "pending")
        if "satisfiedBy" in node and holds(node["satisfiedBy"], facts):
            return "completed"
        if "satisfiedBy" in node and recorded.get(key) == "completed":
            return "unverified"
        return recorded.get(key) or node.get("terminalOutcome", "pending")

    before = None
    while outcomes != before:
        before = dict(outcomes)
        for name in before:
            outcomes[name] = outcomes[name] or settle(name)
        for edge in filter(matches, repeats):
            outcomes[edge["to"]] = "pending" if ready(edge["to"]) else outcomes.get(edge["to"])
        for name, node in nodes.items():
            incoming = [matches(edge) for edge in ordinary if edge["to"] == name]
            if incoming and (any if node.get("join") == "any" else all)(incoming):
                outcomes.setdefault(name, None)

    candidates, reached = {}, {f"{prefix}{graph}/{name}": word for name, word in outcomes.items()}
    for name, outcome in outcomes.items():
        key, gate = f"{prefix}{graph}/{name}", nodes[name].get("gate")
        if nodes[name]["kind"] == "action" and outcome == "pending":
            candidates[key] = "immediate"
        elif gate and outcome in ("pending", "waiting-user"):
            held = gate.get("delegatable") and gate.get("authority") in state.get("authorities", [])
            candidates[key] = "immediate" if held else "requires-user"
    for child in children:
        reached |= child.reached
        if child.status != "complete":
            candidates |= child.candidates
            diagnostics += child.diagnostics
    endings = {outcome for name, outcome in outcomes.items() if nodes[name]["kind"] == "terminal"}
    if len(endings) > 1:
        return Result("error", None, {}, [*diagnostics, "terminal-outcome-ambiguous"], reached)
    if endings:
        return Result("complete", endings.pop(), {}, diagnostics, reached)
    if candidates:
        status = "actionable" if "immediate" in candidates.values() else "waiting-user"
        return Result(status, None, candidates, diagnostics, reached)
    return Result("blocked", None, {}, diagnostics or ["no-route"], reached)


def meets(condition, state, result):
    """Whether a state, and its result, meet a condition."""

    def words(given):
        return [given] if isinstance(given, str) else given

    def offers(key):
        return [how for each, how in result.candidates.items() if f"{each}>".startswith(f"{key}>")]

    tests = {
        "offered": lambda key: bool(offers(key)),
        "immediate": lambda key: "immediate" in offers(key),
        "reached": lambda key: key in result.reached,
        "outcome": lambda by: all(result.reached.get(key) in words(by[key]) for key in by),
        "status": lambda given: result.status in words(given),
        "fact": lambda check: holds([check], state.get("facts", {})),
        "authority": lambda name: name in state.get("authorities", []),
        "all": lambda parts: all(meets(part, state, result) for part in parts),
        "any": lambda parts: any(meets(part, state, result) for part in parts),
        "not": lambda part: not meets(part, state, result),
    }
    return all(tests[name](value) for name, value in condition.items())
