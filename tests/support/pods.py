"""Runs rendered pods as they are, with their real paths, users and ports, where there is no container engine.

The image is a throwaway overlay on this machine's files. All pods share a private network that has only loopback.
With `network=[]` they use this machine's network instead, as a download from the model hub must.
"""

import base64
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.projects import load_objects, traingen
from tests.support.tools import TOOLS, debian_programs
from traingen.base.data import dig
from traingen.base.diagnostics import Report
from traingen.base.wrapper import is_wrapped
from traingen.kube.trainer.expand import expand
from traingen.language.project import load_project
from traingen.local.plan import make_plan
from traingen.local.secrets import Secrets
from traingen.local.variables import resolve

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
OPENSHIFT_USER = 1000650000
#: For a runtime's `mpi.sshd`: worker N listens only on the address that its host name has.
SSHD = ["/usr/sbin/sshd", "-o", "ListenAddress=127.0.1.1$(NODE_RANK)"]
_PATIENCE_SECONDS = 300


@contextmanager
def private_network():
    """Yields the words that start a command in it. Frameworks listen on every interface, and here there is one."""
    debian_programs(ip="iproute2")
    root = os.geteuid() == 0
    holder = [
        "unshare",
        "--net",
        *([] if root else ["--map-root-user"]),
        "sh",
        "-c",
        "ip link set lo up && echo && cat",
    ]
    with subprocess.Popen(holder, env={"PATH": SYSTEM_PATH}, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        if not process.stdout.readline():
            pytest.skip("this machine allows no network namespaces")
        yield ["nsenter", f"--target={process.pid}", "--net", *([] if root else ["--user", "--preserve-credentials"])]


def rendered_plan(root, run_id):
    """The pods that the cluster's own Trainer makes of a run's rendered files."""
    result = traingen("render", "--base", "none", "-C", root)
    assert result.exit_code == 0, result.output
    [folder] = root.glob(f"rendered/*/jobs/*/{run_id}")
    objects = {data["kind"]: data for file in folder.iterdir() for data in load_objects(file.read_text())}
    files = [objects["ConfigMap"]] if "ConfigMap" in objects else []
    release = load_project(root, Report()).clusters[folder.parents[2].name].stack.trainer
    jobset, others, _ = expand(objects["TrainJob"], objects["TrainingRuntime"], release)
    return make_plan([*files, *others, jobset])


class Image(NamedTuple):
    """`setup` is a shell script that builds it, and `folders` are bound into it, by their paths there.

    `without` is a capability that root does not get.
    """

    bin: Path | None = None
    setup: str = ""
    user: int = 0
    without: str = ""
    entrypoint: tuple = ()
    env: dict = {}  # noqa: RUF012
    folders: dict = {}  # noqa: RUF012


class Cluster:
    """With `openshift`, a pod gets an arbitrary user, no capabilities, and the passwd line that CRI-O would add."""

    def __init__(self, plan, folder, network, image, secrets=None, openshift=False):
        if os.geteuid() != 0:
            pytest.skip("only root can give a pod its mounts and its user")
        self.pods = {pod.name: pod for pod in plan.pods}
        self._plan, self._folder, self._network, self._image = plan, folder, network, image
        self._secrets, self._openshift = Secrets(plan, secrets or {}), openshift
        self._started = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started.values():
            if process.poll() is None:
                # A pod ends with its first process, which outlives `unshare` once it has changed its user.
                with suppress(OSError):
                    for child in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split():
                        os.kill(int(child), signal.SIGKILL)
                process.kill()
                process.wait()

    def volume(self, name, volume):
        """The folder of a pod's volume. Pods that mount one claim get the same."""
        source = next((it for it in self.pods[name].spec["volumes"] if it["name"] == volume), {})
        claim = source.get("scratch") or dig(source, "persistentVolumeClaim", "claimName")
        return self._folder / "claims" / claim if claim else self._folder / name / volume

    def output(self, name):
        return (self._folder / name / "output").read_text(errors="replace")

    def start(self, name):
        """Runs the init containers, and starts the main one unless one of them fails."""
        pod = self.pods[name]
        (self._folder / name).mkdir(exist_ok=True)
        for volume in pod.spec["volumes"]:
            self._fill(self.volume(name, volume["name"]), volume, pod)
        for container in pod.containers:
            with (self._folder / name / "output").open("ab") as output:
                argv = [*self._network, "unshare", "--mount", "--uts", "--pid", "--kill-child", "sh", "-ec"]
                self._started[name] = subprocess.Popen(
                    [*argv, self._script(pod, container)],
                    env={"PATH": SYSTEM_PATH},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )
            if container is pod.main or self.wait(name) != 0:
                return

    def wait(self, name):
        """The exit code; None for a pod that hangs."""
        with suppress(subprocess.TimeoutExpired):
            return self._started[name].wait(_PATIENCE_SECONDS)

    def run(self, name, code=0):
        self.start(name)
        assert self.wait(name) == code, "".join(f"{pod}:\n{self.output(pod)}" for pod in self._started)
        return self.output(name)

    def run_mpi(self, code=0):
        """The launcher's output."""
        for name in (name for name, pod in self.pods.items() if pod.role == "node"):
            self.start(name)
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while "Server listening" not in self.output(name):
                assert self._started[name].poll() is None and time.monotonic() < deadline, self.output(name)
                time.sleep(0.05)
        return self.run("launcher-0", code)

    def _group(self, pod):
        return OPENSHIFT_USER if self._openshift else dig(pod.spec, "securityContext", "fsGroup", default=0)

    def _fill(self, folder, volume, pod):
        """As the kubelet does: files lie behind two links, and the pod's `fsGroup` may read them."""
        if folder.exists():
            return
        folder.mkdir(parents=True)
        folder.chmod(0o777)
        if "persistentVolumeClaim" in volume or "scratch" in volume:  # a new disk, which belongs to root
            os.chown(folder, 0, self._group(pod))
            folder.chmod(0o2775 if self._group(pod) else 0o755)
        source = volume.get("configMap") or volume.get("secret") or {}
        for item in source.get("items", ()):
            file = folder / "..2026" / item["path"]
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(self._content(source, item["key"]))
            os.chown(file, 0, self._group(pod))
            file.chmod(item.get("mode", 0o644))
        if source:
            (folder / "..data").symlink_to("..2026")
            for top in (folder / "..2026").iterdir():
                (folder / top.name).symlink_to(f"..data/{top.name}")

    def _content(self, source, key):
        if config := self._plan.config_maps.get(source.get("name")):
            return (
                config["data"][key].encode() if key in config["data"] else base64.b64decode(config["binaryData"][key])
            )
        pair = self._folder / "key"
        if not pair.exists():
            subprocess.run(["ssh-keygen", "-qtecdsa", "-b521", "-mPEM", "-N", "", "-f", pair], check=True)
        return {"ssh-privatekey": pair, "ssh-publickey": pair.with_suffix(".pub")}[key].read_bytes()

    def _script(self, pod, container):
        image, box = self._image, self._folder / "box"
        box.mkdir(exist_ok=True)
        user = dig(pod.spec, "securityContext", "runAsUser", default=image.user)
        user = OPENSHIFT_USER if self._openshift else dig(container, "securityContext", "runAsUser", default=user)
        folders = {path: path for path in (TOOLS, Path(sys.base_prefix))} | image.folders
        hosts = [f"127.0.1.1{peer.rank} {peer.host} {peer.hostname}" for peer in self._plan.pods if peer.role == "node"]
        hosts += [] if self._network else Path("/etc/hosts").read_text().splitlines()
        build = [
            ["hostname", pod.hostname],
            ["mount", "-t", "tmpfs", "none", box],
            ["cd", box],
            ["mkdir", "upper", "work", "root"],
            ["mount", "-t", "overlay", "-o", "lowerdir=/,upperdir=upper,workdir=work", "none", "root"],
            ["mount", "-t", "proc", "none", "root/proc"],
            *(["mount", "--rbind", path, f"root{path}"] for path in ("/dev", "/sys")),
            *(["mount", "-t", "tmpfs", "none", f"root{path}"] for path in ("/dev/shm", "/run", "/tmp")),
            *(step for path, folder in folders.items() for step in _bind(folder, path)),
            ["chmod", "a+x", *(f"root{parent}" for path in folders for parent in Path(path).parents)],
            _write("/etc/hosts", "\n".join([*hosts, f"127.0.0.1 localhost {pod.hostname}"])),
            ["chroot", "root", "sh", "-ec", image.setup],
        ]
        mounts = {mount["mountPath"]: mount for mount in container.get("volumeMounts", ())}
        if self._openshift and "/etc/passwd" not in mounts:
            build.append(_write("/etc/passwd", f"{user}:x:{user}:0:{user} user:/:/sbin/nologin", ">>"))
        for path, mount in mounts.items():
            source = self.volume(pod.name, mount["name"]) / mount.get("subPath", "")
            build += [["sh", "-c", '[ -e "$1" ] || mkdir -pm 777 "$1"', "sh", source], *_bind(source, path)]
        build.append(["exec", "chroot", "root", *self._command(pod, container, user)])
        return "\n".join(shlex.join(map(str, step)) for step in build)

    def _command(self, pod, container, user):
        image = self._image
        env, command, args = resolve(self._plan, pod, container, self._secrets)
        if is_wrapped(command):
            command[4] = "0"  # nothing is drained here, so a failed pod need not wait for its peers
        path = f"{image.bin}:{SYSTEM_PATH}" if image.bin else SYSTEM_PATH
        env = {"PATH": path, "HOME": "/" if user else "/root", "HOSTNAME": pod.hostname, **image.env, **env}
        group = 0 if self._openshift else user
        groups = [self._group(pod) or group, *dig(pod.spec, "securityContext", "supplementalGroups", default=())]
        become = ["setpriv", f"--reuid={user}", f"--regid={group}", f"--groups={','.join(map(str, groups))}"]
        if dig(container, "securityContext", "capabilities", "drop") == ["ALL"]:
            added = dig(container, "securityContext", "capabilities", "add", default=())
            become += ["--bounding-set=-all" + "".join(f",+{name.lower()}" for name in added)]
        become += [f"--bounding-set=-{image.without}"] if image.without else []
        become += ["--bounding-set=-all", "--no-new-privs"] if self._openshift else []
        folder = container.get("workingDir", "/")
        variables = [f"{name}={value}" for name, value in env.items()]
        return [*become, "env", "-i", "-C", folder, *variables, *(command or image.entrypoint), *args]


def _bind(source, path):
    target = Path(f"root{path}")
    place = ["touch", target] if source.is_file() else ["mkdir", "-p", target]
    return [place, ["mount", "--bind", source, target]]


def _write(path, text, redirection=">"):
    return ["chroot", "root", "sh", "-c", f'echo "$1" {redirection}{path}', "sh", text]
