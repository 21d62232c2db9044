"""The scripts that clone a job's code and call its function, run for real."""

import base64
import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.projects import write
from traingen.lower.pods.pod_scripts import script

GIT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "file:http",
    **{f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")},
}


def git(folder, *args):
    return subprocess.run(["git", "-C", folder, *args], env=GIT, check=True, capture_output=True, text=True).stdout


def commit(folder, text):
    write(folder, {"which": text})
    git(folder, "init", "-qb", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", text)
    git(folder, "update-server-info")
    return git(folder, "rev-parse", "HEAD").strip()


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """A repository, and the id of its first commit."""
    repo = tmp_path_factory.mktemp("origin") / "repo"
    commit(repo.with_name("library"), "library")
    first = commit(repo, "first")
    commit(repo, "tagged")
    git(repo, "tag", "-am", "release", "v1")
    git(repo, "switch", "-qc", "team/branch")
    git(repo, "config", "remote.origin.url", str(repo))
    git(repo, "submodule", "add", "../library")
    commit(repo, "branch")
    git(repo, "switch", "-q", "main")
    git(repo, "clean", "-qffd")
    commit(repo, "tip")
    return repo, first


def clone(url, ref, folder, **env):
    argv = ["sh", "-c", script("git_access.sh", "clone.sh"), "clone", url, ref, folder]
    return subprocess.run(argv, env={**GIT, "TMPDIR": folder.parent, **env}, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("ref", "which"),
    [("HEAD", "tip"), ("main", "tip"), ("v1", "tagged"), ("team/branch", "branch"), (40, "first"), (8, "first")],
)
def test_a_ref_is_checked_out_for_any_user_to_change(origin, tmp_path, ref, which):
    repo, first = origin
    done = clone(repo.as_uri(), first[:ref] if isinstance(ref, int) else ref, tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "which").read_text() == which
    assert (tmp_path / "which").stat().st_mode & 0o666 == 0o666


def test_a_submodule_with_a_relative_address_is_cloned(origin, tmp_path):
    clone(origin[0].as_uri(), "team/branch", tmp_path).check_returncode()
    assert (tmp_path / "library/which").read_text() == "library"


@pytest.mark.parametrize(
    ("suffix", "ref", "problem"),
    [("", "mian", "has no branch, tag or commit mian"), ("-gone", "main", "cannot be read")],
)
def test_a_failed_clone_ends_with_the_reason(origin, tmp_path, suffix, ref, problem):
    url = origin[0].as_uri() + suffix
    done = clone(url, ref, tmp_path)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, f"traingen: {url} {problem}")


@contextmanager
def serving(folder, password):
    """Yields the server's address, and the set of credentials that it has been sent."""
    seen = set()

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            given = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
            seen.update([given] if given else [])
            if given == f"me:{password}":
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            return self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), lambda *args: Handler(*args, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", seen
        server.shutdown()


def test_a_password_goes_to_the_repositorys_host_and_to_no_other(tmp_path):
    password, work = "p$ss 'w%s\\rd", tmp_path / "work"
    work.mkdir()
    with serving(tmp_path, password) as (own, _), serving(tmp_path, password) as (other, sent_to_other):
        commit(tmp_path / "repo/library", "library")
        write(
            tmp_path, {"repo/.gitmodules": f'[submodule "library"]\npath = library\nurl = {other}/repo/library/.git\n'}
        )
        commit(tmp_path / "repo", "private")
        done = clone(f"{own}/repo/.git", "main", work, GIT_USERNAME="me", GIT_PASSWORD=password)
    assert (work / "which").read_text() == "private"
    assert f"could not read Username for '{other}'" in done.stderr
    assert not sent_to_other


def call(folder, files, file, **keywords):
    write(folder, {".traingen-call.py": script("call.py"), **files})
    argv = [sys.executable, ".traingen-call.py", file, "train", json.dumps(keywords)]
    return subprocess.run(argv, cwd=folder, capture_output=True, text=True)


POOL = """\
import multiprocessing
def square(x): return x * x
def train():
    with multiprocessing.get_context("spawn").Pool(1) as pool: print(pool.map(square, [2, 3]))
"""


@pytest.mark.parametrize(
    ("file", "source", "others", "printed"),
    [
        ("a.py", "def train(): print('called')\nif __name__ == '__main__': print('main')", {}, "called"),
        ("a.py", "import sys\ndef train(): print(sys.argv[1:])", {}, "[]"),
        ("a.py", "async def train(): print('awaited')", {}, "awaited"),
        ("my-job.py", POOL, {}, "[4, 9]"),
        ("code/a.py", "import b, c\ndef train(): print(b.B, c.C)", {"code/b.py": "B = 1", "c.py": "C = 2"}, "1 2"),
        (
            "p/a.py",
            "from .b import B\ndef train(): print(B, __name__)",
            {"p/b.py": "B=1", "p/__init__.py": ""},
            "1 p.a",
        ),
    ],
)
def test_a_function_is_called_as_its_module_would_be_imported(tmp_path, file, source, others, printed):
    done = call(tmp_path, {file: source, **others}, file)
    assert (done.stdout, done.stderr) == (f"{printed}\n", "")


def test_keywords_keep_their_types_and_an_exit_code_is_the_pods(tmp_path):
    keywords = {"lr": 1e-4, "tag": "1", "layers": [1, {"a": None}]}
    done = call(tmp_path, {"a.py": "def train(**given):\n print(given)\n raise SystemExit(42)"}, "a.py", **keywords)
    assert (done.returncode, done.stdout) == (42, f"{keywords}\n")
