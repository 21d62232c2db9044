"""Defines the options that take `NAME=VALUE`."""

import click


def parse_pairs(ctx: click.Context, parameter: click.Parameter, items: tuple[str, ...]) -> dict[str, str]:
    """Parse `NAME=VALUE` options. The error does not repeat the text, which may be a secret."""
    if not all(item.find("=") > 0 for item in items):
        raise click.BadParameter(f"write it as {parameter.metavar}")
    return dict(item.partition("=")[::2] for item in items)


set_option = click.option(
    "--set",
    "settings",
    metavar="FIELD=VALUE",
    multiple=True,
    callback=parse_pairs,
    help="Change a field of the job for this command only, as in `args.steps=10`.",
)
