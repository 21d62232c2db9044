"""`{keep, shared: true}`, and the sizes of `local` volumes."""

import pytest

from tests.support.compiling import compile_job

SWEEP = "program: fit.py\nmatrix: {size: [1, 2]}\nargs: ['${{ matrix.size }}']\nmounts: {/out: {%s}}"
READER = "kind: TrainingJob\nname: report\nteam: nlp\nprogram: report.py\nmounts: {/in: {name: out, %s}}"


def location(compiled, run):
    [volume, _], [mount, _] = compiled.pod(run=run)["volumes"], compiled.container(run=run)["volumeMounts"]
    return volume["persistentVolumeClaim"]["claimName"], mount.get("subPath")


@pytest.mark.parametrize(("mount", "folder"), [("job: job", None), ("job: job-2, path: best", "job-2/best")])
def test_a_matrix_shares_one_claim_with_a_folder_for_each_combination(tmp_path, mount, folder):
    compiled = compile_job(tmp_path, SWEEP % "keep: 1Ti, shared: true", {"specs/report.yaml": READER % mount})
    assert [location(compiled, run) for run in ("job-1", "job-2")] == [("job-out", "job-1"), ("job-out", "job-2")]
    assert location(compiled, "report") == ("job-out", folder)
    claims = [it for it in compiled.objects("jobs") if it["kind"] == "PersistentVolumeClaim"]
    assert [claim["metadata"]["name"] for claim in claims] == ["job-out"]


@pytest.mark.parametrize(
    ("mount", "hint"),
    [
        ("keep: 1Ti", "add `shared: true` to its `keep` volume, or name one run, such as `job-1`"),
        ("keep: '${{ matrix.size }}Ti', shared: true", "write the same `keep` for every combination"),
        ("keep: 1Ti, shared: true, accessMode: ReadWriteOnce", "remove `accessMode` or `shared`"),
        ("scratch: 1Ti, shared: true", "remove it"),
    ],
)
def test_a_claim_that_cannot_be_shared_is_refused(tmp_path, mount, hint):
    compiled = compile_job(tmp_path, SWEEP % mount, {"specs/report.yaml": READER % "job: job"})
    assert any(it.severity == "error" and it.hint.startswith(hint) for it in compiled.diagnostics)


@pytest.mark.parametrize(("size", "errors"), [("5Gi", []), ("200Gi", [("field-conflict", 6)])])
def test_a_local_volume_must_fit_the_pods_ephemeral_storage(tmp_path, size, errors):
    fields = f"program: fit.py\nresources: {{ephemeral-storage: 10Gi}}\nmounts: {{/cache: {{local: {size}}}}}"
    found = compile_job(tmp_path, fields, team="lab").diagnostics
    assert [(it.rule, it.mark.line) for it in found if it.severity == "error"] == errors
