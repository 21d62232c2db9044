"""The rendered downloads, with the real clients: a model from the hub, and files from a real S3 server."""

import json
import os
import subprocess
import sys
import time

import pytest

from tests.support.pods import Cluster, Image, private_network, rendered_plan
from tests.support.projects import make_project, write
from tests.support.tools import conda_bin, python_bin

MODEL = "hf://timm/resnet18.a1_in1k"
SHARD_BYTES = 512 * 2**20
# The server is alone on a network that has only loopback, and the client never asks a metadata address.
STORE = {"AWS_ENDPOINT_URL": "https://127.0.0.1:9000", "AWS_EC2_METADATA_DISABLED": "true"}
KEYS = {"AWS_ACCESS_KEY_ID": "test-user", "AWS_SECRET_ACCESS_KEY": "test-password"}
LIST = "find /workspace -type f -readable -printf '%P %s\\n' | sort"
# Runs a command, and prints the most memory that it held, in MiB.
MEASURE = """#!/bin/sh
exec {python} -c '
import resource, subprocess, sys
code = subprocess.call([sys.executable, *sys.argv[1:]])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
sys.exit(code)' "$@"
"""


def project(folder, **fields):
    job = {"kind": "TrainingJob", "name": "job", "team": "lab", "runtime": "plain", **fields}
    return make_project(folder / "project", {"specs/job.yaml": json.dumps(job)})


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """The network of an S3 server with a private certificate, and the folder of the authority's."""
    folder = tmp_path_factory.mktemp("store")
    files = {"llama/config.json": "{}", "llama/original/a b.pth": "weights", "llama/empty": "", "llama-2/other": "x"}
    with (write(folder / "data/weights", files) / "llama/shard.bin").open("wb") as shard:
        shard.seek(SHARD_BYTES - 3)
        shard.write(b"end")
    (folder / "certs").mkdir()
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    script = f"""
    {new} -subj /CN=authority -keyout ca.key -out certs/ca.crt
    {new} -subj /CN=store -keyout key -out crt -CA certs/ca.crt -CAkey ca.key \
      -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false
    """
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)
    serve = [conda_bin("rclone") / "rclone", "serve", "s3", "data", "--addr=127.0.0.1:9000", "--etag-hash="]
    serve += ["--cert=crt", "--key=key", f"--auth-key={','.join(KEYS.values())}", "--log-file=log", "--config="]
    log = write(folder, {"log": ""}) / "log"
    with private_network() as network, subprocess.Popen([*network, *serve], cwd=folder, env={"PATH": os.defpath}) as it:
        try:
            while "Starting s3 server" not in log.read_text():
                assert it.poll() is None, log.read_text()
                time.sleep(0.05)
            yield network, folder / "certs"
        finally:
            it.terminate()


def from_store(store, folder, openshift=False, **fields):
    network, certificates = store
    secrets = {name: f"store/{name}" for name in KEYS}
    env = {**STORE, "AWS_CA_BUNDLE": "/certs/ca.crt"}
    plan = rendered_plan(project(folder, command=LIST, env=env, secrets=secrets, **fields), "job")
    python = write(folder / "bin", {"python": MEASURE.format(python=python_bin("downloads") / "python")}) / "python"
    python.chmod(0o755)
    image = Image("/opt/bin", folders={"/certs": certificates, "/opt/bin": python.parent})
    return Cluster(plan, folder, network, image, KEYS, openshift)


def test_a_folder_and_a_file_arrive_from_s3_in_little_memory_as_any_user(store, tmp_path):
    patch = {"pod": {"securityContext": {"runAsNonRoot": True, "runAsUser": 4321}}}
    fields = {"model": "s3://weights/llama", "dataset": "s3://weights/llama-2/other", "patch": patch}
    with from_store(store, tmp_path, **fields) as pods:
        pods.run("dataset-initializer-0")
        assert int(pods.run("model-initializer-0").split()[-1]) < 300
        assert pods.run("node-0").splitlines() == [
            "dataset/other 1",
            "model/config.json 2",
            "model/empty 0",
            "model/original/a b.pth 7",
            f"model/shard.bin {SHARD_BYTES}",
        ]
        shard = pods.volume("node-0", "initializer") / "model/shard.bin"
        with shard.open("rb") as file:
            file.seek(-4, os.SEEK_END)
            assert file.read() == b"\0end"
        shard.unlink()


def test_an_address_with_no_files_fails_the_download(store, tmp_path):
    with from_store(store, tmp_path, openshift=True, model="s3://weights/lama") as pods:
        assert "the model could not be downloaded: there are no files" in pods.run("model-initializer-0", code=1)


def test_a_whole_model_arrives_from_the_hub_and_a_revision_pins_it(tmp_path):
    wanted = ("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_FILE", "HTTPS_PROXY", "https_proxy")
    env = {name: value for name, value in os.environ.items() if name.startswith(wanted)}
    plan = rendered_plan(project(tmp_path, command=LIST, model=MODEL, env=env), "job")
    with Cluster(plan, tmp_path, [], Image(python_bin("downloads")), openshift=True) as pods:
        commit = pods.run("model-initializer-0").split()[-1]
        sizes = dict(line.split() for line in pods.run("node-0").splitlines())
    assert {"model/README.md", "model/config.json"} < sizes.keys()
    assert int(sizes["model/model.safetensors"]) > 40 * 2**20

    # `local run` with a Python that lacks the client.
    root = project(tmp_path / "local", command=["ls", "/workspace/model"], model=f"{MODEL}@{commit}/config.json")
    argv = [sys.executable, "-m", "traingen", "local", "run", "job", "--backend", "process"]
    env = {**os.environ, "TRAINGEN_STATE": str(tmp_path / "state")}
    done = subprocess.run(argv, cwd=root, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout
    assert f"at {commit}" in done.stdout
    assert [line for line in done.stdout.splitlines() if line.startswith("[node-0]")] == ["[node-0] config.json"]
