"""Reading many states from what people have: JSON, CSV, Parquet, and folders of them.

`reader` cuts any source into chunks of JSON lines.
"""
