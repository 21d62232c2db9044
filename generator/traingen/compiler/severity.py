"""Decides the final severity of every diagnostic, from the project's `rules`, a job's `ignore` and what is released."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from traingen.base.diagnostics import ERROR, NOTE, WARNING, Diagnostic, Mark, Rule

if TYPE_CHECKING:  # `lint` grades too, and starts faster without the language
    from traingen.language.project import Level
    from traingen.language.run_spec import RunSpec

IGNORE_UNUSED = Rule(
    "ignore-unused",
    NOTE,
    "An entry of `ignore` silences nothing",
    "No run that has this entry breaks the rule. Remove the entry, so that it does not hide a later mistake.",
)

#: Warnings that nearly always mean a wrong result, so they are errors in a project. Unlike other errors, they give
#: way to a job's `ignore` and to the project's `rules`.
REFUSED_BY_DEFAULT = frozenset(
    (
        *("image-name-malformed", "job-ttl-in-jobset", "memory-in-millibytes", "script-saved-unfit", "server-changed"),
        *("shell-missing", "sidecar-outlives-run", "ttl-runs-job-again", "variable-not-expanded"),
        *("host-network-without-dns", "network-policy-parts-pods", "nodes-not-joined", "peer-address-unpublished"),
        *("peer-address-wrong", "slurm-command", "torchrun-missing", "torchrun-nodes-mismatch"),
    )
)
RUN_IS_RELEASED = "this is only a warning because the run is released, and may have finished"
RUN_IS_ARCHIVED = "this is only a warning because the job is archived"
LINE_IS_RELEASED = "this is only a warning because the released branch already has this line"


def grade(
    diagnostics: Iterable[Diagnostic], rules: Mapping[str, Level], spec: RunSpec | None = None, *, excuse: str = ""
) -> Iterator[Diagnostic]:
    """Give each diagnostic its final severity, and drop the warnings and notes that are silenced.

    `spec` is the run that the diagnostics are about, if any. With an `excuse`, nothing is an error: an old run or line
    must not block other people's changes. An error is never hidden, and says so if someone has tried.
    """
    ignored = [entry.text for entry in spec.ignore] if spec else []
    for diagnostic in diagnostics:
        rule, level, details = diagnostic.rule, rules.get(diagnostic.rule), diagnostic.details
        is_silenced = level == "off" or rule in ignored
        # The platform's own manifests are left as they are. Only `server-changed` concerns runs without naming one.
        is_refused = rule in REFUSED_BY_DEFAULT and (spec is not None or rule == "server-changed")
        is_error = ERROR in (diagnostic.severity, level)
        if is_error and not excuse:
            tried = "`ignore`" if rule in ignored else "`rules`" if level not in (None, ERROR) else ""
            remark = (f"{tried} has no effect on this, because it is an error",) if tried else ()
            yield diagnostic._replace(severity=ERROR, details=details + remark)
        elif is_silenced:
            continue
        elif is_error:
            yield diagnostic._replace(severity=NOTE if level == NOTE else WARNING, details=(*details, excuse))
        elif is_refused and level is None and not excuse:
            way_out = f"give the job `ignore: [{rule}]`" if spec else f"write `rules: {{{rule}: warning}}`"
            yield diagnostic._replace(severity=ERROR, details=(*details, f"if this is intended, {way_out}"))
        else:
            yield diagnostic._replace(severity=level) if level and level != "off" else diagnostic


class JobLines:
    """Finds the job in whose document a line lies, so that its `ignore` also reaches checks of the whole project."""

    def __init__(self, specs: Iterable[RunSpec]) -> None:
        self._specs = {spec.job.document.mark: spec for spec in specs}
        self._starts = sorted(self._specs)

    def find(self, mark: Mark) -> RunSpec | None:
        index = bisect(self._starts, mark) - 1
        return self._specs[self._starts[index]] if index >= 0 and self._starts[index].file == mark.file else None


def check_ignores(runs: Iterable[tuple[RunSpec, Collection[str] | None]], elsewhere: set[str]) -> Iterator[Diagnostic]:
    """Report the entries of `ignore` that silence nothing.

    Each run comes with the rules that it breaks, or None if it was not fully checked. `elsewhere` holds the rules
    that were broken outside any run.
    """
    unused, used = {}, set()
    for spec, broken in runs:
        for entry in spec.ignore:
            if broken is None or entry.text in broken or entry.text in elsewhere:
                used.add(entry.mark)
            else:
                unused[entry.mark] = entry.text
    for mark in unused.keys() - used:
        yield IGNORE_UNUSED.at(mark, f"no run breaks `{unused[mark]}`, so this entry has no effect", hint="remove it")
