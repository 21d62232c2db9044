"""An inference server beside training."""

import pytest

from tests.support.compiling import compile_job
from traingen.local.plan import make_plan, service_port

CLUSTER = """
kind: Cluster
profile: trainer-2.3
pools:
  gpu: {gpu: h100-80gb, nodes: 8, gpus: 8, cpu: 96, memory: 900Gi, fabric: {resource: rdma/ib}}
teams: {nlp: {}}
"""


def serve(root, service, job="", name="gen"):
    fields = f"program: fit.py\n{job}\nservices: {{{name}: {{image: 'example.com/gen:1', port: 8000, {service}}}}}"
    return compile_job(root, fields, cluster=CLUSTER)


@pytest.mark.parametrize(
    ("job", "service", "users"),
    [
        ("gpus: 8", "gpus: 8", ["gen", "node"]),
        ("gpus: 8", "cpu: 1", []),
        ("", "gpus: 8", []),
        ("", "gpus: 8, nodes: 2", ["gen"]),
    ],
)
def test_pods_with_gpus_get_the_fabric_when_there_are_several(tmp_path, job, service, users):
    compiled = serve(tmp_path, service, job)
    assert [role for role in ("gen", "node") if "rdma/ib" in compiled.container(role)["resources"]["limits"]] == users


@pytest.mark.parametrize(("service", "size"), [("gpus: 8", {}), ("gpus: 8, shm: 16Gi", {"sizeLimit": "16Gi"})])
def test_a_service_has_shared_memory_of_its_own_size(tmp_path, service, size):
    compiled = serve(tmp_path, service, "shm: 1Gi")
    assert compiled.pod("gen")["volumes"] == [{"name": "shm", "emptyDir": {"medium": "Memory", **size}}]
    assert compiled.diagnostics == []


def test_a_service_named_vllm_is_not_told_to_use_its_api_port_for_itself(tmp_path):
    compiled = serve(tmp_path, "args: [--port, $(VLLM_PORT)]", name="vllm")
    assert "VLLM_PORT" not in compiled.env("vllm")
    assert compiled.argv("vllm") == ["--port", "8000"]
    assert compiled.env()["VLLM_PORT"] == "8000"
    assert [service_port(pod) for pod in make_plan([compiled.jobset()]).pods] == [8000, None]
