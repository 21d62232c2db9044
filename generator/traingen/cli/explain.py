"""Defines `traingen explain`, which explains a job or a rule."""

import textwrap
from pathlib import Path

import click

from traingen.base.diagnostics import ERROR, NoSimilarNameError, Report, Rule, UsageError, all_rules, find_rule
from traingen.base.words import closest
from traingen.cli.formats.json import print_json
from traingen.cli.formats.terminal import say
from traingen.cli.formats.text import SourceLines
from traingen.cli.output import finish, format_option, print_report
from traingen.cli.project import base_option, directory_option, find_project
from traingen.cli.settings import set_option


@click.command("explain")
@click.argument("name", metavar="JOB | RULE")
@click.option("--cluster", metavar="NAME", help="The cluster, for a job that runs on several.")
@set_option
@base_option
@format_option("text", "json")
@directory_option
def explain_command(name: str, cluster: str | None, settings: dict[str, str], base: str | None, format_: str) -> None:
    """Show a job's values, pods and queue verdict, or what a rule means."""
    root = find_project()
    problem = UsageError(f"there is no rule `{name}`, and no project here; `traingen list rules` names the rules")
    if root:
        try:
            _explain_job(root, name, cluster, settings, base, format_)
        except UsageError as error:
            problem = error
    rule = find_rule(name)
    if rule is None:
        likely = closest(name, all_rules()) if not root or isinstance(problem, NoSimilarNameError) else None
        raise UsageError(f"there is no job or rule `{name}`; did you mean `{likely}`?") if likely else problem
    _explain_rule(rule, format_)


def _explain_job(
    root: Path, name: str, cluster: str | None, settings: dict[str, str], base: str | None, format_: str
) -> None:
    """Explain a job and exit, unless `name` turns out to be a rule. Raise UsageError if there is no such job."""
    from traingen.cli.run_view import print_run
    from traingen.commands.explain import compile_job
    from traingen.commands.run_summary import summarize_run

    report = Report()
    runs = [summarize_run(each) for each in compile_job(root, name, cluster, base, report, settings)]
    if not runs and find_rule(name):  # the project has errors, and the user is asking about one of them
        return
    for index, run in enumerate(runs if format_ == "text" else ()):
        say("\n" * bool(index) + click.style(f"{run['team']}/{run['id']} on {run['cluster']}", bold=True))
        print_run(run)
    print_report(report, SourceLines(root), format_, {"runs": runs})
    finish(report)


def rule_json(rule: Rule) -> dict[str, str]:
    return {"id": rule.id, "severity": rule.severity, "summary": rule.summary, "explanation": rule.explanation}


def _explain_rule(rule: Rule, format_: str) -> None:
    if format_ == "json":
        print_json({"diagnostics": [], "rule": rule_json(rule)})
        return
    say(f"{click.style(rule.id, bold=True)} ({rule.severity}): {rule.summary}\n")
    say("\n\n".join(textwrap.fill(paragraph, 100) for paragraph in rule.explanation.split("\n\n")))
    if rule.severity != ERROR:
        say(f"\nSilence it for one job with `ignore: [{rule.id}]`, or set its level under `rules` in traingen.yaml.")
