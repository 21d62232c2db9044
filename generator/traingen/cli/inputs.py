"""Defines the `--profile` option and reads standard input, for the commands that need no project."""

import sys
from collections.abc import Iterable

import click

from traingen.base import limits
from traingen.base.diagnostics import InputError, Mark
from traingen.base.files import LIMIT_EXCEEDED
from traingen.catalog.profiles import Stack, default_profile, profiles

profile_option = click.option(
    "--profile",
    type=click.Choice(list(profiles())),
    help=f"The releases that the cluster runs.  [default: {default_profile().profile}]",
)


def chosen_stack(profile: str | None) -> Stack:
    return profiles()[profile] if profile else default_profile()


def read_stdin(paths: Iterable[str]) -> bytes:
    """Read standard input, if `-` is among the paths."""
    content = sys.stdin.buffer.read(limits.FILE_BYTES + 1) if "-" in paths and sys.stdin else b""
    if len(content) > limits.FILE_BYTES:
        message = f"standard input is larger than {limits.FILE_BYTES >> 20} MiB"
        raise InputError(LIMIT_EXCEEDED.at(Mark("<stdin>"), message, hint="split it into several files"))
    return content
