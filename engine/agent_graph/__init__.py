"""Evaluate, explain and test Agent Graph workflows with a rule engine.

    provider = agent_graph.load("provider.yaml")
    report = provider.graph("report")
    report.evaluate(agent_graph.State(facts={"report": {"digest": "d"}})).primary_route

The names in `__all__` are the whole public interface. `__init__.pyi` lists them.
"""

import lazy_loader

__version__ = "0.1.0"

# A name is imported when it is first used, so that each command loads only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
