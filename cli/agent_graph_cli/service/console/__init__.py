"""The pages for people. They are plain forms, and have no script."""
