"""traingen reads a private data folder of kubernetes-validate, which any release of that package may move."""

import pytest

from traingen.catalog.profiles import supported
from traingen.catalog.schemas.core import built_in_kinds, built_in_schema, schema_folder

ADVICE = "adapt traingen.catalog.schemas.core, or correct the bounds on kubernetes-validate in pyproject.toml"


@pytest.mark.parametrize("kubernetes", supported("kubernetes"), ids=str)
def test_the_data_folder_has_the_expected_place_and_layout(kubernetes):
    folder = schema_folder(kubernetes)
    for name in ("_definitions.json", "job-batch-v1.json", "podspec-v1.json"):
        assert (folder / name).is_file(), f"kubernetes-validate has no {folder / name}: {ADVICE}"
    schema = built_in_schema(kubernetes, "batch", "v1", "Job")
    assert schema, f"the schema of a Job in {folder} has another form: {ADVICE}"
    assert schema.at(("spec", "template", "spec", "containers", 0, "image")) == {"type": "string"}, ADVICE
    assert built_in_kinds(kubernetes)["Job"] == ["batch/v1"], ADVICE
