"""A module for each command or group of commands. Each has `declare`."""

from agent_graph_cli.commands import (
    authoring,
    batch,
    build,
    check,
    code,
    diff,
    draw,
    evaluate,
    explain,
    inspect,
    mcp,
    resource,
    route,
    rules,
    run,
    schema,
    test,
    verify,
)

MODULES = (
    *(evaluate, route, batch, explain, draw, rules),
    *(inspect, test, verify, check, diff, build),
    *(resource, code, schema, run, mcp, authoring),
)
