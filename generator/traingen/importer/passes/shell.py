"""Parses the shell scripts whose meaning is certain: a sequence of simple commands."""

import posixpath
import re
import shlex
from collections.abc import Mapping as Map

_SHELLS = ("sh", "bash")
_PYTHON = re.compile(r"python(3(\.[0-9]+)?)?")
# Pipes, redirections, globs and substitutions, except plain variables.
_UNSUPPORTED_SYNTAX = re.compile(r"[|<>`*?~#]|(?<!&)&(?!&)|\$(?![A-Za-z_]|\{\w+\}|\(\w+\))|(?<!\$)[({]|\[")
_ONE_WORD = re.compile(r"[\w@%+=:,./^-]+")
_VARIABLE = re.compile(r"\$\((\w+)\)|\$\{(\w+)\}|\$(\w+)")


def script_of(argv: list[str]) -> str | None:
    """Return the script of `bash -c SCRIPT`."""
    is_shell = len(argv) == 3 and posixpath.basename(argv[0]) in _SHELLS and re.fullmatch(r"-[eux]*c[eux]*", argv[1])
    return argv[2] if is_shell else None


def simple_commands(script: str) -> list[list[str]] | None:
    """Return the words of each command, with variables as typed, or None for a script that does more."""
    script = script.replace("\\\n", " ")
    if _UNSUPPORTED_SYNTAX.search(script):
        return None
    try:
        commands = [shlex.split(line) for line in re.split(r"&&|[;\n]", script)]
    except ValueError:  # an open quote, or a separator inside one
        return None
    commands = [words[1:] if words[:1] == ["exec"] else words for words in commands]
    return [words for words in commands if words and words[0] != "set"]


def is_python(word: str) -> bool:
    return _PYTHON.fullmatch(posixpath.basename(word)) is not None


def variable_in(word: str) -> str | None:
    """Return the name in a word that is one reference: `$(NAME)`, `${NAME}` or `$NAME`."""
    match = _VARIABLE.fullmatch(word)
    return match[match.lastindex or 0] if match else None


def with_references(script: str, env: Map[str, str]) -> str:
    """Rewrite `$NAME` as Kubernetes' `$(NAME)`, if the pod sets it to one word and no quote could hide it."""

    def refer(match: re.Match[str]) -> str:
        name = match[match.lastindex or 0]
        return f"$({name})" if _ONE_WORD.fullmatch(env.get(name, "")) else match[0]

    return script if re.search(r"'|[\\$]\$", script) else _VARIABLE.sub(refer, script)


def needs_shell(words: list[str], env: Map[str, str]) -> bool:
    """Return whether the words would differ without a shell, given the pod's plain variables.

    Kubernetes fills in `$(NAME)` itself, but a shell splits what comes of it, and runs `$(hostname)` as a command.
    """
    text = " ".join(words)
    names = re.findall(r"\$\((\w+)\)", text)
    is_split = any(not _ONE_WORD.fullmatch(_VARIABLE.sub("x", env[name])) for name in names if name in env)
    return is_split or any(name not in env and not name.isupper() for name in names) or "$" in text.replace("$(", "")
