"""The built-in runtimes' images, on clusters that they do and do not suit."""

import pytest

from tests.support.compiling import compile_job

MPI = "runtime: mpi-distributed\nprogram: /pi\n"
OLD_GPUS = """
kind: Cluster
profile: trainer-2.3
pools: {old: {gpu: v100-32gb, gpus: 8, nodes: 1, cpu: 32, memory: 200Gi}}
teams: {nlp: {}}
"""


@pytest.mark.parametrize(("image", "groups"), [("", [1000]), ("image: mpi:1", None)])
def test_openshifts_user_joins_the_group_of_the_default_mpi_image(tmp_path, image, groups):
    compiled = compile_job(tmp_path, MPI + image, profile="openshift-ai-3.4")
    assert compiled.diagnostics == []
    for role in ("node", "launcher"):
        assert compiled.pod(role).get("securityContext", {}).get("supplementalGroups") == groups


@pytest.mark.parametrize(("groups", "rules"), [("[5]", ["image-needs-its-own-user"]), ("[5, 1000]", [])])
def test_a_patch_must_keep_that_group(tmp_path, groups, rules):
    fields = MPI + "patch: {pod: {securityContext: {supplementalGroups: " + groups + "}}}"
    assert [it.rule for it in compile_job(tmp_path, fields, profile="openshift-ai-3.4").diagnostics] == rules


@pytest.mark.parametrize(
    ("fields", "rules"),
    [
        ("gpus: 1", ["image-lacks-gpu-support"]),
        ("gpus: 1\nruntime: ray", ["image-lacks-gpu-support"]),
        ("gpus: 1\nruntime: xgboost-distributed", []),
        ("gpus: 1\nimage: example.com/train:cuda12", []),
        ("", []),
    ],
)
def test_a_default_image_for_cuda_13_is_refused_on_a_v100(tmp_path, fields, rules):
    found = compile_job(tmp_path, f"program: fit.py\n{fields}", cluster=OLD_GPUS).diagnostics
    assert [it.rule for it in found if it.severity == "error"] == rules


def test_deepspeed_may_build_its_operators_with_the_images_compiler(tmp_path):
    assert compile_job(tmp_path, "runtime: deepspeed-distributed\nprogram: fit.py").env()["DS_SKIP_CUDA_CHECK"] == "1"
