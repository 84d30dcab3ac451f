"""The JSON Schemas that authors write: that of the `facts`, and those of `host_actions`."""
