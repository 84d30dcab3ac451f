"""The least that any evaluator must do with a line: parse it, and hash its sorted JSON."""

import hashlib
import json
import sys


def main():
    with open(sys.argv[1], "rb") as lines:
        for line in lines:
            hashlib.sha256(json.dumps(json.loads(line), sort_keys=True).encode()).hexdigest()


main()
