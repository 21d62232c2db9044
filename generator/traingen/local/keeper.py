"""Runs a command, and ends all its descendants when it or its parent ends, as a container would.

Signalling a process group is not enough, since launchers such as torchrun give their workers groups of their own. This
file runs as a script, once for each container, so it imports little. Its standard input carries the request's length,
the request, and then one byte for each SIGTERM to pass on. The end of that input means "kill".
"""

import contextlib
import marshal
import os
import select
import signal
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36


def processes(*only: int) -> dict[int, tuple[int, int, str]]:
    """Return the parent, group and start time of each live process. The start time tells reused ids apart."""
    if sys.platform != "linux":
        with os.popen("LC_ALL=C TZ=UTC0 /bin/ps -A -o pid= -o ppid= -o pgid= -o stat= -o lstart=") as listing:
            rows = [line.split(None, 4) for line in listing]
        return {int(row[0]): (int(row[1]), int(row[2]), row[4].strip()) for row in rows if row[3][0] != "Z"}
    boot = _read("/proc/sys/kernel/random/boot_id").strip()
    table = {}
    for name in only or filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        fields = _read(f"/proc/{name}/stat").rpartition(")")[2].split()
        if fields and (fields[0] != "Z" or fields[17] != "1"):  # a zombie's other threads may still be running
            table[int(name)] = (int(fields[1]), int(fields[2]), f"{boot}/{fields[19]}")
    return table


def _read(path: str) -> str:
    try:
        with open(path, errors="replace") as file:  # noqa: PTH123
            return file.read()
    except OSError:
        return ""


def kill_process_trees(roots: dict[int, str], patience: float = 10) -> None:
    """Kill each process that still has the given start time, with its group and all its descendants."""
    known, deadline = dict(roots), time.monotonic() + patience
    while time.monotonic() < deadline:
        table = processes()
        family = {pid for pid, started in known.items() if pid in table and table[pid][2] == started}
        while more := {pid for pid, row in table.items() if row[0] in family or row[1] in family} - family:
            family |= more
        family.discard(os.getpid())
        if not family:
            return
        known |= {pid: table[pid][2] for pid in family}
        # All are stopped first, or a script could go on to its next line when its program dies.
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in family:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, number)
        time.sleep(0.005)


def _identify(*pids: int) -> dict[int, str]:
    table = processes(*pids)
    return {pid: table[pid][2] for pid in pids if pid in table}


def _start(argv: list[str], env: dict[str, str], folder: str, record: str, handled: list[int]) -> int:
    """Start the command. Its process record is written first, in case the keeper is killed too."""
    signal.pthread_sigmask(signal.SIG_BLOCK, handled)  # or an early SIGTERM would be lost in the copy's handler
    if pid := os.fork():
        signal.pthread_sigmask(signal.SIG_UNBLOCK, handled)
        return pid
    try:
        with open(record, "w") as file:  # noqa: PTH123
            file.writelines(f"{pid} {started}\n" for pid, started in _identify(os.getppid(), os.getpid()).items())
        os.setpgid(0, 0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        # Python ignores the last two, and the command would inherit that.
        for number in (*handled, signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        os.chdir(folder)
        os.execvpe(argv[0], argv, env)
    except (OSError, ValueError) as error:
        print(f"cannot start `{argv[0]}`: {getattr(error, 'strerror', error)}", flush=True)
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


def _wait(command: int, signals: int) -> int:
    """Return the command's exit code as a shell gives it, or 137 when the command must be killed."""
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == command:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code
        if pid:
            continue
        source = select.select([0, signals], [], [])[0][0]
        byte = os.read(source, 1)
        if not byte:
            return 128 + signal.SIGKILL
        if byte[0] != signal.SIGCHLD:
            os.kill(command, signal.SIGTERM)  # not yet waited for, so the id is still its own


def _receive(size: int) -> bytes:
    data = b""
    while len(data) < size:
        data += os.read(0, size - len(data)) or sys.exit(128 + signal.SIGKILL)
    return data


def main() -> None:
    argv, env, folder, record = marshal.loads(_receive(int.from_bytes(_receive(8))))
    if sys.platform == "linux":  # orphans then become children of this process, where they can be found
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    handled: list[int] = [signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP]
    for number in handled:
        signal.signal(number, lambda *_: None)
    command = _start(argv, env, folder, record, handled)
    roots = _identify(os.getpid(), command)
    try:
        code = _wait(command, signals)
    finally:
        kill_process_trees(roots)
        if sys.platform != "linux":  # there, all that ties an orphan to the command is its group
            with contextlib.suppress(OSError):
                os.killpg(command, signal.SIGKILL)
    with contextlib.suppress(OSError):
        os.unlink(record)  # noqa: PTH108
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    os._exit(code)


if __name__ == "__main__":
    main()
