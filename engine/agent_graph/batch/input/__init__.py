"""From what people have (JSON, CSV, Parquet, folders of them) to chunks of JSON lines."""
