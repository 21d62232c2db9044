"""Random input for each parser of this project. Each function takes a `Random`, and asserts what must always hold."""

import re
import shlex
from contextlib import suppress

import yaml

from tests.support.hostile import JOBS, SHARED
from traingen.base.diagnostics import InputError, Report
from traingen.base.duration import format_duration, parse_duration
from traingen.base.files import decode
from traingen.base.go_yaml import to_data
from traingen.base.nodes import Mapping, Scalar
from traingen.base.quantity import canonical, parse_quantity
from traingen.base.yaml_in import parse
from traingen.base.yaml_out import dump
from traingen.importer.passes.shell import simple_commands
from traingen.kube.manifests import read_manifests
from traingen.language.expressions import FILTERS
from traingen.language.syntax.values import kubernetes_data, typed
from traingen.language.templates import Scope
from traingen.release.record import Damaged, RunRecord, read_record, write_record

_YAML = [*"-:?,[]{}#&*!|>'\"%@`\\ \n\t\r.0_+eyn~=é\0\x85\xa0\u2028\ufeff“", ": ", "- ", "---", "...", "\n  ", "<<: "]
_YAML += [
    "&a ",
    "*a",
    "!!int ",
    "!!null ",
    "!!binary ",
    "null",
    "0x",
    "0o",
    "1e",
    ".inf",
    "${{",
    "%YAML 1.1\n",
    "12:30",
]
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def _text(chance, pieces, most=8):
    return "".join(chance.choices(pieces, k=chance.randint(0, most)))


def _edited(chance, text, pieces):
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(text) + 1)
        text = text[:at] + _text(chance, pieces, 2) + text[at + chance.choice((0, 0, 1, 5)) :]
    return text


def yaml_reader(chance):
    sample = chance.choice([*SHARED.values(), *JOBS.values()])
    text = _edited(chance, sample, _YAML) if chance.random() < 0.3 else _text(chance, _YAML, 12)
    with suppress(InputError):
        text = decode(text.encode(chance.choice(("utf-8", "utf-16")))[: chance.choice((None, None, -1))], "f")
        read_manifests(text, "f", Report())
        for root, problems, _ in parse(text, "f"):
            assert root is not None or problems, text
            assert all(problem.line >= 1 and problem.column >= 1 for problem in problems), text
            if root is not None:
                typed(root), to_data(root), kubernetes_data(root)


def emitter(chance):
    def value(depth):
        kind = chance.randrange(6 if depth else 4)
        if kind < 3:
            return _text(chance, _YAML, 4)
        if kind == 3:
            return chance.choice((None, True, 0, -7, 2**62, 0.5, 1e-7, 1.5e300))
        size = range(chance.randrange(3))
        return (
            [value(depth - 1) for _ in size] if kind == 4 else {_text(chance, _YAML, 3): value(depth - 1) for _ in size}
        )

    data = {"a": value(3)}
    text = dump(data)
    [(root, problems, _)] = parse(text, "f")
    assert (to_data(root), yaml.load(text, _LOADER), problems) == (data, data, ()), text


def quantity(chance):
    text = _text(chance, [*"0123456789.+-eEmkKMGTPinu ٣", "Ki", "Gi", "Ei", "1024", "000", "999"], 5)
    if (size := parse_quantity(text)) is not None and abs(size) < 10**60:
        assert parse_quantity(canonical(text)) == size, text
        assert parse_quantity(canonical(canonical(text))) == size, text


def duration(chance):
    text = _text(chance, [*"0123456789dhms-. ٣\n", "1d", "2h", "30m", "90s"], 4)
    if (seconds := parse_duration(text)) is not None:
        assert re.fullmatch("([0-9]+[dhms])+", text)
        assert parse_duration(format_duration(seconds)) == seconds, text


_VARS = parse("{n: 010, f: 1e-4, s: é, b: true, z: null, l: [1, a, [2]], m: {k: v}, me: '${{ vars.me }}'}", "f")[0].root
_ATOMS = [f"vars.{name}" for name in _VARS.entries] + ["vars", "a", "0", "-1", "2.5", "1e308", "10**99", "''", "'nan'"]
_ATOMS += ["'}}'", "'\\udc00'", "'\\N{x}'", "none", "[]", "{}", "(1, 2)"]
_SHAPES = [
    f"({{}} {sign} {{}})" for sign in ["+", "-", "*", "/", "//", "%", "**", "~", "==", "<", "in", "and", "or", "if"]
]
_SHAPES += ["{}[{}]", "{}[{}:{}]", "{}[::{}]", "-{}", "not {}", "{} is defined", "[{}, {}]", "{}.k", "{}({})"]
_SHAPES += [f"({{}} | {name}{arguments})" for name in FILTERS for arguments in ("", "", "({})", "({}, {})")]


def expression(chance):
    def term(depth):
        return (
            chance.choice(_SHAPES).format(*(term(chance.randrange(depth)) for _ in "abc"))
            if depth
            else chance.choice(_ATOMS)
        )

    text = f"${{{{ {term(3)} }}}}"
    text = _edited(chance, text, [*"${}'\"\\|( \n%#", "${{", "}}"]) if chance.random() < 0.3 else text
    node, report = Mapping({"a": Scalar(text, True, _VARS.mark)}, {}, _VARS.mark), Report()
    result = Scope({"vars": _VARS}).expand(node, report)
    assert report or isinstance(result.entries["a"], Scalar), text
    dump(typed(result)).encode()


_RECORD = write_record(
    [
        RunRecord("nlp", "a", "a", 1, "nlp").end(),
        RunRecord("nlp", "a", "a-r2", 2, "nlp", queued=True, trainer="2.3", inputs="v1:0", files={"t.py": "v1:1"}),
    ]
).decode()


def record(chance):
    path = "rendered/prod/released/nlp/a.yaml"
    with suppress(Damaged, InputError):
        entries = read_record(_edited(chance, _RECORD, _YAML).encode(), path)
        assert {entry.id for entry in read_record(write_record(entries), path)} == {entry.id for entry in entries}


def shell(chance):
    simple_commands(_text(chance, [*"ab $'\"\\\n;&|#(){}<>`*=", "&&", "${A}", "$(B)", "exec ", "set -e"], 10))
    words = [_text(chance, [*"ab-=./ "], 4) for _ in range(chance.randint(1, 3))]
    assert simple_commands(shlex.join(["python", *words])) == [["python", *words]], words


PARSERS = (yaml_reader, emitter, quantity, duration, expression, record, shell)
