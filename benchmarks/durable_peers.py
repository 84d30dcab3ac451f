"""A chain of ten durable steps in DBOS or LangGraph: durable_peers.py PEER ADDRESS

For each number that it reads, it prints the seconds of so many Runs. It needs only that peer.
"""

import sys
import time
from contextlib import contextmanager
from itertools import pairwise
from typing import TypedDict
from uuid import uuid4

LENGTH = 10


@contextmanager
def dbos(address):
    from dbos import DBOS

    url = address if "://" in address else f"sqlite:///{address}"
    DBOS(config={"name": "chain", "system_database_url": url, "log_level": "ERROR"})

    @DBOS.step()
    def step(number):
        return {f"step_{number}_is_complete": True}

    @DBOS.workflow()
    def chain():
        return [step(number) for number in range(LENGTH)]

    DBOS.launch()
    yield chain
    DBOS.destroy()


@contextmanager
def langgraph(address):
    from langgraph.checkpoint.postgres import PostgresSaver
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, START, StateGraph

    class State(TypedDict):
        facts: dict

    builder = StateGraph(State)
    names = [f"n{number}" for number in range(LENGTH)]
    for name in names:
        builder.add_node(name, lambda state, name=name: {"facts": state["facts"] | {name: True}})
    for ends in pairwise([START, *names, END]):
        builder.add_edge(*ends)
    with (PostgresSaver if "://" in address else SqliteSaver).from_conn_string(address) as saver:
        saver.setup()
        graph = builder.compile(checkpointer=saver)
        yield lambda: graph.invoke({"facts": {}}, {"thread_id": str(uuid4())}, durability="sync")


if __name__ == "__main__":
    peer, address = sys.argv[1:]
    with {"DBOS": dbos, "LangGraph": langgraph}[peer](address) as run:
        for count in sys.stdin:
            started = time.perf_counter()
            for _ in range(int(count)):
                run()
            print(time.perf_counter() - started, flush=True)
