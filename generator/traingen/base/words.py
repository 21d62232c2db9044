"""Builds phrases for messages: lists, counts, articles and spelling suggestions."""

from bisect import bisect
from collections.abc import Iterable

_MOST_LISTED = 12
_MOST_COMPARED = 300


def closest(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice that `word` is probably a misspelling of."""
    import difflib

    by_lower = {choice.lower(): choice for choice in sorted(choices)}
    word, compared = word.lower()[:100], list(by_lower)
    if len(compared) > _MOST_COMPARED:  # comparing is slow, so compare only the alphabetical neighbours
        compared.sort()
        place = bisect(compared, word)
        compared = compared[max(place - 20, 0) : place + 20]
    matches = difflib.get_close_matches(word, compared, n=1, cutoff=0.7)
    return by_lower[matches[0]] if matches else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    return f"did you mean `{likely}`?" if (likely := closest(word, choices)) else ""


def suggest(word: str, choices: Iterable[str], what: str = "choices") -> str:
    """Return a hint for an unknown name: the closest choice, or else a list of the choices."""
    known = sorted(choices)
    match = closest(word, known)
    if match is None:
        return f"{what}: {listing(known)}" if known else f"there are no {what}"
    if match.lower() == word.lower():
        return f"did you mean `{match}`? Letter case matters"
    return f"did you mean `{match}`?"


def listing(items: Iterable[str], conjunction: str = "and") -> str:
    """Join items as `a, b and c`. A long list is shortened."""
    words = list(items)
    if len(words) > _MOST_LISTED:
        words[_MOST_LISTED - 1 :] = [f"{len(words) - _MOST_LISTED + 1} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def indefinite(noun: str) -> str:
    """Put `a` or `an` before a noun, by its sound: `a TrainJob`, `an Overlay`, `an MPIJob`."""
    vowel_sounds = "AEFHILMNORSX" if noun[:2].isupper() else "AEIOaeio"
    return f"{'an' if noun[:1] and noun[0] in vowel_sounds else 'a'} {noun}"


def count(number: int, noun: str, plural: str = "") -> str:
    """Format a number with its noun: `1 node`, `2 nodes`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
