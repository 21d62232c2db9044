"""Kubernetes' expansion of `$(NAME)` and `$$` in a container's command, arguments and variables.

It follows `third_party/forked/golang/expansion`. A reference runs to the next `)`, whatever it holds, and an unknown
one is copied unchanged, so the `$$` in `$(echo $$)` is not an escape.
"""

import re
from collections.abc import Mapping

#: Matches `$$`, or a reference with its name as group 1.
TOKEN = re.compile(r"\$\$|\$\(([^)]*+)\)")


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Return the text as the container receives it."""
    return TOKEN.sub(lambda token: "$" if token[1] is None else variables.get(token[1], token[0]), text)


def references(text: str) -> list[str]:
    """Return the names that Kubernetes looks up."""
    return list(filter(None, TOKEN.findall(text))) if "$(" in text else []
