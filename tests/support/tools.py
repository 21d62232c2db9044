"""Real programs for the end-to-end tests, installed on first use under `.tools/`."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"
CONDA_PACKAGES = (
    "kubernetes-server=1.34",
    "kubernetes-client=1.34",
    "etcd",
    "kubernetes-helm",
    "kustomize",
    "actionlint",
)


def upstream_crds():
    """The folder of real CRDs, with one subfolder per release; None where it is absent."""
    folder = Path(os.environ.get("TRAINGEN_CRDS") or ROOT.parent / "shared" / "upstream" / "crds")
    return folder if folder.is_dir() else None


def _once(name, recipe, install):
    """The `bin` of a folder that `install` fills, made again whenever `recipe` changes."""
    folder = TOOLS / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            (folder / ".installed").touch()
    return folder / "bin"


def conda_bin(*packages):
    """The folder with the programs of these conda-forge packages; by default the Kubernetes tools."""
    packages = packages or CONDA_PACKAGES

    def install(folder):
        if not shutil.which("micromamba"):
            raise RuntimeError(f"micromamba must be on PATH to install {', '.join(packages)} from conda-forge")
        subprocess.run(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", *packages], check=True)

    return _once("conda", " ".join(packages), install)


def python_bin(name):
    """The `bin` of a virtual environment that holds `requirements/<name>.txt`."""
    requirements = ROOT / "requirements" / f"{name}.txt"

    def install(folder):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "python", "-m", "pip", "install", "-q", "-r", requirements], check=True)

    return _once(name, requirements.read_text(), install)


def python_bin_on_torch(name):
    """As `python_bin`, for an environment that takes PyTorch from that of `requirements/torch.txt`."""
    requirements, base = ROOT / "requirements" / f"{name}.txt", python_bin("torch")

    def install(folder):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        [site], [base_site] = folder.glob("lib/*/site-packages"), base.parent.glob("lib/*/site-packages")
        (site / "torch.pth").write_text(f"{base_site}\n")
        torchrun = Path(shutil.copy(base / "torchrun", folder / "bin"))
        torchrun.write_text(f"#!{folder}/bin/python\nfrom torch.distributed.run import main\nmain()\n")
        pip = [folder / "bin" / "python", "-m", "pip", "install", "-q", "--no-deps", "--no-compile"]
        subprocess.run([*pip, "-r", requirements], check=True)

    return _once(name, f"{base.parent.name} {requirements.read_text()}", install)


def debian_programs(**packages):
    """Installs the Debian package of each program that is missing: `debian_programs(sshd="openssh-server")`."""
    path = os.environ["PATH"] + ":/usr/sbin"
    missing = [package for program, package in packages.items() if not shutil.which(program, path=path)]
    if missing:
        sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
        apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "--no-install-recommends", *missing], check=True)
