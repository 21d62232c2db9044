"""Finds the cause of a YAML error. The parser only reports the position at which it stopped."""

import re

import yaml

from traingen.base.diagnostics import ERROR, Diagnostic, Mark, Rule
from traingen.base.nodes import Scalar

YAML_SYNTAX = Rule(
    "yaml-syntax",
    ERROR,
    "A file is not valid YAML",
    "The usual causes are a tab in the indentation, a conflict marker, an unquoted `${{` inside `{…}` or `[…]`, and "
    "an unquoted value that holds `: `. Fix the cause that the message names.",
)
LOOKALIKE = Rule(
    "lookalike-character",
    ERROR,
    "A curly quote or an invisible character is used in place of YAML syntax",
    "Chat programs and word processors replace quotes and spaces with characters that YAML reads as ordinary "
    "letters, so they would become part of a key or value. Retype them; if the character is meant, put the value "
    "in straight quotes.",
)

_INVISIBLE = {
    "\u00a0": "a non-breaking space",
    "\u2007": "a non-breaking space",
    "\u202f": "a non-breaking space",
    "\u3000": "a full-width space",
    "\u200b": "a zero-width space",
    "\u2060": "a word joiner",
    "\ufeff": "a byte-order mark",
}
_CURLY = "\u2018\u2019\u201c\u201d\u201e"
_ANY_INVISIBLE = "[" + "".join(_INVISIBLE) + "]"
_CAUSES = (
    (r"^(<{7}|={7}|>{7})( |$)", "a conflict marker from git", "finish the merge: keep one side and delete the markers"),
    (r"^ *```", "a code fence from Markdown", "delete the lines that start with three backticks"),
    (r"^ *\t", "a tab in the indentation", "indent with spaces"),
    (
        r"[{\[,:] *(?<!['\"])\$\{\{(?>.*?\}\}).*[}\],]",
        "an unquoted `${{` inside `{…}` or `[…]`",
        'quote it: "${{ … }}"',
    ),
    (_ANY_INVISIBLE, "a non-breaking or invisible space", "retype it as a plain space"),
    (f"[{_CURLY}]", "a curly quote", "use straight quotes"),
    (r"^ *[\u2013\u2014\u2022] ", "a long dash or a bullet where a list needs `-`", "retype it as `-`"),
    (r"^ *-\t", "a tab after `-`", "use a space"),
)


def invisible_character(scalar: Scalar) -> Diagnostic | None:
    """Return an error if an unquoted scalar holds a character that only looks like YAML syntax."""
    text = scalar.text
    if text.isascii():
        return None
    if text[0] in _CURLY:
        return LOOKALIKE.at(scalar.mark, f"`{text}` starts with a curly quote", hint="use straight quotes")
    if found := re.search(_ANY_INVISIBLE, text):
        message = f"this holds {_INVISIBLE[found[0]]} (U+{ord(found[0]):04X})"
        mark = scalar.mark._replace(column=scalar.mark.column + found.start())
        return LOOKALIKE.at(mark, message, hint="retype it, or quote the value if the character is meant")
    return None


def as_meant(text: str) -> str:
    """Remove look-alike characters, so that one that has been reported does not also make a name unknown."""
    return re.sub(_ANY_INVISIBLE, lambda found: " " if found[0].isspace() else "", text).strip(f" {_CURLY}") or text


def explain_syntax_error(error: yaml.YAMLError, text: str, file: str, lines_before: int) -> Diagnostic:
    lines = text.split("\n")
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        control = re.search("[\x00-\x08\x0b-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", text)
        before = text[: control.start() if control else 0].split("\n")
        what = f"the control character U+{ord(control[0]):04X}" if control else "a character that YAML does not allow"
        mark = Mark(file, lines_before + len(before), len(before[-1]) + 1)
        return YAML_SYNTAX.at(mark, f"invalid YAML: {what}", hint="delete it, or escape it inside double quotes")

    line, column = min(error.problem_mark.line, len(lines) - 1), error.problem_mark.column
    started = min(error.context_mark.line, line) if error.context_mark else line
    for pattern, cause, hint in _CAUSES:
        for number in (line, max(line - 1, 0), started):
            if found := re.search(pattern, lines[number][:1000]):
                at = lines[number].find("${{") if "${{" in cause else found.start()
                mark = Mark(file, lines_before + number + 1, at + 1)
                return YAML_SYNTAX.at(mark, f"invalid YAML: {cause}", hint=hint)

    # The parser counts these as line ends, so its own line numbers run ahead from there on.
    for number in range(max(started - 1, 0), line + 1):
        if found := re.search("[\x85\u2028\u2029]", lines[number]):
            mark = Mark(file, lines_before + number + 1, found.start() + 1)
            return YAML_SYNTAX.at(
                mark, f"invalid YAML: an invisible line break (U+{ord(found[0]):04X})", hint="delete it"
            )

    message = f"invalid YAML: {error.problem}"
    if error.context and started != line:
        message += f" ({error.context} that starts on line {lines_before + started + 1})"
    hint = "check the indentation, and that brackets and quotes are closed"
    if "mapping values" in str(error.problem):
        hint = "quote a value that holds `: `, and check the indentation"
    return YAML_SYNTAX.at(Mark(file, lines_before + line + 1, column + 1), message, hint=hint)
