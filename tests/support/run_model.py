"""A plain model of steps, to compare proofs with. It shares no code with the product.

Its fact paths have no dots, so facts are a flat map.
"""

from copy import copy
from functools import cache

from tests.support import model

NEVER = [{"path": "no-such-fact", "exists": True}]


class Plan:
    """Graphs and a policy, with the calls expanded."""

    def __init__(self, graphs, policy):
        self.graphs, self.policy = graphs, policy
        self.nodes, self.edges = {}, []
        self._expand("main", "")
        self.work = [key for key, node in self.nodes.items() if node["kind"] in ("action", "gate")]
        # A probe is reached just if the repeat edge beside it matches, and changes nothing else.
        self._probed = {name: _with_probes(graph) for name, graph in graphs.items()}
        self.evaluate = cache(self._evaluate)

    def _expand(self, name, caller):
        prefix = f"{caller}{name}/"
        for node in self.graphs[name]["nodes"]:
            self.nodes[prefix + node["id"]] = node
            if node["kind"] == "subgraph":
                self._expand(node["graph"], f"{prefix}{node['id']}>")
        for at, edge in enumerate(self.graphs[name]["edges"]):
            ends, outcomes = (prefix + edge["from"], prefix + edge["to"]), edge.get("outcomes")
            probe = f"{prefix}probe{at}" if edge.get("kind") == "repeat" else None
            self.edges.append((*ends, outcomes or ["completed"], probe))

    def _evaluate(self, facts, outcomes, authorities):
        state = {"facts": dict(facts), "outcomes": dict(outcomes), "authorities": authorities}
        return model.evaluate(self._probed, state)

    def checks(self, key):
        return self.nodes[key].get("satisfiedBy", [])

    def evidence(self, key):
        return {check["path"] for check in self.checks(key) if check.get("exists") is not False}

    def has(self, key, field):
        return any(self.policy.get(each, {}).get(field) for each in self.around(key))

    def around(self, key):
        return [each for each in self.nodes if key == each or key.startswith(f"{each}>")]

    def inside(self, keys):
        return {each for each in self.nodes if set(self.around(each)) & set(keys)}

    def downstream(self, key):
        found, sources = set(), set(self.around(key))
        while more := {b for a, b, _, probe in self.edges if a in sources and not probe} - found:
            found |= more
            sources |= more
        return self.inside(found)

    def listed(self, key):
        return {word for source, _, outcomes, _ in self.edges if source == key for word in outcomes}


def _with_probes(graph):
    nodes, edges = list(graph["nodes"]), []
    for at, edge in enumerate(graph["edges"]):
        if edge.get("kind") == "repeat":
            nodes.append({"id": f"probe{at}", "kind": "action", "requiresFacts": NEVER})
            edges.append({**edge, "to": f"probe{at}"})
        edges.append(edge)
    return {**graph, "nodes": nodes, "edges": edges}


class ModelRun:
    """A Run whose workers are careful: each step is of an offered node, with just its evidence."""

    def __init__(self, plan):
        self.plan, self.authorities = plan, ()
        self.facts, self.outcomes, self.attempts = {}, {}, {}

    def copy(self):
        other = ModelRun(self.plan)
        vars(other).update({k: v if k == "plan" else copy(v) for k, v in vars(self).items()})
        return other

    @property
    def result(self):
        facts, outcomes = (frozenset(each.items()) for each in (self.facts, self.outcomes))
        return self.plan.evaluate(facts, outcomes, tuple(self.authorities))

    def is_spent(self, key):
        return self.attempts.get(key, 0) >= self.plan.policy.get(key, {}).get("attempts", 1e9)

    def then(self, key):
        return self.plan.policy.get(key, {}).get("then", "failed")

    def askers(self, key):
        reached = self.result.reached
        matched = {a for a, b, _, probe in self.plan.edges if a != b == key and probe in reached}
        return matched if reached.get(key) == "pending" else set()

    def step(self, key, outcome, patch):
        """It tells whether the step is taken: new evidence must not hide a rollback."""
        rollbacks = self._rollbacks_offered(key) if patch.items() - self.facts.items() else set()
        self._change(patch, key, outcome)
        if rollbacks - set(self.result.candidates):
            return False
        if key in self.plan.policy:
            self.attempts[key] = self.attempts.get(key, 0) + 1
        given_up = set()
        while due := [
            each
            for each in self.plan.work
            if each in self.result.candidates and self.is_spent(each) and each not in given_up
        ]:
            given_up.add(due[0])
            self._change({}, due[0], self.then(due[0]))
        return True

    def _rollbacks_offered(self, stepped):
        return {
            target
            for source, target, outcomes, _ in self.plan.edges
            if self.result.reached.get(source) == "failed" in outcomes
            and self.plan.nodes[target].get("action") == "external.json"
            and target in self.result.candidates
            and target != stepped
        }

    def is_proven(self, key):
        return bool(self.plan.checks(key)) and model.holds(self.plan.checks(key), self.facts)

    def _change(self, patch, stepped, outcome):
        plan, stale, reached = self.plan, set(), self.result.reached
        if askers := self.askers(stepped):
            stale |= plan.inside(askers) | ({stepped} if outcome != "completed" else set())
            stale |= {each for each in plan.downstream(stepped) if not plan.has(each, "keep")}
        digests = {check["path"] for check in plan.checks(stepped) if check.get("exists")}
        early = set()
        if digests & patch.keys() - self.facts.keys() and not plan.has(
            stepped, "evidenceMayChange"
        ):
            early = plan.downstream(stepped) - reached.keys() - self.outcomes.keys()
        discounted = stale | early
        needed = {c["path"] for key in plan.nodes.keys() - discounted for c in plan.checks(key)}
        gone = {path for key in discounted for path in plan.evidence(key)} - needed
        self.facts = {path: value for path, value in self.facts.items() if path not in gone} | patch
        self.outcomes = {key: word for key, word in self.outcomes.items() if key not in stale}
        self.outcomes[stepped] = outcome
