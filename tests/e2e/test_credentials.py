"""The ways that the hints show really bring a Secret's value to pip."""

import base64
import json
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.e2e.test_code import wheel
from tests.support.credentials import PASSWORD
from tests.support.projects import make_project
from tests.support.repositories import snapshot


class PrivateIndex(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == "Basic " + base64.b64encode(f"ci:{PASSWORD}".encode()).decode():
            super().do_GET()
        else:
            self.send_error(401)


@pytest.fixture
def index(tmp_path):
    (folder := tmp_path / "index/extra").mkdir(parents=True)
    wheel(folder, "extra", 7)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(PrivateIndex, directory=folder.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("in_file", [False, True])
def test_pip_gets_the_password_of_an_index_from_a_secret(tmp_path, index, in_file):
    job = {
        "kind": "TrainingJob",
        "name": "job",
        "team": "lab",
        "runtime": "plain",
        "image": "example.com/image:1",
        "script": "main.py",
        "secrets": {"WORD": "index/password"},
        "packages": ["requirements.txt"] if in_file else [f"--index-url http://ci:$(WORD)@{index}", "extra"],
    }
    files = {
        "specs/job.yaml": json.dumps(job),
        "specs/main.py": "import extra\nprint('version', extra.VERSION)\n",
        "specs/requirements.txt": f"--index-url http://ci:${{WORD}}@{index}\nextra\n",
    }
    root, state = make_project(tmp_path / "project", files), tmp_path / "state"
    env = {**os.environ, "WORD": PASSWORD, "TRAINGEN_STATE": str(state), "no_proxy": "127.0.0.1"}
    command = [sys.executable, "-m", "traingen", "-C", root, "local", "run", "job", "--backend", "process"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert "version 7" in done.stdout, done.stdout + done.stderr
    assert PASSWORD not in done.stdout + done.stderr
    assert [name for name, content in snapshot(state).items() if PASSWORD.encode() in content] == []
