"""Rendered MPI pods with Debian's Open MPI and sshd: two workers, and a launcher that reaches them over SSH."""

import json
from contextlib import ExitStack

import pytest

from tests.support.pods import OPENSHIFT_USER, SSHD, Cluster, Image, private_network, rendered_plan
from tests.support.projects import CLUSTER, make_project
from tests.support.tools import debian_programs

OPENSHIFT = "openshift-ai-3.4"
# As in Kubeflow's images: no /run/sshd, a home that is closed to others, and an sshd that may carry a capability.
KUBEFLOW = """
useradd -o -u 1000 mpiuser; install -d -m 750 -o 1000 -g 1000 /home/mpiuser
setcap cap_net_bind_service=+eip /usr/sbin/sshd
"""
RANK = """\
#!/bin/sh -e
touch "$HOME/cache"
echo "$RANK/$WORLD_SIZE local $LOCAL_RANK node $NODE_RANK on $(hostname) as $(id -u) in $PWD: $TEXT $TOKEN $PLACE $1"
"""
TEXT = """it's "$HOME" `id` a=b; \\ é"""


@pytest.fixture
def cluster(tmp_path):
    debian_programs(sshd="openssh-server", ssh="openssh-client", mpirun="openmpi-bin", setcap="libcap2-bin")

    def make(image, profile="trainer-2.3", **fields):
        job = {
            "kind": "TrainingJob",
            "name": "ranks",
            "team": "lab",
            "runtime": "mpi-distributed",
            "nodes": 2,
            "processes": 2,
            "script": "rank.sh",
            "args": ["two words"],
            "secrets": {"TOKEN": "hub/token"},
            "env": {"TEXT": TEXT, "PLACE": "shard-$(NODE_RANK)"},
            **fields,
        }
        overlay = {"kind": "Overlay", "runtimes": {"mpi-distributed": {"mpi": {"sshd": SSHD}}}}
        files = {
            "overlays/prod/cluster.yaml": CLUSTER.replace("trainer-2.3", profile),
            "overlays/prod/sshd.yaml": json.dumps(overlay),
            "specs/job.yaml": json.dumps(job),
            "specs/rank.sh": RANK,
        }
        plan = rendered_plan(make_project(tmp_path / "project", files), "ranks")
        network = stack.enter_context(private_network())
        return stack.enter_context(Cluster(plan, tmp_path, network, image, {"TOKEN": "s3cret"}, profile == OPENSHIFT))

    with ExitStack() as stack:
        yield make


def as_user(user):
    return {"patch": {"pod": {"securityContext": {"runAsUser": user}}}}


@pytest.mark.parametrize(
    ("profile", "image", "fields", "user"),
    [
        pytest.param("trainer-2.3", Image(), {}, 0, id="root"),
        pytest.param("trainer-2.3", Image(setup=KUBEFLOW, user=1000), {}, 1000, id="the image's user"),
        pytest.param(
            "trainer-2.1", Image(), {**as_user(4321), "roles": {"launcher": as_user(4321)}}, 4321, id="unknown"
        ),
        pytest.param(OPENSHIFT, Image(setup=KUBEFLOW), {}, OPENSHIFT_USER, id="restricted SCC"),
    ],
)
def test_each_rank_gets_the_jobs_variables_and_its_own_workers(cluster, profile, image, fields, user):
    assert sorted(cluster(image, profile, **fields).run_mpi().splitlines()) == [
        f"{rank}/4 local {rank % 2} node {rank // 2} on ranks-node-0-{rank // 2} as {user} in /traingen/work: "
        f"{TEXT} s3cret shard-{rank // 2} two words"
        for rank in range(4)
    ]


@pytest.mark.parametrize(
    ("image", "fields"),
    [
        pytest.param(Image(), {}, id="root"),
        pytest.param(Image(setup=KUBEFLOW, user=1000), {}, id="the image's user"),
        pytest.param(Image(), {**as_user(4321), "roles": {"launcher": as_user(4321)}}, id="unknown"),
    ],
)
def test_ranks_write_to_their_own_volume_and_an_existing_claim_keeps_its_group(cluster, image, fields):
    mounts = {"/corpus": {"claim": "corpus"}, "/ckpt": {"keep": "1Gi"}}
    command = ["mpirun", "-npernode", "1", "sh", "-c", "touch /ckpt/saved && stat -c '%g %a' /corpus"]
    pods = cluster(image, script=None, args=None, command=command, mounts=mounts, **fields)
    assert pods.run_mpi().splitlines() == ["0 755", "0 755"]
    assert (pods.volume("node-1", "ckpt") / "saved").exists()


def test_a_command_that_calls_mpirun_itself_finds_the_workers_and_fails_with_its_rank(cluster):
    command = ["env", "PATH=/usr/bin:/bin", "sh", "-c", "mpirun -npernode 1 hostname && mpirun -np 1 sh -c 'exit 7'"]
    output = cluster(Image(), script=None, args=None, command=command).run_mpi(code=7)
    assert sorted(output.splitlines()[:2]) == ["ranks-node-0-0", "ranks-node-0-1"]


def test_an_images_own_entrypoint_finds_the_workers(cluster):
    image = Image(entrypoint=("mpirun", "-npernode", "1", "hostname"))
    lines = cluster(image, OPENSHIFT, script=None, args=None).run_mpi().splitlines()
    assert sorted(lines) == ["ranks-node-0-0", "ranks-node-0-1"]


@pytest.mark.parametrize(
    ("pod", "image", "reason"),
    [
        (
            "node-0",
            Image(user=4321),
            "SSH needs a user, and the image has none with id 4321; add one, or set runAsUser",
        ),
        (
            "node-0",
            Image(user=4321, setup="useradd -u 4321 -s /sbin/nologin app"),
            "sshd cannot start ranks, as the shell of user 4321 is /sbin/nologin; give it /bin/sh",
        ),
        (
            "node-0",
            Image(user=1, setup="install -d -m 750 -o 2000 -g 2000 /home/mpiuser"),
            "user 1 cannot read /home/mpiuser/.ssh/id_rsa; use an image that lets it enter that folder",
        ),
        ("node-0", Image(setup="mount -o remount,ro /tmp"), "MPI needs a writable /tmp; mount {local: 1Gi} there"),
        (
            "node-0",
            Image(setup="rm /usr/sbin/sshd"),
            "the image has no /usr/sbin/sshd; install openssh-server in it, or set the runtime's mpi.sshd",
        ),
        (
            "node-0",
            Image(setup="mount -o remount,ro /run"),
            "as root, sshd needs /run/sshd, which cannot be made; set runAsUser",
        ),
        (
            "node-0",
            Image(setup="usermod -L root"),
            "sshd refuses root, whose account is locked in the image; set runAsUser",
        ),
        (
            "node-0",
            Image(without="sys_chroot"),
            "as root, sshd needs the capability SYS_CHROOT; set runAsUser",
        ),
        ("launcher-0", Image(setup="rm /usr/bin/ssh"), "the image has no ssh; install openssh-client in it"),
        ("launcher-0", Image(setup="rm /usr/bin/mpirun"), "the image has no mpirun"),
    ],
)
def test_a_pod_that_cannot_work_says_why_in_one_line(cluster, pod, image, reason):
    assert cluster(image).run(pod, code=1) == f"traingen: {reason}\n"
