"""Formats diagnostics as a SARIF 2.1.0 log."""

from urllib.parse import quote

from traingen.base.data import Data
from traingen.base.diagnostics import Diagnostic, find_rule
from traingen.cli.formats.text import message_lines


def sarif_log(diagnostics: list[Diagnostic]) -> Data:
    ids = sorted({diagnostic.rule for diagnostic in diagnostics})
    rules = [
        {"id": rule.id, "shortDescription": {"text": rule.summary}, "fullDescription": {"text": rule.explanation}}
        for rule in map(find_rule, ids)
        if rule
    ]
    run = {
        "tool": {"driver": {"name": "traingen", "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(diagnostic) for diagnostic in diagnostics],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(diagnostic: Diagnostic) -> Data:
    location = {
        "artifactLocation": {"uri": quote(diagnostic.file, errors="surrogateescape")},
        "region": {"startLine": diagnostic.line, "startColumn": diagnostic.column},
    }
    return {
        "ruleId": diagnostic.rule,
        "level": diagnostic.severity,
        "message": {"text": "\n".join(message_lines(diagnostic))},
        "locations": [{"physicalLocation": location}],
    }
