"""Durations as people write them: seconds, or text such as `30s`, `5m`, `4h` or `3d`."""

LONGEST = 10**9
"""Seconds. Much more would pass the last date that can be written."""

PATTERN = r"[0-9]{1,10}(?:\.[0-9]{1,6})? ?[smhd]?"

_UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}


def seconds_in(written: float | str) -> float:
    """Text must match the `PATTERN`."""
    if isinstance(written, str):
        return float(written.rstrip("smhd")) * _UNITS.get(written[-1], 1)
    return float(written)


def duration_text(seconds: float) -> str:
    """In the largest unit that fits, to three digits or so."""
    unit = next((unit for unit, size in _UNITS.items() if seconds >= size), "s")
    count = seconds / _UNITS[unit]
    return f"{count:.3g}{unit}" if count < 100 else f"{count:.0f}{unit}"
