"""A job's code on its way into the rendered pods, as OpenShift's arbitrary user, and under the real torchrun."""

import json
import subprocess
import sys
import zipfile
from contextlib import ExitStack

import pytest

from tests.support.pods import Cluster, Image, private_network, rendered_plan
from tests.support.projects import make_project, write
from tests.support.tools import python_bin
from traingen.lower.pods.pod_scripts import script

AWKWARD = {
    "shell.txt": b"$(HOME) $(NODE_RANK) $$ $$(X) ${HOME} `id` 'one' \"two\" \\n ${{ vars.x }}\nEOF\n",
    "windows.txt": b"one\r\ntwo\r\n",
    "spaces.txt": b"\n  leading\n\ttab \ntrailing  \n\n\n",
    "unicode é.txt": "\ufeff\x85\u2028 \U0001f600".encode(),
    "argo.txt": b"# +argocd:skip-file-rendering\n---\nkind: x\n",
    "empty": b"",
    ".hidden": b"no newline",
    "deep/er/weights.bin": bytes(range(256)),
    "deep/er_weights.bin": b"would have the same key",
}


@pytest.fixture
def cluster(tmp_path):
    def make(image, files, /, **fields):
        job = json.dumps({"kind": "TrainingJob", "name": "job", "team": "lab", **fields})
        root = make_project(tmp_path / "project", {"specs/job.yaml": job})
        write(root / "specs", files)
        plan, network = rendered_plan(root, "job"), stack.enter_context(private_network())
        return stack.enter_context(Cluster(plan, tmp_path, network, image, openshift=True))

    with ExitStack() as stack:
        yield make


def wheel(folder, name, version, source="", requires=""):
    file, info = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(f"{name}.py", f"VERSION = {version}\n{source}")
        needs = f"Requires-Dist: {requires}\n" if requires else ""
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{name} = {name}:main\n")
        archive.writestr(f"{info}/RECORD", "")
    return file


def test_files_and_arguments_arrive_byte_for_byte_in_a_writable_folder(cluster, tmp_path):
    files = {"run.sh": b'#!/bin/sh\ntouch deep/er/made made && printf "%s\\n" "$@"\n', **AWKWARD}
    args = ["$HOME", "`id`", "a 'b' \"c\"", "$$", "", "$(NODE_RANK)", "$$(NODE_RANK)"]
    pods = cluster(Image(), files, runtime="plain", script="run.sh", args=args, files=[*AWKWARD])
    assert pods.run("node-0").splitlines() == [*args[:-2], "0", "$(NODE_RANK)"]

    work = pods.volume("node-0", "work")
    arrived = {str(path.relative_to(work)): path.read_bytes() for path in work.rglob("*") if path.is_file()}
    assert arrived == {**files, "made": b"", "deep/er/made": b""}
    assert not any(
        b"+argocd:skip-file-rendering" in path.read_bytes() for path in tmp_path.glob("*/rendered/**/*.yaml")
    )


def test_a_clone_shipped_files_and_packages_meet_in_one_pod(cluster, tmp_path):
    source = "import extra, numpy, shipped\nprint(extra.VERSION, shipped.WORD, numpy.__file__)\n"
    repo = write(tmp_path / "repo", {"src/main.py": source, "src/shipped.py": "WORD = 'cloned'"})
    for args in ("init -qb main", "add .", "-c user.name=test -c user.email=test commit -qm first"):
        subprocess.run(["git", "-C", repo, *args.split()], check=True)
    extra, venv = wheel(tmp_path, "extra", 1, requires="numpy"), python_bin("torch")
    pods = cluster(
        Image(venv, folders={"/srv/repo": repo}),
        {extra.name: extra.read_bytes(), "src/shipped.py": "WORD = 'shipped'"},
        runtime="plain",
        git={"repo": "file:///srv/repo", "ref": "main"},
        workdir="src",
        program="main.py",
        files=[extra.name, "src/shipped.py"],
        packages=["--no-index", f"./{extra.name}"],
    )
    assert pods.run("node-0").splitlines()[-1].startswith(f"1 shipped {venv.parent}/lib/")


def test_torchrun_starts_a_program_that_is_not_python_with_options_like_its_own(cluster):
    program = '#!/bin/sh\nexec python -c "$SUM" "$@"\n'
    source = (
        "import sys, torch, torch.distributed as d; d.init_process_group('gloo'); t = torch.tensor(d.get_rank() + 1); "
        "d.all_reduce(t); print('sum', int(t), *sys.argv[1:]); d.destroy_process_group()"
    )
    image = Image(python_bin("torch"), env={"GLOO_SOCKET_IFNAME": "lo"})
    pods = cluster(
        image, {"run.sh": program}, script="run.sh", args={"log": "all", "r": 8}, env={"SUM": source}, nodes=2
    )
    pods.start("node-0")
    assert "sum 3 --log all --r 8\n" in pods.run("node-1")
    assert pods.wait("node-0") == 0


def install(python, folder, *args):
    argv = [python, "-c", script("packages.py"), folder, "--no-index", *args]
    return subprocess.run(argv, capture_output=True, text=True)


def test_packages_lie_over_a_virtual_environment_that_has_no_pip_and_leave_it_alone(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "own"], check=True)
    python = tmp_path / "own/bin/python"
    own = [wheel(tmp_path, "kept", 1), wheel(tmp_path, "raised", 1)]
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-index", *own], check=True)
    show = "import kept, raised; print(kept.VERSION, raised.VERSION)"
    newer = wheel(tmp_path, "raised", 2, f"def main(): {show}", requires="kept")
    install(python, tmp_path / "job's packages", newer).check_returncode()

    run = tmp_path / "job's packages/run"
    for command in (["python", "-c", show], [python, "-c", show], ["raised"]):
        assert subprocess.check_output([run, *command], text=True) == "1 2\n"
    assert subprocess.check_output([python, "-c", show], text=True) == "1 1\n"


def test_packages_that_cannot_be_installed_fail_the_pod(tmp_path):
    done = install(sys.executable, tmp_path, "./missing-1-py3-none-any.whl")
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        1,
        "traingen: the job's `packages` could not be installed",
    )
    assert not (tmp_path / "run").exists()
