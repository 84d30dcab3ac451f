"""A Provider on disk: its definitions, its Resources and its bundles."""
