"""The single file's `__main__.py`. It is written so that any Python can read it, even 2.7."""

import platform
import sys

NEEDED = None  # `pack.py` puts here the Python that built the file


def this_python():
    """What a compiled module depends on, such as `CPython 3.11 on linux x86_64`."""
    version = ".".join(map(str, sys.version_info[:2])) + getattr(sys, "abiflags", "")
    words = platform.python_implementation(), version, "on", sys.platform, platform.machine()
    return " ".join(words)


def refuse():
    code = "python-unsupported"
    message = "this file needs " + NEEDED + ", and was started by " + this_python()
    if "--format json" in " ".join(sys.argv).replace("=", " "):
        import json

        error = {"code": code, "message": message, "diagnostics": []}
        sys.exit(json.dumps({"schema": "agent-graph.error.v1", "state": "error", "error": error}))
    sys.exit("error[" + code + "]: " + message)


if __name__ == "__main__":
    if this_python() != NEEDED:
        refuse()
    import _bootstrap  # shiv's

    _bootstrap.bootstrap()
