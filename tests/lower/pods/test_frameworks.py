"""What each framework adds to the pods. tests/e2e shows that the real ones read it."""

import json

import pytest

from tests.support.compiling import compile_job
from tests.support.projects import PROFILES

MPI = "runtime: mpi-distributed\nnodes: 2\n"


@pytest.mark.parametrize(
    ("fields", "argv"),
    [
        ("program: a.py\nargs: {lr: 1, log-dir: x, max-steps: 2}", "a.py --lr 1 --log-dir x --max-steps 2"),
        ("program: a.py\nargs: {r: 8}", "-- a.py --r 8"),
        ("program: a.py\nargs: [--log=all]", "-- a.py --log=all"),
        ("program: -m a\nargs: {start: 1}", "-m -- a --start 1"),
    ],
)
def test_torchrun_is_kept_from_an_argument_only_if_it_would_stop_at_it(tmp_path, fields, argv):
    assert compile_job(tmp_path, fields).argv() == ["torchrun", *argv.split()]


@pytest.mark.parametrize(("fields", "seconds"), [("gracePeriod: 5m", "300"), ("", None)])
def test_torchrun_waits_as_long_as_the_kubelet(tmp_path, fields, seconds):
    assert compile_job(tmp_path, fields).env().get("TORCH_ELASTIC_SHUTDOWN_TIMEOUT") == seconds


def test_each_tensorflow_pod_knows_the_cluster_and_its_own_task(tmp_path):
    runtime = "{kind: Runtime, name: tf, extends: tensorflow-ps, roles: {evaluator: {}}}"
    compiled = compile_job(tmp_path, "runtime: tf\nnodes: 2", {"runtimes/tf.yaml": runtime})
    cluster = {
        "worker": ["job-node-0-0.job:2222", "job-node-0-1.job:2222"],
        "chief": ["job-chief-0-0.job:2222"],
        "ps": ["job-ps-0-0.job:2222"],
    }
    for role, task in {"node": "worker", "chief": "chief", "ps": "ps", "evaluator": "evaluator"}.items():
        config = json.loads(compiled.env(role)["TF_CONFIG"].replace("$(NODE_RANK)", "0"))
        assert config == {"cluster": cluster, "task": {"type": task, "index": 0}}


@pytest.mark.parametrize("profile", PROFILES)
def test_jax_and_xgboost_get_their_variables_from_every_release(tmp_path, profile):
    jax = compile_job(tmp_path, "runtime: jax-distributed\nnodes: 3", profile=profile).env()
    xgboost = compile_job(tmp_path, "runtime: xgboost-distributed\nnodes: 3", profile=profile).env()
    assert {name: value for name, value in (jax | xgboost).items() if name.startswith(("JAX_", "DMLC_"))} == {
        "JAX_COORDINATOR_ADDRESS": "job-node-0-0.job:29500",
        "JAX_COORDINATOR_IP": "job-node-0-0.job",
        "JAX_COORDINATOR_PORT": "29500",
        "JAX_NUM_PROCESSES": "3",
        "JAX_PROCESS_ID": "$(NODE_RANK)",
        "DMLC_TRACKER_URI": "job-node-0-0.job",
        "DMLC_TRACKER_PORT": "29500",
        "DMLC_TASK_ID": "$(NODE_RANK)",
        "DMLC_NUM_WORKER": "3",
    }


@pytest.mark.parametrize(
    ("profile", "fields", "has_account"),
    [
        ("trainer-2.3", "", False),
        ("trainer-2.3", "patch: {container: {securityContext: {runAsUser: 5}}}", True),
        ("openshift-ai-3.4", "", True),
        ("openshift-ai-3.4", "mounts: {/etc/passwd: {configMap: users}}", False),
    ],
)
def test_an_mpi_pod_gets_a_passwd_file_where_the_image_may_not_know_its_user(tmp_path, profile, fields, has_account):
    pod = compile_job(tmp_path, MPI + fields, profile=profile).pod()
    assert [container["name"] for container in pod.get("initContainers", ())] == ["account"] * has_account


def test_mpi_leaves_users_and_groups_to_openshift(tmp_path):
    compiled = compile_job(tmp_path, MPI + "image: mpi:1", profile="openshift-ai-3.4")
    assert not [path for path, text in compiled.tree.items() if "mpi" in path and b"runAsUser:" in text]
    assert not {"securityContext"} & {*compiled.pod(), *compiled.pod("launcher"), *compiled.container()}


def test_the_sdks_mpi_pods_do_not_run_as_root_but_a_jobs_keep_their_images_user(tmp_path):
    compiled = compile_job(tmp_path, MPI)
    shared = compiled.one("ClusterTrainingRuntime", "runtimes")["spec"]["template"]["spec"]["replicatedJobs"]
    assert [job["template"]["spec"]["template"]["spec"]["securityContext"]["runAsUser"] for job in shared] == [1000] * 2
    assert "runAsUser" not in compiled.pod()["securityContext"]
