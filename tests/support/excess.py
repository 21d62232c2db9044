"""Projects that go past a limit, each with the refusal that it must get."""

import os

from tests.support.projects import make_project

HEAD = "kind: TrainingJob\nname: job\nteam: lab\nimage: a:1\n"


def _numbers(count):
    return str(list(range(count)))


def _job(fields, **files):
    return {"specs/job.yaml": HEAD + fields, **{f"specs/{name}": content for name, content in files.items()}}


def _jobs(count, fields):
    return {"specs/job.yaml": "---\n".join(HEAD.replace("job", f"job{n}") + fields(n) for n in range(count))}


def _doubling(count, line):
    return "".join(line.format(n=n + 1, last=n) for n in range(count))


def _steps(count):
    return "before:\n" + "".join(f"- {{name: s{n}}}\n" for n in range(count))


def _variables(count, value):
    return "env:\n" + "".join(f"  V{n}: {value}\n" for n in range(count))


def _linked_folders(root):
    """Thirty empty folders, with a thousand million paths through them."""
    for n in range(31):
        (root / f"code/d{n}").mkdir(parents=True)
    for n in range(30):
        for name in "ab":
            (root / f"code/d{n}/{name}").symlink_to(f"../d{n + 1}")
    return _job("files: ../code/d0\n")


def _endless_requirements(root):
    (root / "code").mkdir(parents=True)
    for name in "ab":
        (root / "code" / name).symlink_to(".")
    return {**_job("packages: ../code/r.txt\n"), "code/r.txt": "-r a/r.txt\n-r b/r.txt\n"}


def _pipe(root):
    (root / "specs").mkdir(parents=True)
    os.mkfifo(root / "specs/pipe")
    return _job("files: pipe\n")


_SWEEP = f"matrix: {{a: {_numbers(1000)}}}\n"
_MANIFEST = "apiVersion: example.com/v1\nkind: A\nmetadata: {name: a}\n"
_TENFOLD = " | replace('x', 'xxxxxxxxxx')"

# These take a few hundredths of a second.
CHEAP = {
    "nesting": (lambda _: _job("vars: " + "[" * 100_000), "values are nested more than 100 deep"),
    "tensorflow nodes": (
        lambda _: _job("runtime: tensorflow-distributed\nnodes: 999999999\n"),
        "job has 999,999,999 pods, more than the 20,000 allowed in a run",
    ),
    "mpi nodes": (
        lambda _: _job("runtime: mpi-distributed\noutput: jobset\nnodes: 999999999\n"),
        "job has 1,000,000,000 pods, more than the 20,000 allowed in a run",
    ),
    "long TF_CONFIG": (
        lambda _: _job("runtime: tensorflow-distributed\nnodes: 6000\n"),
        "the variable `TF_CONFIG` is longer than the 128 KiB with which Linux starts a program",
    ),
    "long argument": (
        lambda _: _job(f"args: [{'x' * 131072}]\n"),
        "an argument is longer than the 128 KiB with which Linux starts a program",
    ),
    "large object": (
        lambda _: _job(_variables(1, "x" * 100_000) + _steps(11)),
        "the TrainingRuntime of job would take more than the 1 MiB that the cluster has room for",
    ),
    "steps": (lambda _: _job(_steps(101)), "job has more than the 100 steps, services and roles allowed"),
    "matrix": (
        lambda _: _job("matrix:\n" + "".join(f"  k{n}: {_numbers(10)}\n" for n in range(12))),
        f"the matrix has more than the 1,000 combinations allowed ({' x '.join(['10'] * 12)})",
    ),
    "matrix keys": (
        lambda _: _job("matrix:\n" + "".join(f"  k{n}: [1]\n" for n in range(21))),
        "the matrix has more than the 20 keys allowed",
    ),
    "exclusions": (
        lambda _: _job("matrix: {a: [1, 2]}\nexclude:\n" + "- {a: 1}\n" * 1001),
        "`exclude` has more than the 1,000 entries allowed",
    ),
    "long expression": (
        lambda _: _job(f"workdir: ${{{{ {'1+' * 500}1 }}}}\n"),
        "an expression is longer than 1,000 characters",
    ),
    "large number": (lambda _: _job("workdir: ${{ 9 ** (9 ** 9) }}\n"), "a number in an expression is too large"),
    "growing text": (
        lambda _: _job(f"workdir: ${{{{ 'x'{_TENFOLD * 12} }}}}\n"),
        "an expression gives more than 1,048,576 characters",
    ),
    "doubling vars": (
        lambda _: _job(
            f"workdir: ${{{{ vars.v15 }}}}\nvars:\n  v0: {'x' * 1000}\n"
            + _doubling(15, "  v{n}: ${{{{ vars.v{last} }}}}${{{{ vars.v{last} }}}}\n")
        ),
        "a job's expressions give more than 1,048,576 characters",
    ),
    "chain of vars": (
        lambda _: _job(
            "workdir: ${{ vars.v30 }}\nvars:\n  v0: x\n" + _doubling(30, "  v{n}: ${{{{ vars.v{last} }}}}\n")
        ),
        "values refer to one another more than 20 deep",
    ),
    "large file": (
        lambda _: _job("files: a\n", a=b"x" * 3_000_000),
        "with specs/a, this is more than the 1 MiB that a ConfigMap can hold",
    ),
    "large manifest": (
        lambda _: {"overlays/prod/manifests/a.yaml": f"{_MANIFEST}spec: {'x' * 1_600_000}\n"},
        "this A is larger than the 1.5 MiB that etcd stores",
    ),
    "pipe": (_pipe, "specs/pipe is not a regular file, or is a broken link"),
}
COSTLY = {
    "file size": (lambda _: _job("#" * 17_000_000), "specs/job.yaml is larger than 16 MiB"),
    "values in a file": (lambda _: _job(f"args: [{'a,' * 8_000_000}]\n"), "the file holds more than 1,000,000 values"),
    "values in a document": (
        lambda _: _job(f"args: [{'a,' * 50_000}]\n"),
        "this document holds more than 50,000 values",
    ),
    "aliases": (
        lambda _: _job("vars:\n  v0: &v0 x\n" + _doubling(60, "  v{n}: &v{n} [*v{last}, *v{last}]\n")),
        "aliases expand to more than 500,000 values",
    ),
    "aliases of long text": (
        lambda _: _job(f"workdir: &a {'x' * 1_000_000}\nargs: [{'*a,' * 100_000}]\n"),
        "aliases expand to more than 500,000 values",
    ),
    "many sweeps": (
        lambda _: _jobs(60, lambda _: f"matrix: {{a: {_numbers(10)}, b: {_numbers(100)}}}\n"),
        "with job20, cluster prod has more than the 20,000 runs allowed",
    ),
    "sweep of a large file": (
        lambda _: _job("files: a\n" + _SWEEP, a=b"x" * 1_000_000),
        "with job, cluster prod has runs whose fields and files add up to more than 4,000,000 values",
    ),
    "sweep of steps": (
        lambda _: _job(_variables(5000, "x") + _steps(100) + _SWEEP),
        "with job, cluster prod has runs whose fields and files add up to more than 4,000,000 values",
    ),
    "sweep of long results": (
        lambda _: _job(_variables(8, f"${{{{ 'x'{_TENFOLD * 5} }}}}") + _SWEEP + 'args: ["${{ matrix.a }}"]\n'),
        "the runs of cluster prod add up to more than the 256 MiB allowed",
    ),
    "costly expressions": (
        lambda _: _job(_variables(5000, f"${{{{ 'x'{_TENFOLD * 5} | length }}}}")),
        "a job's expressions work through more than 200,000 values",
    ),
    "many lookups": (
        lambda _: _job(_variables(5000, "${{ vars.a | length }}") + f"vars: {{a: {_numbers(20_000)}}}\n"),
        "a job's expressions work through more than 200,000 values",
    ),
    "chain of extends": (
        lambda _: _jobs(52, lambda n: f"extends: job{n - 1}\n" if n else ""),
        "`job51` is in a chain of more than 50 `extends`",
    ),
    "many files": (
        lambda _: _job("files: d\n", **{f"d/{n}": "" for n in range(1001)}),
        "specs/d holds more than 1,000 files",
    ),
    "many names of a file": (lambda _: _job(f"files: [{'a,' * 1001}]\n", a=""), "`files` names more than 1,000 files"),
    "linked folders": (_linked_folders, "code/d0 holds more than 5,000 files and folders"),
    "endless requirements": (_endless_requirements, "the requirements include more than 1,000 files"),
    "many unknown fields": (
        lambda _: _job("".join(f"field{n}: 1\n" for n in range(20_000))),
        "there are more than 1,000 errors, so the rest was not checked",
    ),
    "many unknown jobs": (
        lambda _: _jobs(5000, lambda n: f"extends: jab{n}\n"),
        "there are more than 1,000 errors, so the rest was not checked",
    ),
    "text that patterns dislike": (
        lambda _: _job(f'git: {{repo: "https://{":" * 900_000}"}}\nargs: ["{"$" * 900_000}("]\n'),
        "an argument is longer than the 128 KiB with which Linux starts a program",
    ),
}


def make_excess(root, case):
    """Writes the project, and returns the message that refuses it."""
    files, message = {**CHEAP, **COSTLY}[case]
    make_project(root, files(root))
    return message
