"""A batch. `run` passes each chunk of lines through `read`, `flow` and `write`."""
