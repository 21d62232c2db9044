"""Picks the lines of a failed container's output that say why it failed."""

import re

_LINES = 15
# After a worker fails, torchrun logs some thirty lines of its own, which only repeat the exit code.
_LAUNCHER_REPORT = re.compile(r"[EW]\d{4} .*torch/distributed/elastic/.*\] (?:failed \(exitcode|Sending process)")


def excerpt(lines: list[str]) -> list[str]:
    lines = [line for line in lines if line.strip()]
    reports = [number for number, line in enumerate(lines) if _LAUNCHER_REPORT.search(line)]
    if reports and "failed (exitcode" in lines[reports[-1]]:
        lines = [line for line in lines[: reports[-1]] if not _LAUNCHER_REPORT.search(line)] + [lines[reports[-1]]]
    return lines[-_LINES:]
