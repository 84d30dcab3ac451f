"""A plain walk of every Run of a small Graph that moves by steps alone, to compare proofs with."""

from graphlib import CycleError, TopologicalSorter
from itertools import product

from tests.support import model
from tests.support.run_model import ModelRun


class Walk:
    """A point is a Run, less the host's values, and the `done` pairs that hold of its steps."""

    def __init__(self, plan, pairs=(), assume=None):
        self.plan, self.pairs, self.assume = plan, pairs, assume or {}
        self.hosts_facts = {"ready": True}
        self.runs, self.successors = {}, {}
        start = self._point(ModelRun(plan), frozenset())
        self.depths = {start: 0}
        for point in (queue := [start]):
            self.successors[point] = set(self._steps(point))
            for after in self.successors[point] - self.depths.keys():
                self.depths[after] = self.depths[point] + 1
                queue.append(after)

    def fewest_steps(self, points):
        return min(map(self.depths.get, points), default=None)

    def meeting(self, condition):
        return {
            point
            for point in self.depths
            if any(meets(condition, run, point[-1]) for run in self._with_hosts(point))
        }

    def traps(self, condition):
        able = self.meeting(condition)
        while more := {p for p, after in self.successors.items() if after & able} - able:
            able |= more
        return self.depths.keys() - able | set(self._endings_that_miss(condition))

    def _endings_that_miss(self, condition):
        """An ending is final, so the host cannot take a Run from one back to its work."""
        for point in self.depths:
            ended = [run for run in self._with_hosts(point) if run.result.status == "complete"]
            if ended and not any(meets(condition, run, point[-1]) for run in ended):
                yield point

    def longest(self):
        lengths = {}
        try:
            for point in TopologicalSorter(self.successors).static_order():
                lengths[point] = max((lengths[p] + 1 for p in self.successors[point]), default=0)
        except CycleError:
            return None
        return max(lengths.values())

    def _value(self, path):
        checks = (check for key in self.plan.work for check in self.plan.checks(key))
        return next(check.get("equals", "some") for check in checks if check["path"] == path)

    def _point(self, run, done):
        run.facts = {
            path: value for path, value in run.facts.items() if path not in self.hosts_facts
        }
        limits = {
            key: each["attempts"] for key, each in self.plan.policy.items() if "attempts" in each
        }
        run.attempts = {key: min(run.attempts.get(key, 0), most) for key, most in limits.items()}
        point = *(frozenset(each.items()) for each in (run.facts, run.outcomes, run.attempts)), done
        self.runs.setdefault(point, run)
        return point

    def _with_hosts(self, point):
        for held, *given in product([False, True], repeat=len(self.hosts_facts) + 1):
            run = self.runs[point].copy()
            run.authorities = ("ship",) * held
            run.facts |= {
                k: v for (k, v), has in zip(self.hosts_facts.items(), given, strict=True) if has
            }
            if meets(self.assume, run, point[-1]):
                yield run

    def _steps(self, point):
        for before in self._with_hosts(point):
            for key in before.result.candidates:
                listed = self.plan.listed(key) - {"pending", "waiting-user"}
                for outcome in (
                    [before.then(key)] if before.is_spent(key) else {"completed", *listed}
                ):
                    checks = self.plan.checks(key) if outcome == "completed" else []
                    run = before.copy()
                    patch = {each["path"]: self._value(each["path"]) for each in checks}
                    if run.step(key, outcome, patch):
                        yield self._point(
                            run, self._done_after(point[-1], before, run, key, outcome)
                        )

    def _done_after(self, done, before, after, key, outcome):
        proved = {n for n in self.plan.work if after.is_proven(n) and not before.is_proven(n)}
        digests = {check["path"] for check in self.plan.checks(key) if check.get("exists")}
        has_digest = digests & before.facts.keys() and not self.plan.has(key, "evidenceMayChange")
        working = proved - {key} | ({key} if before.askers(key) or not has_digest else set())
        completed = proved | ({key} if outcome == "completed" else set())
        kept = {pair for pair in done if pair[1] not in working}
        return frozenset(kept | {pair for pair in self.pairs if pair[0] in completed})


def meets(condition, run, done):
    """`done` has the pairs (node, since) that hold. For `done`, since is None."""
    tests = {
        "done": lambda key: (key, None) in done,
        "doneSince": lambda by: all(
            (key, since) in done for since, keys in by.items() for key in keys
        ),
        "all": lambda parts: all(meets(part, run, done) for part in parts),
        "not": lambda part: not meets(part, run, done),
    }
    state = {"facts": run.facts, "authorities": run.authorities}
    return all(
        tests[name](value) if name in tests else model.meets({name: value}, state, run.result)
        for name, value in condition.items()
    )
