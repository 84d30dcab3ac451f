"""Reading and writing JSON, YAML and front matter, and pointing at places in them."""
