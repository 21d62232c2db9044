"""The text that `import` writes: new documents, and insertions into a cluster file."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from traingen.base.diagnostics import InputError
from traingen.base.nodes import Mapping, Sequence, is_null
from traingen.base.yaml_in import parse
from traingen.importer.cluster_file import Entry, add_entries
from traingen.importer.writer import write_document

PIECES = [
    "a",
    " ",
    "\n",
    "\t",
    "#",
    ": ",
    ",",
    "[",
    "}",
    "-",
    "--lr",
    "1",
    "0.",
    "1e-4",
    "'",
    '"',
    "\\",
    "null",
    "é",
    "\x85",
    "x" * 50,
    "run --on " * 8,
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
KEYS = TEXT | st.sampled_from(["args", "env", "patch"])
VALUES = st.recursive(TEXT, lambda inner: st.lists(inner, max_size=6) | st.dictionaries(KEYS, inner, max_size=4))


def as_typed(node):
    if isinstance(node, Mapping):
        return {key: as_typed(value) for key, value in node.entries.items()}
    if isinstance(node, Sequence):
        return [as_typed(item) for item in node.items]
    return None if is_null(node) else node.text


@settings(max_examples=60, deadline=None)
@given(st.dictionaries(KEYS, VALUES, min_size=1, max_size=3), TEXT)
def test_every_value_reads_back_as_it_was(document, comment):
    [read] = parse(write_document(document, [comment]), "spec.yaml")
    assert (as_typed(read.root), read.problems) == (document, ())


def test_a_long_script_is_folded_between_its_commands():
    script = f"prepare {'a' * 50} && train --name '{'b' * 20}  {'c' * 20}'; report"
    text = write_document({"command": script})
    assert text == f"command: >-\n  prepare {'a' * 50} &&\n  train --name '{'b' * 20}  {'c' * 20}';\n  report\n"
    assert parse(text, "spec.yaml")[0].root.text("command") == script


def test_a_long_command_has_an_option_to_a_line():
    path = "/deep" * 20
    text = write_document({"command": ["launch", "-n", "4", "--data", path]})
    assert text == f"command: [\n  launch,\n  -n, 4,\n  --data, {path},\n]\n"


def test_layout():
    options = [
        "-x",
        "NCCL_SOCKET_IFNAME=eth0",
        "--mca",
        "btl_tcp_if_exclude",
        "lo,docker0",
        "-x",
        "LD_LIBRARY_PATH",
        "-np",
        "16",
    ]
    document = {"command": ["bash", "-c", "\n  a\nb\n"], "launcherArgs": options, "patch": {"pod": {"hostIPC": True}}}
    assert write_document(document) == (
        "command:\n  - bash\n  - -c\n  - |2\n\n      a\n    b\n"
        'launcherArgs: [\n  -x, NCCL_SOCKET_IFNAME=eth0,\n  --mca, btl_tcp_if_exclude, "lo,docker0",\n'
        "  -x, LD_LIBRARY_PATH,\n  -np, 16,\n]\n"
        "patch:\n  pod: {hostIPC: true}\n"
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "teams:\n    a: {}  # ours\n\n# pools\npools: {}\n",
            "teams:\n    a: {}  # ours\n    # why\n    b: {}\n\n# pools\npools: {}\n",
        ),
        ("teams:\n  a:\n    groups:\n    - x", "teams:\n  a:\n    groups:\n    - x\n  # why\n  b: {}"),
        (
            "teams:\n  a:\n    x: |\n      # text\nz: 1\n",
            "teams:\n  a:\n    x: |\n      # text\n  # why\n  b: {}\nz: 1\n",
        ),
        ("teams:  # none yet\nz: 1\n", "teams:  # none yet\n  # why\n  b: {}\nz: 1\n"),
        ("teams: {a: {},}\n", "teams: {a: {}, b: {},}\n"),
        ("teams: {}\n", "teams: {b: {}}\n"),
        ("z: é\n---\nkind: Overlay\n", "z: é\nteams:\n  # why\n  b: {}\n---\nkind: Overlay\n"),
    ],
)
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_entries_are_inserted_and_nothing_else_changes(before, after, newline, encoding):
    def saved(text):
        return f"kind: Cluster\n{text}".replace("\n", newline).encode(encoding)

    assert add_entries(saved(before), "cluster.yaml", {"teams": {"b": Entry({}, ("why",))}}) == saved(after)


@pytest.mark.parametrize("text", ["teams: null\n", "vars: &same {a: {}}\nteams: *same\n"])
def test_an_insertion_that_would_change_the_meaning_is_refused(text):
    with pytest.raises(InputError) as raised:
        add_entries(f"kind: Cluster\n{text}".encode(), "cluster.yaml", {"teams": {"b": Entry({})}})
    assert raised.value.diagnostic.details == ("teams:", "  b: {}")
