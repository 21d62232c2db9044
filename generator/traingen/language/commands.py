"""Checks that a shell `command` runs something, and that `args` reach it."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from traingen.base.data import format_path
from traingen.base.diagnostics import ERROR, Diagnostic, Rule
from traingen.base.shell import SHELL, Script
from traingen.language.entrypoint import Entrypoint
from traingen.language.run import ANY_RUN, Run
from traingen.language.syntax.values import BAD_VALUE

ARGS_UNUSED = Rule(
    "args-unused",
    ERROR,
    "A shell `command` does not pass `args` on",
    "`args` are added to a string that is one simple command. In a string with several commands, a pipe or a loop, "
    'write `"$@"` after the program that takes them. After `sh -c SCRIPT`, the first word becomes `$0`, and the '
    "others reach only a script that uses them.",
)


def check_commands(run: Run) -> Iterator[Diagnostic]:
    for role in run.roles if run.id != ANY_RUN else ():
        if role.entry.is_shell_string and all(token.text == "\n" for token in Script(role.entry.words[0]).tokens):
            mark = role.fields.entries["command"].mark
            yield BAD_VALUE.at(mark, "`command` is empty, or only a comment", hint="remove it", path="command")
        elif role.entry.field == "command" and role.entry.args and (problem := _find_lost_args(role.entry)):
            is_own = role.fields.entries["command"] is not run.training.fields.entries.get("command")
            path = format_path((*(role.path if is_own else ()), "command"))
            yield ARGS_UNUSED.at(role.fields.entries["command"].mark, problem[0], hint=problem[1], path=path)


def _find_lost_args(entry: Entrypoint) -> tuple[str, str] | None:
    """Return a message and a hint if some argument reaches no program."""
    words = list(entry.words)
    if entry.is_shell_string:
        script = Script(words[0])
        simple = script.simple_command()
        if script.parameters - {"0"} or not simple:
            if _uses_all(script, len(entry.args)):
                return None
            cause = "uses only some of them" if script.parameters - {"0"} else "is not one simple command"
            return f"`args` would be lost, because `command` {cause}", 'write `"$@"` after the program that takes them'
        with suppress(ValueError):
            words = shlex.split(" ".join(token.text for token in simple))
    if len(words) == 3 and SHELL.fullmatch(words[0]) and re.fullmatch("-[a-z]*c[a-z]*", words[1]):
        script = Script(words[2])
        if "0" not in script.parameters:
            message = f"`{words[0]} {words[1]}` takes the first of `args` for its own name, so the program loses it"
            return message, f"give the script itself as a `command` string, or add the word `{words[0]}` after it"
    return None


def _uses_all(script: Script, count: int) -> bool:
    """Return whether a script uses all `count` arguments. One with `shift` or a loop over them is assumed to."""
    words = [token.text for token in script.tokens]
    loops = re.search(r"\bfor +\w+\s*;?\s+do\b", script.text)
    if loops or {"shift", "getopts"}.intersection(words) or script.parameters & {"@", "*"}:
        return True
    return script.parameters.issuperset(map(str, range(1, count + 1)))
