"""Lock files, `setup` and code from git, through the rendered pods, with the real uv, git, ssh and torchrun."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from contextlib import ExitStack, contextmanager

import pytest

from tests.e2e.test_code import wheel
from tests.support.pods import Cluster, Image, private_network, rendered_plan
from tests.support.projects import PROJECT, make_project, write
from tests.support.repositories import Repository, git
from tests.support.tools import debian_programs, python_bin
from traingen.lower.pods.pod_scripts import script

TRAIN = """\
import os, sys, torch, torch.distributed as d
from lm import describe
d.init_process_group("gloo")
total = torch.tensor(d.get_rank() + 1)
d.all_reduce(total)
print("sum", int(total), describe(), os.environ["FROM_SETUP"], *sys.argv[1:])
d.destroy_process_group()
"""
TWO_NODES = {"nodes": 2, "program": "-m lm.train", "args": {"lr": "1e-4"}, "setup": "export FROM_SETUP=set-up"}
PYPROJECT = """\
[project]
name = "lm"
version = "1"
requires-python = ">=3.9"
dependencies = ["pinned >= 1"]
optional-dependencies = {more = ["extra"], all = ["lm[more]"]}
[dependency-groups]
dev = ["unused"]
"""
HTTPS_SERVER = """\
import http.server, ssl
server = http.server.HTTPServer(("127.0.0.1", 8443), http.server.SimpleHTTPRequestHandler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("ca/ca.crt", "key.pem")
server.socket = context.wrap_socket(server.socket, server_side=True)
print("Server listening", flush=True)
server.serve_forever()
"""


def spec(**fields):
    return {"specs/job.yaml": json.dumps({"kind": "TrainingJob", "name": "job", "team": "lab", **fields})}


class Pods(Cluster):
    """Only the git image has git."""

    def _script(self, pod, container):
        has_git = "alpine/git" in container["image"]
        self._image = self._image._replace(setup="" if has_git else "rm -rf /usr/bin/git /usr/lib/git-core")
        return super()._script(pod, container)


@pytest.fixture
def network():
    with private_network() as words:
        yield words


@pytest.fixture
def start(tmp_path, network):
    def make(plan, image, **options):
        return stack.enter_context(Pods(plan, tmp_path, network, image, **options))

    with ExitStack() as stack:
        yield make


@contextmanager
def serving(argv, folder):
    with subprocess.Popen(argv, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            assert "Server listening" in server.stdout.readline()
            yield
        finally:
            server.kill()


def train_on_two_nodes(pods):
    pods.start("node-0")
    output = pods.run("node-1")
    assert pods.wait("node-0") == 0, pods.output("node-0")
    return re.findall("^sum .*", pods.output("node-0") + output, re.MULTILINE)


@pytest.fixture(scope="module")
def uv(tmp_path_factory):
    """The release of uv that pods install. Its wheel lies beside it."""
    folder, [pin] = tmp_path_factory.mktemp("uv"), re.findall(r"uv==[\d.]+", script("project.py"))
    subprocess.run([sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, pin], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        (folder / "uv").write_bytes(archive.read(next(n for n in archive.namelist() if n.endswith("scripts/uv"))))
    for path in (folder, folder / "uv"):
        path.chmod(0o755)
    return folder / "uv"


@pytest.fixture
def locked(tmp_path, uv):
    """A project whose lock holds `pinned` 1, though 2 has come out since."""
    settings = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n[tool.uv]\nno-index = true\n'
    files = {
        "pyproject.toml": f'{PYPROJECT}{settings}find-links = ["wheels"]\n',
        "src/lm/train.py": TRAIN,
        "src/lm/__init__.py": (
            "import extra, pinned, importlib.metadata as m\n"
            "def describe(): return f'pinned={pinned.VERSION} lm={m.version(\"lm\")}'"
        ),
    }
    root = make_project(tmp_path / "project", files)
    (root / "wheels").mkdir()
    for name in ("pinned", "extra", "unused"):
        wheel(root / "wheels", name, 1)
    subprocess.run([uv, "lock", "-q", "--no-cache", "--python", sys.executable], cwd=root, check=True)
    wheel(root / "wheels", "pinned", 2)
    return root


def test_a_uv_project_trains_at_its_locked_versions(locked, uv, start):
    write(locked, spec(**TWO_NODES, files=["../src", "../wheels"], packages=["../uv.lock", "--extra all"]))
    env = {"GLOO_SOCKET_IFNAME": "lo", "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "/srv/uv"}
    image = Image(python_bin("torch"), env=env, folders={"/srv/uv": uv.parent})
    pods = start(rendered_plan(locked, "job"), image, openshift=True)
    assert train_on_two_nodes(pods) == ["sum 3 pinned=1 lm=1 set-up --lr 1e-4"] * 2
    assert "unused" not in pods.output("node-0")


def install(root, folder, *words, **env):
    argv = [sys.executable, "-c", script("project.py", "packages.py"), folder, *words]
    return subprocess.run(argv, cwd=root, env={"PATH": os.defpath, **env}, capture_output=True, text=True)


def test_a_lock_is_installed_from_the_jobs_mirror_and_a_stale_one_in_a_clone_fails(locked, uv, tmp_path):
    for name in ("pinned", "extra"):
        links = (f'<a href="{file.as_uri()}">{file.name}</a>' for file in locked.glob(f"wheels/{name}-*"))
        write(tmp_path, {f"mirror/{name}/index.html": "".join(links)})
    env = {"PATH": f"{uv.parent}:{os.defpath}", "PIP_INDEX_URL": (tmp_path / "mirror").as_uri()}
    pyproject = (locked / "pyproject.toml").read_text()
    write(locked, {"pyproject.toml": pyproject.partition("[tool.uv]")[0]})
    done = install(locked, tmp_path / "env", "uv.lock", "--extra", "more", "--frozen", **env)
    assert done.returncode == 0, done.stderr
    show = [tmp_path / "env/run", "sh", "-c", "pip -V >&2 && uv run python -c 'import lm; print(lm.describe())'"]
    assert subprocess.check_output(show, cwd=locked, text=True) == "pinned=1 lm=1\n"

    write(locked, {"pyproject.toml": pyproject.replace(">= 1", ">= 2")})
    done = install(locked, tmp_path / "stale", "uv.lock", PATH=env["PATH"])
    assert done.returncode == 1 and "needs to be updated" in done.stderr


def test_a_pyproject_without_sources_gives_its_dependencies(locked, tmp_path):
    words = ["pyproject.toml", "--extra", "all", "--no-install-project", "--no-index", "-f", "wheels"]
    done = install(locked, tmp_path / "env", *words)
    assert done.stdout.endswith("Successfully installed extra-1 pinned-2\n"), done.stderr


def test_shipped_code_comes_from_a_bare_remote_over_ssh_after_a_squash_and_an_edit(tmp_path, network, start):
    debian_programs(sshd="openssh-server")
    remote, address = tmp_path / "remote.git", f"ssh://root@127.0.0.1:2222{tmp_path}/remote.git"
    project = {"traingen.yaml": re.sub("https://.*", address, PROJECT)}
    repo = Repository.create(tmp_path / "project", project)
    repo.commit()
    repo.git("switch", "-qc", "topic")
    patch = {"pod": {"securityContext": {"runAsUser": 54321, "runAsNonRoot": True}}}
    repo.write(spec(**TWO_NODES, files="../src", ship={"via": "git", "secret": "key"}, patch=patch))
    repo.write({"src/lm/train.py": TRAIN, "src/lm/__init__.py": "def describe(): return 'as rendered'"})
    repo.git("add", ".")
    plan = rendered_plan(repo.root, "job")
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.git("merge", "--squash", "topic")
    repo.commit("squashed")
    repo.release({"src/lm/__init__.py": "def describe(): return 'edited later'"})
    git(tmp_path, "init", "-q", "--bare", remote)
    repo.git("push", "-q", remote, "main")

    key = tmp_path / "ssh-key"
    subprocess.run(["ssh-keygen", "-qted25519", "-N", "", "-f", key], check=True)
    os.makedirs("/run/sshd", exist_ok=True)  # noqa: PTH103
    options = [f"AuthorizedKeysFile={key}.pub", "StrictModes=no", "PidFile=none", "ListenAddress=127.0.0.1:2222"]
    sshd = ["/usr/sbin/sshd", "-De", "-f", os.devnull, "-h", key, *(f"-o{option}" for option in options)]
    known = f"[127.0.0.1]:2222 {key.with_suffix('.pub').read_text()}"
    with serving([*network, *sshd], tmp_path):
        image = Image(python_bin("torch"), env={"GLOO_SOCKET_IFNAME": "lo"})
        pods = start(plan, image, secrets={"GIT_SSH_KEY": key.read_text(), "GIT_KNOWN_HOSTS": known})
        assert train_on_two_nodes(pods) == ["sum 3 as rendered set-up --lr 1e-4"] * 2


def test_a_clone_and_its_git_requirement_come_from_a_private_host_into_an_image_without_git(tmp_path, network, start):
    build = '[build-system]\nrequires = []\nbuild-backend = "setuptools.build_meta"\n'
    host, served = "https://localhost:8443", write(tmp_path / "served", {"ca/ca.crt": ""})
    needs = f'dependencies = ["lib @ git+{host}/lib/.git"]'
    repositories = {
        "lib": {"lib.py": "WORD = 'installed'", "pyproject.toml": f'{build}[project]\nname = "lib"\nversion = "1"'},
        "code": {
            "src/app/__main__.py": "import lib; print(lib.WORD)",
            "pyproject.toml": f'{build}[project]\nname = "app"\nversion = "1"\n{needs}',
        },
    }
    for name, files in repositories.items():
        git(write(served / name, files), "init", "-qb", "main")
        Repository(served / name).commit(name)
        git(served / name, "update-server-info")
    request = "req -x509 -newkey ed25519 -nodes -keyout key.pem -out ca/ca.crt -subj /CN=localhost"
    subprocess.run(["openssl", *request.split()], cwd=served, check=True, capture_output=True)
    fields = spec(
        runtime="plain",
        git={"repo": f"{host}/code/.git", "ref": git(served / "code", "rev-parse", "HEAD").stdout.strip()},
        packages=["pyproject.toml", "--no-build-isolation", "--no-index"],
        setup="git log --format='commit %s'",
        program="-m app",
        env={"SSL_CERT_FILE": "/etc/private-ca/ca.crt"},
        mounts={"/etc/private-ca": {"configMap": "authorities"}},
    )
    plan = rendered_plan(make_project(tmp_path / "project", fields), "job")
    pods = start(plan, Image(python_bin("torch")), openshift=True)
    [volume] = [each["name"] for each in plan.pods[0].spec["volumes"] if "configMap" in each]
    shutil.copytree(served / "ca", pods.volume("node-0", volume))
    with serving([*network, sys.executable, "-c", HTTPS_SERVER], served):
        assert pods.run("node-0").splitlines()[-2:] == ["commit code", "installed"]
