import pytest

from traingen.base.diagnostics import InputError, Mark
from traingen.base.nodes import Scalar
from traingen.base.yaml_in import parse
from traingen.language.syntax.values import typed
from traingen.language.templates import Scope

VARS = """
lr: 1e-4
zip: 010
quoted: "1"
word: "null"
items: [a, 1.10]
map: {keys: k, my-key: 2}
image: ${{ vars.word }}/x
loop: ${{ vars.loop }}
yaml: "a: [b]"
"""


def expand(text):
    return Scope({"vars": parse(VARS, "vars.yaml")[0].root}).scalar(Scalar(text, True, Mark("job.yaml")))


@pytest.mark.parametrize(
    ("template", "text", "value"),
    [
        ("${{ vars.lr }}", "1e-4", 0.0001),
        ("${{ vars.lr * 3 }}", "0.0003", 0.0003),
        ("${{ vars.zip }}/${{ vars.zip + 1 }}", "010/11", "010/11"),
        ("${{ 256 / 4 }}", "64", 64),
        ("${{ vars.quoted }}", "1", "1"),
        ("${{ vars.word }}", "null", "null"),
        ("${{ vars.yaml }}", "a: [b]", "a: [b]"),
        ("${{ vars.image }}", "null/x", "null/x"),
        ("${{ vars.map.keys ~ vars.map['my-key'] }}", "k2", "k2"),
        ("${{ vars.items | suffix(':80') | join(',') }}", "a:80,1.10:80", "a:80,1.10:80"),
        ("${{ vars.items | tojson }}", '["a", 1.1]', '["a", 1.1]'),
        ("${{ vars.none | default(3) }}", "3", 3),
        ("${{ vars.lr < 1 and vars.none is not defined }}", "true", True),
        ("${{ 'a' if 'b' in vars.items else '}}' }}", "}}", "}}"),
        ("$${{ vars.lr }} {{ a }} {% b %} ${#A[@]} $(VAR)", *["${{ vars.lr }} {{ a }} {% b %} ${#A[@]} $(VAR)"] * 2),
    ],
)
def test_expressions(template, text, value):
    result = expand(template)
    assert (result.text, typed(result)) == (text, value)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("${{ vars.rl }}", "`vars` has no `rl`"),
        ("${{ env.HOME }}", "there is no `env` in expressions here"),
        ("${{ range(3) }}", "an expression cannot call anything"),
        ("${{ vars.word.__class__ }}", "`__class__` is looked up in something that is not a map"),
        ("${{ vars.word | attr('upper') }}", "there is no filter `attr`"),
        ("${{ vars.map }}", "`vars.map` is a map, and an expression must give one value"),
        ("${{ vars.items }}", "this is a list, and an expression must give one value"),
        ("${{ vars.loop }}", "this value depends on itself"),
        ("${{ vars.lr", "`${{` is not closed by `}}`"),
        ("${{ 1 2 }}", "`1 2` is not a valid expression: unexpected `2`"),
        ("${{ 1 / 0 }}", "`1 / 0` divides by zero"),
        ("${{ 'a' * 999999999999 }}", "`*` takes numbers"),
        ("${{ 9 ** 9 ** 9 ** 9 }}", "a number in an expression is too large"),
        ("${{ 'a'" + " | replace('a', 'aaaaaaaaaa')" * 9 + " }}", "an expression gives more than 1,048,576 characters"),
        ("${{ " + "(" * 400 + "1" + ")" * 400 + " }}", "an expression is nested too deep"),
    ],
)
def test_what_expressions_refuse(template, message):
    with pytest.raises(InputError) as raised:
        expand(template)
    assert raised.value.diagnostic.message == message
