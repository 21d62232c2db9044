"""The table of features agrees with its enumeration, and a Kueue release is one row."""

import pytest

from traingen.catalog.features import Feature
from traingen.catalog.operators import operators
from traingen.catalog.profiles import default_profile, supported
from traingen.catalog.versions import format_version, load_data


def test_every_feature_has_one_row():
    assert sorted(name for rows in load_data("features").values() for name in rows) == sorted(Feature.__members__)


@pytest.mark.parametrize(("trainer", "expected"), [(None, False), ((2, 1), False), ((2, 2), True), ((2, 3), False)])
def test_a_feature_can_end_with_a_release(trainer, expected):
    assert default_profile()._replace(trainer=trainer).supports(Feature.JAX_NEEDS_TRAINER_LABEL) is expected


def test_every_supported_kueue_has_a_chart():
    assert list(operators(False)["kueue"].releases) == list(map(format_version, supported("kueue")))
