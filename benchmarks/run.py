"""Times whole processes side by side, and prints the table of docs/development/performance.md (`make bench`)."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import yaml

from benchmarks import fleet
from tests.support.tools import conda_bin

TRAINGEN = Path(sys.executable).with_name("traingen")
JOBS = 1000


class Case(NamedTuple):
    """`prepare` runs before each timing, and is not part of it."""

    label: str
    command: list[str | Path]
    prepare: Callable[[], object] = lambda: None
    against: str = ""
    rounds: int | None = None


class Sample(NamedTuple):
    seconds: float
    megabytes: float


def measure(case: Case) -> Sample:
    case.prepare()
    os.sync()
    start = time.perf_counter()
    process = subprocess.Popen(case.command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{case.label} failed")
    return Sample(seconds, usage.ru_maxrss / 1024)


def git(root: Path, *arguments: str) -> None:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    subprocess.run(["git", "-C", root, *identity, *arguments], check=True, stdout=subprocess.DEVNULL)


def project(root: Path, size: int) -> Path:
    fleet.write_project(root, fleet.fleet(size))
    return root


def render_command(root: Path) -> list[str | Path]:
    """Each project has a cache of its own, beside it."""
    return ["env", f"TRAINGEN_CACHE={root}-cache", TRAINGEN, "-C", root, "render"]


def render(root: Path) -> Path:
    subprocess.run(render_command(root), check=True, stdout=subprocess.DEVNULL)
    return root


def forget_cache(root: Path) -> None:
    shutil.rmtree(root.with_name(f"{root.name}-cache"), ignore_errors=True)


def first_render(label: str, root: Path, against: str, rounds: int | None = None) -> Case:
    def forget() -> None:
        shutil.rmtree(root / "rendered", ignore_errors=True)
        forget_cache(root)

    return Case(label, render_command(root), forget, against, rounds)


def one_more(label: str, root: Path, cached: bool = True) -> Case:
    """The fleet is released, and each round renders a job that no earlier round has seen."""
    git(root, "init", "-q", "-b", "main")
    git(render(root), "add", ".")
    git(root, "commit", "-qm", "Release the fleet")
    newcomers = iter(fleet.fleet(JOBS + 100)[JOBS:])

    def add_job() -> None:
        git(root, "clean", "-qfd")
        fleet.write_spec(root, next(newcomers))
        if not cached:
            forget_cache(root)

    return Case(label, render_command(root), add_job, "helm template")


def same_objects(command: list[str | Path], rendered: Path) -> None:
    """The comparison is fair only if the other tool makes what traingen makes."""

    def objects(text: str) -> dict[tuple[str, str], object]:
        return {(item["kind"], item["metadata"]["name"]): item for item in yaml.load_all(text, yaml.CSafeLoader)}

    theirs = objects(subprocess.run(command, check=True, capture_output=True, text=True).stdout)
    if theirs != objects("---\n".join(path.read_text() for path in rendered.glob("*/jobs/*/*/*.yaml"))):
        sys.exit(f"{command[0]} makes other objects than traingen; update benchmarks/")


def cases(folder: Path) -> list[Case]:
    tools, one = conda_bin(), render(project(folder / "one", 1))
    job = next(one.glob("rendered/*/jobs/*/job-*"))
    fleet.write_chart(folder / "chart", fleet.fleet(JOBS), job)
    fleet.write_overlays(folder / "overlays", fleet.fleet(JOBS), job)
    helm = Case("helm template", [tools / "helm", "template", folder / "chart"])
    kustomize = Case("kustomize build", [tools / "kustomize", "build", folder / "overlays"], rounds=1)
    released = one_more("1,000 released jobs and a new one", project(folder / "released", JOBS))
    for other in (helm, kustomize):
        same_objects(other.command, folder / "released/rendered")

    first = first_render("First render of 1,000 jobs", project(folder / "first", JOBS), helm.label)
    python = Case("python -c 'import yaml, click'", [sys.executable, "-c", "import yaml, click"])
    return [
        helm,
        kustomize,
        first,
        released,
        one_more("The same with no cache, as in CI", project(folder / "cold", JOBS), cached=False),
        python,
        first_render("One job, `render`", project(folder / "small", 1), python.label),
        Case("One job, `lint`", [TRAINGEN, "lint", "--format", "json", job], against=python.label),
        first_render("First render of 10,000 jobs", project(folder / "large", 10 * JOBS), first.label, rounds=3),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        chosen = cases(Path(folder))
        samples: dict[str, list[Sample]] = {case.label: [] for case in chosen}
        # In turns, so that a slow moment of the machine falls on all alike.
        for number in range(rounds):
            for case in chosen:
                if number < (case.rounds or rounds):
                    samples[case.label].append(measure(case))
    medians = {label: statistics.median(each.seconds for each in taken) for label, taken in samples.items()}
    print("| Work | Seconds | Ratio |\n| --- | --- | --- |")
    for case in chosen:
        ratio = f"{medians[case.label] / medians[case.against]:.1f} x {case.against}" if case.against else ""
        print(f"| {case.label} | {medians[case.label]:.2f} | {ratio} |")
    print(
        f"\n{chosen[-1].label}: the largest process takes {max(s.megabytes for s in samples[chosen[-1].label]):.0f} MB"
    )


if __name__ == "__main__":
    main()
