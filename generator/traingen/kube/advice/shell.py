"""Commands and variables written for a shell that is not there."""

import re
from collections.abc import Iterator

from traingen.base.data import FieldPath
from traingen.base.diagnostics import WARNING, Rule
from traingen.base.expansion import TOKEN
from traingen.base.shell import SHELL
from traingen.kube.advice.pods import Container
from traingen.kube.resource import Finding

NOT_EXPANDED = Rule(
    "variable-not-expanded",
    WARNING,
    "A reference to a variable reaches the program as text",
    "Kubernetes fills in `$(NAME)` only: never `$NAME`, never from the image, and in `env` only from the variables "
    "above it. So `PATH: /opt/bin:$PATH` loses the image's path, and the command is not found. Ignore this where the "
    "program expands the text itself.",
)
SHELL_MISSING = Rule(
    "shell-missing",
    WARNING,
    "A command is written as a shell line, and no shell runs it",
    "Each item of `command` and `args` reaches the program as one word, spaces included, and `>`, `|` and `&&` are "
    "words like any other. Write one word to an item, or hand the whole line to `sh -c`.",
)

_REFERENCE = re.compile(TOKEN.pattern + r"|\$\{(?P<braced>\w+)\}|\$(?P<bare>\w+)", re.ASCII)
_OPTION_WITH_VALUE = re.compile(r"--[A-Za-z][\w.-]* +\S")
_OPERATORS = frozenset((">", ">>", "2>&1", "|", "&&", "||"))
_INDEX = "JOB_COMPLETION_INDEX"  # the Job controller adds it after all the others


def check_variables(container: Container) -> Iterator[Finding]:
    above: set[str] = set()
    for index, variable in enumerate(container.data.get("env") or ()):
        value = variable.get("value") or ""
        if "$" in value and len(value.split()) == 1:  # a longer text may be a script that a shell runs later
            for finding in _references_in_value(container, variable["name"], value, above):
                yield finding._replace(path=(*container.path, "env", index, "value"))
        above.add(variable["name"])


def _references_in_value(container: Container, owner: str, value: str, above: set[str]) -> Iterator[Finding]:
    for match in _REFERENCE.finditer(value):
        name = match[1] or match["braced"] or match["bare"]
        if match[1] and (name in above or container.data.get("envFrom")):
            continue
        if name == owner and name not in above:
            message = f"`{match[0]}` is not filled in from the image, so the image's `{name}` is lost"
            yield Finding(NOT_EXPANDED, (), message, "write the whole value, or extend it in a shell command")
        elif name not in container.variables and name != _INDEX:
            continue
        elif name in above:
            yield Finding(NOT_EXPANDED, (), f"no shell expands `{match[0]}` in `{owner}`", f"write `$({name})`")
        else:
            message = f"`{match[0]}` is not filled in, since `{name}` is set after `{owner}`"
            yield Finding(NOT_EXPANDED, (), message, f"set `{name}` above it, or use `$({name})` in the command")


def check_words(container: Container) -> Iterator[Finding]:
    """Nothing is said where a shell may be at work: one in the command, or the image's own entrypoint."""
    if not container.data.get("command"):
        return
    words = container.command
    for index, word in enumerate(words):
        if word == "-c" or SHELL.fullmatch(word):
            return
        if " " in word:
            if index == 0 or (_OPTION_WITH_VALUE.match(word) and not _may_be_value(words, index)):
                outcome = "is looked for as the name of a program" if index == 0 else "arrives as one argument"
                yield Finding(SHELL_MISSING, _place(container, index), f"`{word}` {outcome}", "write a word to an item")
        elif word in _OPERATORS and not _may_be_value(words, index):
            message = f"`{word}` arrives as an argument, since no shell runs the command"
            yield Finding(SHELL_MISSING, _place(container, index), message, "give the whole line to `sh -c`")
        elif "$" in word:
            for match in _REFERENCE.finditer(word):
                name = match["braced"] or match["bare"]
                if name in container.variables or name == _INDEX:
                    message = f"no shell expands `{match[0]}` in this command"
                    yield Finding(NOT_EXPANDED, _place(container, index), message, f"write `$({name})`")


def _may_be_value(words: list[str], index: int) -> bool:
    """As in `--separator "|"` and `--extra "--a b"`."""
    before = words[index - 1]
    return before.startswith("-") and "=" not in before and " " not in before


def _place(container: Container, index: int) -> FieldPath:
    in_command = len(container.data["command"])
    return (*container.path, "command", index) if index < in_command else (*container.path, "args", index - in_command)
