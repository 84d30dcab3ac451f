"""From the masks of what was decided to the bytes of the answers, and where those go."""
