"""Runs a job's rendered command under a real shell, as a kubelet would."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from tests.support.compiling import compile_job
from tests.support.projects import write
from traingen.base.expansion import expand
from traingen.local.keeper import processes
from traingen.lower.pods.code import CALL, script

# It logs to its output while it saves, and has a worker that must not get the signal, as a data loader does.
TRAIN = """\
import os, signal, subprocess, sys, time
worker = subprocess.Popen(["sleep", "60"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
def save(*_):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    time.sleep(0.15)
    print("saving", flush=True)
    open("saved", "a").write(f"worker {worker.poll()}\\n")
    worker.kill()
    os._exit(int(sys.argv[1]) if sys.argv[1:] else 0)
signal.signal(signal.SIGTERM, save)
open("ready", "w").close()
time.sleep(60)
"""

# A command, its `args`, what it prints and its exit code.
OUTCOMES = [
    ("./show  # the main run", "{lr: 1e-4}", "[--lr][1e-4]\n", 0),
    ("A='x y' printenv >&1", "[A]", "x y\n", 0),
    ("./show $(echo 8 | awk '{print $1}') \\\n  b\n", "[c d]", "[8][b][c d]\n", 0),
    ("./show <<EOF\na | b; $HOME\nEOF\n", "[c]", "[c]\n", 0),
    ('for seed in 1 2; do ./show $seed "$@"; done', "[a b]", "[1][a b]\n[2][a b]\n", 0),
    ('./show "$@" | tee log', "['$$', '$$(A)']", "[$$][$(A)]\n", 0),
    ("echo $(( $(NUM_NODES) + 1 ))", None, "2\n", 0),
    ("exit 3", None, "", 3),
    ("./fail 7", None, "", 7),
    ("echo a\n./fail 7\necho b", None, "a\n", 7),
    ("./fail 7 | tee log\necho b", None, "", 7),
    ("echo a | ./fail 8", None, "", 8),
    ("n=$(./fail 9 | cat)\necho b", None, "", 9),
    ("./fail 7 && echo a  # prepare\necho b", None, "", 7),
    ("for i in 1 2; do\n  ./fail 7 &&\n    { echo a; }\ndone", None, "", 7),
    ("[ -f none ] && echo a\n./fail 7 || echo b\nif ./fail 1 && true; then echo c; fi", None, "b\n", 0),
    ("f() { ./fail 1 && true; }\nf || echo a\ncase x in x|y) true && echo b;; esac\necho c", None, "a\nb\nc\n", 0),
    ("true && cat <<'EOF'\na && b\nEOF\necho 'c && d\ne'", None, "a && b\nc && d\ne\n", 0),
]
# A command that runs `./train`.
STOPPED = [
    "./train 5",
    "./train | tee log",
    "./train 2>&1 | while read -r line; do echo $line; done >log",
    "echo a\n./train 5\ntouch later",
    "./train\ntouch later",
    "./train 5 || touch later",
    "for i in 1 2; do ./train; done | tee log",
    "(cd . && ./train; touch later)\ntouch later",
    "echo y | ./train",
    "./train &\nwait\ntouch later",
    "cd .\nexec ./train 5",
    "bash run.sh",
    "./run.sh",
]


class Container:
    """`shell` is the program that stands for the image's `sh`. `entry` is another field in place of the string."""

    def __init__(self, folder, shell, command="", args=None, entry=None):
        lines = "".join(f"  {line}\n" for line in command.splitlines())
        fields = "runtime: plain\n" + (entry or f"command: |\n{lines}") + (f"args: {args}\n" if args else "")
        programs = {
            "train": f"#!{sys.executable} -S\n{TRAIN}",
            "show": '#!/bin/sh\nprintf "[%s]" "$@"; echo\n',
            "fail": '#!/bin/sh\nexit "$1"\n',
            "job.py": "import time\ndef main():\n    open('ready', 'w').close()\n    time.sleep(60)\n",
            CALL: script("call.py"),
            "run.sh": "#!/bin/sh\n./train\ntouch later\n",
        }
        compiled = compile_job(folder / "project", fields, {f"specs/{name}": text for name, text in programs.items()})
        self.argv = [expand(word, {"NUM_NODES": "1"}) for word in compiled.full_argv()]
        self.folder = write(folder, programs)
        for name in programs:
            (folder / name).chmod(0o755)
        (folder / "bin").mkdir()
        (folder / "bin/sh").symlink_to(shutil.which(shell) or pytest.skip(f"{shell} is not installed"))
        self.argv[0] = str(folder / "bin/sh")
        self.env = {"PATH": f"{folder}/bin:{os.environ['PATH']}"}

    def run(self):
        return subprocess.run(self.argv, cwd=self.folder, env=self.env, capture_output=True, text=True, timeout=60)

    def stop(self, as_pid_1=False):
        """Sends SIGTERM to the first process alone, kills the others when that one ends, and returns its exit code."""
        namespace = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child"] * as_pid_1
        process = subprocess.Popen([*namespace, *self.argv], cwd=self.folder, env=self.env, start_new_session=True)
        try:
            deadline = time.monotonic() + 60
            while not (self.folder / "ready").exists():
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)
            first = next(pid for pid, row in processes().items() if row[0] == process.pid) if as_pid_1 else process.pid
            os.kill(first, signal.SIGTERM)
            return process.wait(30)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def assert_saved_once(self, command):
        assert (self.folder / "saved").read_text() == "worker None\n"
        assert not (self.folder / "later").exists()
        assert "log" not in command or (self.folder / "log").read_text() == "saving\n"
