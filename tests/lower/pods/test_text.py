"""Escaping, against a character-by-character model of Kubernetes' `expansion.Expand`."""

from itertools import product

import pytest

from traingen.base.expansion import as_typed, expand, literal

VARIABLES = {"A": "1"}
TEXTS = ["".join(letters) for length in range(8) for letters in product("$()A", repeat=length)]


def kubelet(text, variables):
    result = ""
    while text:
        if text.startswith("$$"):
            result, text = result + "$", text[2:]
        elif text.startswith("$(") and ")" in text:
            name, _, text = text[2:].partition(")")
            result += variables.get(name, f"$({name})")
        else:
            result, text = result + text[0], text[1:]
    return result


def test_expansion_agrees_with_the_kubelet():
    assert [text for text in TEXTS if expand(text, VARIABLES) != kubelet(text, VARIABLES)] == []


def test_literal_text_arrives_whatever_it_holds():
    assert [text for text in TEXTS if kubelet(literal(text), VARIABLES) != text] == []


def test_typed_text_arrives_with_only_its_references_filled_in():
    unescaped = [text for text in TEXTS if "$$(" not in text]
    assert [text for text in unescaped if kubelet(as_typed(text), VARIABLES) != text.replace("$(A)", "1")] == []


@pytest.mark.parametrize(
    ("typed", "received"),
    [("$$(A)", "$(A)"), ("$$$(A)", "$1"), ("$$(echo $$)", "$(echo $$)"), ("$(echo $$(A) $$)", "$(echo $(A) $$)")],
)
def test_an_escaped_reference_arrives_as_text(typed, received):
    assert kubelet(as_typed(typed), VARIABLES) == received
