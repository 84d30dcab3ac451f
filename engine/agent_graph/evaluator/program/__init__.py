"""What the two kinds of graph share: the compiled `Program`, its Decisions and their projection."""
