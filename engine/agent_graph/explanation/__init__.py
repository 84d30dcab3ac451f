"""Why a Route fired, or why a node is not offered, read from the session's record of firings."""
