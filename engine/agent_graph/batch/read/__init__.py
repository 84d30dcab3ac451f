"""From a chunk of lines to masks: a row for each line, and a bit for each row."""
