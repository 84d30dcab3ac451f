"""Many states: input is cut into chunks of lines, answered, and written in order."""
