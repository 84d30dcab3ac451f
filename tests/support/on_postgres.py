"""The command, with each `--store FILE` that is not there put on the server in `TEST_POSTGRES`.

It lets scenarios that were written for SQLite try PostgreSQL.
"""

import os
import sys
from hashlib import sha256
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.support.postgres import in_schema

words = sys.argv[1:]
if "--store" in words and not os.path.exists(path := words[at := words.index("--store") + 1]):
    name = sha256(os.path.abspath(path).encode()).hexdigest()[:32]
    words[at] = in_schema(os.environ["TEST_POSTGRES"], f"store_{name}")
os.execv(sys.executable, [sys.executable, "-m", "agent_graph_cli", *words])
