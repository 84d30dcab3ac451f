"""What the library logged."""

import logging


def warnings_in(caplog):
    """A command that ran earlier in this process may have left lower levels on."""
    return [record for record in caplog.records if record.levelno >= logging.WARNING]
