"""Counts, lists and names, as a sentence has them."""

import re
from collections.abc import Iterable

SMALL_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
HYPHENATED = ("stretch_shrink", "old_new")


def counted(count: int, noun: str) -> str:
    """`1 face`, or `1,200 faces`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spelt(count: int) -> str:
    """`two`, or from ten on `10`."""
    return SMALL_NUMBERS[count] if 0 <= count < len(SMALL_NUMBERS) else f"{count:,}"


def times(count: int) -> str:
    """`once`, `twice` or `three times`."""
    return {1: "once", 2: "twice"}.get(count, f"{spelt(count)} times")


def with_minus(number: float | str) -> str:
    """`−0.5`, with a minus sign and not a hyphen."""
    return (number if isinstance(number, str) else f"{number:g}").replace("-", "−")


def level_words(level: float) -> str:
    """`+50%`, `0%` or `−12.5%`."""
    return with_minus(f"{level:+g}%") if level else "0%"


def spoken(name: str) -> str:
    """`hand_drawn` as `hand drawn`. A label that is not made of words, such as `IMG_07`, stays as it is."""
    if name in HYPHENATED:
        return name.replace("_", "-")
    return name.replace("_", " ") if re.fullmatch(r"[a-z]+(_([a-z]+|\d+))+", name) else name


def listed(words: Iterable[str], last: str = "and") -> str:
    """`a, b and c`."""
    *others, final = words
    return f"{', '.join(others)} {last} {final}" if others else final


def quoted(text: str) -> str:
    """A question as participants read it, for a methods paragraph."""
    return f"“{' '.join(text.replace('{name}', '[name]').split())}”"
