"""Prints results as JSON."""

import json
from typing import Any

from traingen.base.credentials import mask
from traingen.base.data import Data
from traingen.base.diagnostics import Diagnostic
from traingen.cli.formats.terminal import CI_COMMAND, say

# These parts of a JSON result are documents that the user asked for, and must stay whole.
_UNMASKED = ("objects", "files")


def print_json(value: Any) -> None:
    say(CI_COMMAND.sub(r"#\\u0023", json.dumps(value, indent=2)))


def print_json_report(diagnostics: list[Diagnostic], extra: Data) -> None:
    shown = {key: value if key in _UNMASKED else mask(value) for key, value in extra.items()}
    print_json({"diagnostics": [diagnostic._asdict() for diagnostic in diagnostics], **shown})
