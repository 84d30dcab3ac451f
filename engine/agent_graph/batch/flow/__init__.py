"""From the masks of a chunk to what the rules decide, again as masks."""
