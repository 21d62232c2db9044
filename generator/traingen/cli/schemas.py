"""Defines `traingen schemas`."""

from pathlib import Path

import click

from traingen.base.words import count, listing
from traingen.cli.formats.terminal import printable, say
from traingen.cli.formats.text import SourceLines
from traingen.cli.inputs import read_stdin
from traingen.cli.output import finish, format_option, print_report
from traingen.cli.project import directory_option, project_root


@click.group("schemas")
def schemas_command() -> None:
    """Add a cluster's CRDs, or export the schemas for editors."""


@schemas_command.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@format_option("text", "json")
@directory_option
def add(paths: tuple[str, ...], format_: str) -> None:
    """Check objects against these CRDs from now on.

    PATH is a file, a folder or `-`. The definitions go into the project's schemas/crds/, and take precedence over
    the schemas that ship with traingen.

    \b
    kubectl get crd trainjobs.trainer.kubeflow.org -o yaml | traingen schemas add -
    """
    from traingen.commands.schemas import add_schemas

    result = add_schemas(project_root(), paths, read_stdin(paths))
    added = [{"file": file, "kind": crd.kind, "celRulesNotEvaluated": crd.cel_rules()} for crd, file in result.added]
    print_report(result.report, SourceLines(Path.cwd(), result.texts), format_, {"added": added})
    if format_ == "json":
        finish(result.report)
    for crd, file in result.added:
        rules = crd.cel_rules()
        unevaluated = f"; {count(rules, 'CEL rule is', 'CEL rules are')} not evaluated" if rules else ""
        say(printable(f"{file}: {crd.kind} {listing(crd.versions)}{unevaluated}"))
    if result.skipped:
        say(f"left out {count(result.skipped, 'object that is not a CRD', 'objects that are not CRDs')}")
    finish(result.report)


@schemas_command.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@directory_option
def export(folder: Path | None) -> None:
    """Write the JSON Schemas of the input language, for editors.

    DIR is the project's .traingen/schemas/ by default.
    """
    from traingen.commands.schemas import EDITOR_FOLDER, export_schemas

    sources = SourceLines(Path.cwd() if folder else project_root())
    folder = folder or Path(EDITOR_FOLDER)
    for path in export_schemas(sources.root / folder):
        say(sources.display(str(folder / path.name)))
