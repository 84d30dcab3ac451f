"""Counts and lists, as a sentence has them."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: list[str]) -> str:
    """`a, b and c`. Of a long list, only the start."""
    if len(items) > 4:
        items = [*items[:3], f"{len(items) - 3:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
