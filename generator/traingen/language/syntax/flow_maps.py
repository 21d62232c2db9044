"""Recognizes an entry of a `{…}` map that a comma has split, or that has no space after its colon."""

import re

from traingen.base.nodes import Mapping, Node, Scalar


def follows(left: Node, right: Node, gap: int) -> bool:
    """Return whether `right` starts `gap` characters after the end of the unquoted scalar `left`."""
    if not (isinstance(left, Scalar) and left.plain and left.mark.line == right.mark.line):
        return False
    return right.mark.column == left.mark.column + len(left.text) + gap


def lacks_colon(node: Mapping, key: str) -> bool:
    value = node.entries[key]
    return isinstance(value, Scalar) and not value.text and follows(node.keys[key], value, 0)


def explain_split_entry(node: Mapping, key: str) -> tuple[str, str] | None:
    """Return the cause and the fix, if a key with no value is really a whole entry or the rest of a value."""
    value = node.entries[key]
    if not isinstance(value, Scalar) or value.text or not value.plain:
        return None
    owner = ""
    parts: list[Node] = []  # a value, and the keys that only commas separate from it
    for name in node.entries:
        if parts and lacks_colon(node, name) and follows(parts[-1], node.keys[name], 1):
            parts.append(node.keys[name])
        elif node.keys[key] in parts:
            break
        else:
            owner, parts = name, [node.entries[name]]
    if node.keys[key] in parts and all(words := [part.text for part in parts if isinstance(part, Scalar)]):
        return f"a comma ends the value of `{owner}` after `{words[0]}`", f'write `{owner}: "{",".join(words)}"`'
    if entry := re.fullmatch(r"([^:=]+)([:=])(.+)", key):
        cause = "no space follows the colon" if entry[2] == ":" else "a map takes `: ` and not `=`"
        return cause, f"write `{entry[1]}: {entry[3]}`"
    return None
