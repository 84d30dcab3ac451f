"""Turn what Greentic's runtime stores for one run, as a JSON map of keys to values, into facts."""

import json
import sys

attempts = {}
for key, stored in json.load(sys.stdin).items():
    _, is_visit, visit = key.rpartition(":graph:visit:")
    if is_visit:
        node, attempt = visit.rsplit(":", 1)
        attempts.setdefault(node, {})[int(attempt)] = json.loads(stored)

visits = {node: [results[n] for n in sorted(results)] for node, results in attempts.items()}
print(json.dumps({"visits": visits}))
