"""A worker that says what it was handed and what was answered: store_worker.py ADDRESS NAME

It goes on until its input is closed.
"""

import os
import sys
import threading
import time

from agent_graph import AgentGraphError, Store


def say(*words):
    os.write(1, f"{' '.join(map(str, words))}\n".encode())


def work_on(store, name):
    if work := store.claim(by=name, lease=1, wait=0.2):
        key, number = work.claim.node, work.claim.number
        say("handed", work.id, key, number)
        store.run(work.id).step(key, "completed", claim=number)
        say("answered", work.id, key, number)


if __name__ == "__main__":
    address, name = sys.argv[1:]
    (listener := threading.Thread(target=sys.stdin.read, daemon=True)).start()
    with Store(address) as store:
        while listener.is_alive():
            try:
                work_on(store, name)
            except AgentGraphError as error:
                say("error", error.code)
                time.sleep(0.05)
