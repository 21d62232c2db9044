import json
import socket
import sys
from pathlib import Path

import pytest

from tests.local.jobsets import config_map, container, jobset, launch, role, run, service, service_env
from traingen.base.diagnostics import UsageError
from traingen.base.request_error import RequestError
from traingen.local.process import packages
from traingen.local.process.paths import Paths
from traingen.local.volumes import LocalMount

LISTEN = "import socket, sys, time; s = socket.create_server(('127.0.0.1', int(sys.argv[1]))); time.sleep(600)"
PYTHON = [sys.executable, "-IS", "-c"]


def mounted(name, path, source, **more):
    return {"pod": {"volumes": [{"name": name, **source}]}, "volumeMounts": [{"name": name, "mountPath": path, **more}]}


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/data", "/d"),
        ("--in=/data/x.csv", "--in=/d/x.csv"),
        ('{"a": "/data/sub/y", "b": "/data/subset"}', '{"a": "/s/y", "b": "/d/subset"}'),
        ("cp /data/a '/data'; x:/data", "cp /d/a '/d'; x:/d"),
        ("file:///data/x", "file:///d/x"),
        *((same, same) for same in ("/database", "/data.csv", "s3://data/x", "http://h/data", "./data", "${X}/data")),
    ],
)
def test_mount_paths_point_at_folders(text, expected, tmp_path):
    mounts = [LocalMount("/data", Path("/d"), False), LocalMount("/data/sub", Path("/s"), False)]
    assert Paths(mounts, tmp_path).localise(text) == expected


def test_a_mounted_folder_may_have_a_space_in_its_name(tmp_path):
    (tmp_path / "my data").mkdir()
    (tmp_path / "my data" / "x").write_text("found")
    objects = jobset(role("node", "cat /data/x", **mounted("d", "/data", {"nfs": {}})))
    assert run(objects, mounts={"/data": tmp_path / "my data"}).of("node-0") == ["found"]
    assert (tmp_path / "my data" / "x").exists()


def test_hosts_become_loopback_with_a_port_for_each_pod():
    hosts = [f"demo-node-0-{n}.demo:2222" for n in range(2)]
    env = {"MASTER_ADDR": "demo-node-0-0.demo", "MASTER_PORT": "29500", "TF_CONFIG": json.dumps(hosts)}
    env |= {"URL": "tcp://$(MASTER_ADDR):$(MASTER_PORT)", "OTHER_PORT": "29500"}
    ports = [{"containerPort": 29500}, {"containerPort": 2222}]
    script = 'echo $MASTER_ADDR:$MASTER_PORT; echo $URL; echo "$TF_CONFIG"; echo $OTHER_PORT'
    ran = run(jobset(role("node", script, pods=2, env=env, ports=ports)))
    master, url, config, other = ran.of("node-0")
    assert ran.of("node-1") == ran.of("node-0")
    assert (url, other) == (f"tcp://{master}", "29500")
    addresses = {master, *json.loads(config)}
    assert len(addresses) == 3
    assert all(address.startswith("127.0.0.1:") and not address.endswith((":2222", ":29500")) for address in addresses)


def test_shipped_files_keep_their_paths_and_modes():
    files = config_map("files", data={"a": "#!/bin/sh\ncat ../b.bin"}, binaryData={"b": "Ynl0ZXM="})
    items = [{"key": "a", "path": "src/bin/go.sh", "mode": 0o755}, {"key": "b", "path": "src/b.bin"}]
    source = mounted("files", "/code", {"configMap": {"name": "files", "items": items}}, subPath="src")
    ran = run(files, jobset(role("node", command=["./go.sh"], workingDir="/code/bin", **source)))
    assert ran.of("node-0") == ["bytes"]


@pytest.mark.parametrize(
    ("source", "seen_by_node", "seen_next_time"),
    [
        ({"emptyDir": {}}, [], []),
        ({"persistentVolumeClaim": {"claimName": "scratch"}}, ["x"], ["x"]),
        ({"persistentVolumeClaim": {"claimName": "kept"}}, ["x"], ["x", "x"]),
    ],
)
def test_how_long_a_volume_lasts(source, seen_by_node, seen_next_time):
    step = role("step", "echo x >> /v/f", **mounted("v", "/v", source))
    node = role("node", "touch /v/f; cat /v/f", after={"step": "Complete"}, **mounted("v", "/v", source))
    objects = ({"kind": "PersistentVolumeClaim", "metadata": {"name": "scratch"}}, jobset(step, node))
    first, second = run(*objects), run(*objects)
    assert (first.of("node-0"), second.of("node-0")) == (seen_by_node, seen_next_time)
    assert not (first.folder / "data").exists()


def test_a_volume_of_the_cluster_and_a_folder_of_the_image_are_pointed_out(tmp_path):
    objects = jobset(role("node", "true", workingDir="/app", **mounted("d", "/data", {"nfs": {}})))
    assert [*launch(objects, mounts={"/dta": tmp_path}).notes()] == [
        "/app is in the image, so the job starts where you are; `--mount /app=DIR` changes that",
        "/data is an empty folder, not the cluster's volume; `--mount /data=DIR` gives it data",
        "the job mounts nothing at /dta, so on the cluster that must be in its image",
    ]


def with_store(port, **fields):
    node = role("node", "echo $STORE_HOST $STORE_PORT", env=service_env("store", port), after={"store": "Ready"})
    return jobset(service("store", port, **fields), node)


@pytest.mark.parametrize("argument", ["$(STORE_PORT)", "{port}"])
def test_a_service_that_is_told_its_port_gets_a_free_one(argument):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        ran = run(with_store(port, command=[*PYTHON, LISTEN, argument.format(port=port)], pods=2))
    assert ran.outcome.state == "complete"
    assert ran.of("node-0") != [f"127.0.0.1 {port}"]


def test_a_service_with_a_fixed_port_is_found_there():
    port = unused_port()
    ran = run(with_store(port, command=[*PYTHON, LISTEN.replace("sys.argv[1]", f"{port - 1} + 1")]))
    assert ran.of("node-0") == [f"127.0.0.1 {port}"]
    assert ran.said[1].startswith(f"store listens on its fixed port {port}, not on $STORE_PORT")


def test_a_command_or_an_address_stands_in_for_a_services_image():
    objects = with_store(unused_port(), args=["server"])
    command = f'exec {" ".join(PYTHON)} "{LISTEN}" $STORE_PORT'
    assert run(objects, services={"store": command}).outcome.state == "complete"
    ran = run(objects, services={"store": "localhost:1234"})
    assert (ran.said, ran.of("node-0")) == (["starting node"], ["localhost 1234"])


def test_a_stand_in_must_name_a_service_and_answer():
    with pytest.raises(UsageError, match="`demo` has no service `stor`; did you mean `store`"):
        launch(with_store(9000), services={"stor": "x"})
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(RequestError, match=f"nothing answers at {address}"):
            launch(with_store(9000), services={"store": address}).fetch(print)


INSTALLER = container("packages", command=["sh", "-c", "SCRIPT", packages.FOLDER, "numpy"])
REFUSALS = [
    (
        jobset(role("node")),
        "local-needs-image",
        "`node` starts the entrypoint of the image `example.com/app:1`, but processes use no image",
        "give it a `script`",
    ),
    (with_store(9000), "local-needs-image", "the service `store` starts", "--service store='COMMAND'"),
    (
        jobset(role("dataset-initializer"), role("node", "true")),
        "local-needs-image",
        "`dataset-initializer` starts",
        "--mount /workspace/dataset=DIR",
    ),
    (
        jobset(role("a", command=["torchrun"]), role("node", command=["torchrun"], pods=2)),
        "local-program-missing",
        "`a` needs `torchrun`, which is not on your PATH",
        "install `torch`",
    ),
    (
        jobset(role("node", command=[packages.WRAPPER, "torchrun"], pod={"initContainers": [INSTALLER]})),
        "local-program-missing",
        "`node` needs `torchrun`",
        "add it to `packages`",
    ),
    (
        jobset(role("node", command=["/opt/absent/pi"])),
        "local-program-missing",
        "`node` needs `/opt/absent/pi`, which is not on this machine",
        "--mount PATH=DIR",
    ),
    (
        jobset(role("node", "true", **mounted("k", "/keys", {"secret": {"secretName": "tls"}}))),
        "local-mount-missing",
        "`/keys` holds the Secret `tls`, which only the cluster has",
        "--mount /keys=DIR",
    ),
]


@pytest.mark.parametrize(("objects", "rule", "message", "hint"), REFUSALS)
def test_what_cannot_run_is_refused_before_the_start(objects, rule, message, hint, tmp_path):
    (tmp_path / "sh").symlink_to("/bin/sh")
    [finding] = launch(objects, environ={"PATH": str(tmp_path)}).check()
    assert finding.rule.id == rule
    assert finding.message.startswith(message)
    assert hint in finding.hint


def test_a_mounted_dataset_is_not_downloaded(tmp_path):
    objects = jobset(role("dataset-initializer"), role("node", "true", after={"dataset-initializer": "Complete"}))
    assert run(objects, mounts={"/workspace/dataset": tmp_path}).said == ["starting node"]


def test_python3_stands_in_for_a_missing_python(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "python3").symlink_to(sys.executable)
    objects = jobset(role("node", command=["python", "-S", "-c", "print(1)"], env={"PATH": "/opt/image/bin"}))
    assert run(objects, environ={"PATH": str(tmp_path / "bin")}).of("node-0") == ["1"]


def installing(*arguments, script='echo installing; sleep 0.1; echo "$@" > $0/list'):
    source = mounted("packages", packages.FOLDER, {"emptyDir": {}})
    command = ["sh", "-c", script, packages.FOLDER, *arguments]
    source["pod"]["initContainers"] = [container("packages", command=command, volumeMounts=source["volumeMounts"])]
    ran = run(jobset(role("node", f"cat {packages.FOLDER}/list", pods=2, **source)))
    assert ran.outcome.state == "failed" or ran.of("node-0") == ran.of("node-1") != []
    return [text for _, text in ran.lines].count("installing")


def test_packages_are_installed_once_for_all_pods_and_runs_until_they_change(tmp_path):
    (tmp_path / "outer.txt").write_text("-r inner.txt")
    (tmp_path / "inner.txt").write_text("numpy")
    assert [installing("-r", "outer.txt"), installing("-r", "outer.txt")] == [1, 0]
    (tmp_path / "inner.txt").write_text("numpy==2.0")
    assert installing("-r", "outer.txt") == 1


def test_local_code_and_failed_installs_are_not_cached(state):
    assert installing("./mylib") == 2
    assert installing("numpy", script="echo installing; exit 1")
    assert not list((state / "packages").glob("*/.complete"))


def gpu_job(pods, each):
    resources = {"limits": {"nvidia.com/gpu": str(each)}}
    step = role("step", "true", resources=resources)
    return jobset(step, role("node", "true", pods=pods, resources=resources, after={"step": "Complete"}))


@pytest.mark.parametrize(
    ("objects", "processes", "expected"),
    [
        (gpu_job(2, 1), None, {"step-0": ("4",), "node-0": ("4",), "node-1": ("5",)}),
        (gpu_job(1, 8), 2, {"step-0": ("4", "5"), "node-0": ("4", "5")}),
        (gpu_job(3, 1), None, {}),
    ],
)
def test_pods_get_gpus_of_their_own_or_none(objects, processes, expected):
    assert launch(objects, gpus=["4", "5"], processes=processes).setup.devices == expected


def test_secrets_reach_the_process_and_no_file(state):
    env = {"PASS": {"secretKeyRef": {"name": "s", "key": "k"}}}
    environ = {"PASS": "hunter2-x", "OTHER_TOKEN": "inherited-token"}
    ran = run(jobset(role("node", "echo $PASS ${#PASS} $OTHER_TOKEN", env=env)), environ=environ)
    assert ran.of("node-0") == ["*** 9 ***"]
    assert not [file for file in state.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()]
    assert (state / "runs").stat().st_mode & 0o077 == 0
