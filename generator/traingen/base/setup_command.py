"""Builds the words that run `setup` lines before a command, and finds the lines in such a command line."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from traingen.base.command_string import CHECK_STATUS, check_and_lists
from traingen.base.expansion import as_typed, literal
from traingen.base.shell import Script

_NAME = "traingen-setup"
# Instructions for setting up an environment are mostly written for bash, and use `source`.
_IN_BEST_SHELL = ("sh", "-c", 'if command -v bash >/dev/null; then exec bash -c "$@"; fi; exec sh -c "$@"', "sh")


@cache
def _script() -> str:
    return literal((Path(__file__).parent / "setup.sh").read_text(encoding="utf-8"))


def with_setup(text: str, command: Sequence[str]) -> list[str]:
    """Return a container's `command` that runs the lines, and then `command` with what they export."""
    return [*_IN_BEST_SHELL, _script(), _NAME, as_typed(check_and_lists(Script(text))), *command]


def split_setup(argv: Sequence[str]) -> tuple[str, list[str]]:
    """Return the `setup` lines, if there are any, and the command line without them."""
    if _NAME not in argv[len(_IN_BEST_SHELL) + 1 : -1]:
        return "", list(argv)
    place = argv.index(_NAME, len(_IN_BEST_SHELL) + 1)
    rest = [*argv[: place - len(_IN_BEST_SHELL) - 1], *argv[place + 2 :]]
    return argv[place + 1].replace(CHECK_STATUS, ""), rest
