"""A plain model of steps, for tests of Runs and their proofs. It shares no code with the product.

Its fact paths have no dots, so facts are a flat map.
"""

from copy import copy
from functools import cache

from tests.support import model

NEVER = [{"path": "no-such-fact", "exists": True}]


class RefusedError(Exception):
    pass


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
    """A change that is refused raises, and may leave the Run half changed. So change a `copy`."""

    def __init__(self, plan, facts=()):
        self.plan, self.facts, self.authorities = plan, dict(facts), ()
        self.outcomes, self.attempts, self.last_values = {}, {}, {}
        self.claims, self.settled_claims = {}, {}
        self.is_watching, self.laps, self.made_stale = False, 0, set()

    def copy(self):
        other = ModelRun(self.plan)
        vars(other).update({k: v if k == "plan" else copy(v) for k, v in vars(self).items()})
        other.made_stale = set()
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

    def step(self, key, outcome, patch, claim=None, now=0):
        held = self.claims.get(key)
        askers = self.askers(key)
        if claim is not None:
            if self.settled_claims.get(claim) == (key, outcome):
                return
            if not held or claim not in held["numbers"]:
                raise RefusedError("claim-stale")
            self.settled_claims |= dict.fromkeys(held["numbers"], (key, outcome))
            askers |= held["askers"]
        else:
            self._require_free(key, now, outcome)
        self._watch()
        self._change(patch, key, outcome, askers, is_attempt=True)
        given_up = set()
        while due := [
            each
            for each in self.plan.work
            if each in self.result.candidates and self.is_spent(each) and each not in given_up
        ]:
            given_up.add(due[0])
            self._change({}, due[0], self.then(due[0]), self.askers(due[0]))

    def claim(self, key, by, number, now, until):
        held = self.claims.get(key)
        if not (held and held["by"] == by):
            held = {"numbers": [], "askers": set(), "until": now}
        if held["until"] <= now:
            self._require_free(key, now, None)
        self._watch()
        numbers, askers = [*held["numbers"], number], held["askers"] | self.askers(key)
        self.claims[key] = {"by": by, "numbers": numbers, "until": until, "askers": askers}

    def observe(self, patch):
        if self.is_watching:
            self._change(patch)
        else:
            self._patch(patch)

    def reset(self, key, downstream):
        own = self.plan.inside([key])
        gone = self._make_stale(own | (self.plan.downstream(key) if downstream else set()), {})
        if downstream:
            self.last_values = {k: v for k, v in self.last_values.items() if k not in gone}
        self.attempts = {each: count for each, count in self.attempts.items() if each not in own}
        self.laps += 1

    def _require_free(self, key, now, outcome):
        if key not in self.result.candidates:
            raise RefusedError("route-stale")
        if key in self.claims and now < self.claims[key]["until"]:
            raise RefusedError("node-claimed")
        if self.is_spent(key) and outcome != self.then(key):
            raise RefusedError("attempts-exhausted")

    def _watch(self):
        self.is_watching = True
        self.last_values |= self.facts

    def _patch(self, patch):
        self.facts = {k: v for k, v in {**self.facts, **patch}.items() if v is not None}

    def _change(self, patch, stepped=None, outcome=None, askers=(), is_attempt=False):
        plan, stale, laps = self.plan, set(), set()
        new = {k for k, v in patch.items() if v is not None and self.last_values.get(k, v) != v}
        changed = {
            key
            for key in plan.nodes
            if any(check.get("exists") and check["path"] in new for check in plan.checks(key))
            and not plan.has(key, "evidenceMayChange")
        }
        for key in changed:
            if self._is_recovering(plan.downstream(key)):
                raise RefusedError("run-recovering")
            laps.add(key)
            stale |= plan.inside({a for a, b, _, probe in plan.edges if probe and a != b == key})
        if askers:
            laps.add(stepped)
            stale |= plan.inside(askers) | ({stepped} if outcome != "completed" else set())
        for key in laps:
            stale |= {each for each in plan.downstream(key) if not plan.has(each, "keep")}
            if key in self.claims:
                self.claims[key] = {**self.claims[key], "askers": set()}
        before = dict(self.facts)
        self._patch(patch)
        renewed = {k: v for k, v in self.facts.items() if before.get(k) != v}
        gone = self._make_stale(stale, renewed)
        self.last_values = {k: v for k, v in self.last_values.items() if k not in gone}
        if stepped:
            self._patch(patch)
            self.outcomes[stepped] = outcome
            self.claims.pop(stepped, None)
        self.last_values |= self.facts
        for key in changed | ({stepped} if is_attempt else set()):
            self.attempts[key] = self.attempts.get(key, 0) + 1
        self.laps += len(laps)

    def _make_stale(self, stale, renewed):
        plan = self.plan
        needed = {check["path"] for key in plan.nodes.keys() - stale for check in plan.checks(key)}
        gone = {path for key in stale for path in plan.evidence(key)} - needed - set(renewed)
        self.facts = {path: value for path, value in self.facts.items() if path not in gone}
        self.outcomes = {key: word for key, word in self.outcomes.items() if key not in stale}
        self.claims = {key: claim for key, claim in self.claims.items() if key not in stale}
        self.made_stale |= stale
        return gone

    def _is_recovering(self, keys):
        def is_proven(key):
            return self.plan.checks(key) and model.holds(self.plan.checks(key), self.facts)

        return any(
            source in keys
            and self.outcomes.get(source) == "failed" in outcomes
            and not probe
            and self.plan.nodes[target].get("action") == "external.json"
            and target not in self.outcomes
            and not (is_proven(source) or is_proven(target))
            for source, target, outcomes, probe in self.plan.edges
        )
