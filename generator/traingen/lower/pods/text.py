"""Text in a container's command, arguments and variables, escaped for `base/expansion.py`."""

import re
from functools import cache
from pathlib import Path

# An odd run of dollars before `(` opens a reference, which is taken whole unless another `$(` starts inside it.
_TYPED = re.compile(r"(?P<escapes>(?:\$\$)++\()|(?:\$\$)*+\$\((?:(?!\$\()[^)])*+\)|(?P<dollars>\$++)(?P<outer>\()?")
_SPECIAL = re.compile(r"\$(?=[$(])|(?<=\$)\$")


def as_typed(text: str) -> str:
    """Escape text so that it arrives letter for letter, except that `$(NAME)` and `$$(NAME)` keep their meaning.

    That includes a `$(NAME)` inside a shell's substitution, as in `$(( $(NODE_RANK) + 1 ))`.
    """

    def escape(match: re.Match[str]) -> str:
        if match["outer"]:
            return f"${match[0]}"
        return match[0] * 2 if len(match["dollars"] or "") > 1 else match[0]

    return _TYPED.sub(escape, text) if "$" in text else text


def literal(text: str) -> str:
    """Escape text so that it arrives letter for letter, whatever it holds."""
    return _SPECIAL.sub("$$", text)


@cache
def script(name: str) -> str:
    """One of the small programs that run in the pods."""
    return (Path(__file__).parent / "scripts" / name).read_text(encoding="utf-8")
