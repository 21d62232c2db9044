"""Defines `traingen completion`, and offers a project's names to the shell."""

from collections.abc import Callable, Iterable
from pathlib import Path

import click
from click.shell_completion import CompletionItem, get_completion_class

from traingen.base.diagnostics import InputError, all_rules
from traingen.cli.formats.terminal import say
from traingen.cli.project import find_project


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion_command(ctx: click.Context, shell: str) -> None:
    """Print the script that makes a shell complete commands, options, jobs, clusters and rules.

    \b
    ~/.bashrc:                   eval "$(traingen completion bash)"
    ~/.zshrc, after compinit:    eval "$(traingen completion zsh)"
    ~/.config/fish/config.fish:  traingen completion fish | source
    """
    completion = get_completion_class(shell)
    assert completion
    say(completion(ctx.find_root().command, {}, "traingen", "_TRAINGEN_COMPLETE").source())


def _jobs(root: Path | None, typed: str) -> Iterable[str]:
    from traingen.commands.listing import list_job_names

    return list_job_names(root, with_team="/" in typed) if root else []


def _clusters(root: Path | None, _: str) -> Iterable[str]:
    from traingen.commands.listing import list_cluster_names

    return list_cluster_names(root) if root else []


def _jobs_and_rules(root: Path | None, typed: str) -> Iterable[str]:
    """Return the matching jobs. Rules are offered only if there are none, since there are hundreds."""
    return [name for name in _jobs(root, typed) if name.startswith(typed)] or all_rules()


class _Names(click.types.StringParamType):
    """Text that completes to a project's names, or to a path where it may be one and no name fits."""

    def __init__(self, names: Callable[[Path | None, str], Iterable[str]] | None, *, paths: bool = False) -> None:
        self._names = names
        self._paths = paths

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        root = ctx.find_root()
        root.obj = root.obj or root.params.get("directory")
        try:
            with ctx.scope(cleanup=False):
                names = self._names(find_project(), incomplete) if self._names else []
        except InputError:
            names = []
        # The shell puts a name on the command line as it is, and a folder can be called anything.
        plain = (name for name in set(names) if name.replace("-", "").replace("/", "").isalnum())
        items = [CompletionItem(name) for name in sorted(plain) if name.startswith(incomplete)]
        return items or ([CompletionItem(incomplete, type="file")] if self._paths else [])


# The completer for each parameter, by how the help writes that parameter.
_TYPES = {
    "JOB": _Names(_jobs),
    "JOB | RULE": _Names(_jobs_and_rules),
    "JOB | PATH": _Names(_jobs, paths=True),
    "PATH": _Names(None, paths=True),
    "--previous": _Names(None, paths=True),
    "--cluster": _Names(_clusters),
}


def offer_names(command: click.Command) -> None:
    """Give a command's parameters their completers. It runs only while completing, to keep start-up short."""
    for param in command.params:
        written = param.opts[0] if isinstance(param, click.Option) else param.human_readable_name.strip("[].")
        param.type = _TYPES.get(written, param.type)
    for subcommand in command.commands.values() if isinstance(command, click.Group) else ():
        offer_names(subcommand)
