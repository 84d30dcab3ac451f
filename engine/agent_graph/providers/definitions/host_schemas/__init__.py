"""The JSON Schemas of a host Action, which their authors write for Ajv."""
