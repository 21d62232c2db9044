"""`once.py FOLDER COMMAND…` runs a command that fills the folder, unless it has done so before.

Runs that need the same folder take turns. A folder whose command was interrupted does not count as filled.
"""

import shutil
import subprocess
import sys
from pathlib import Path


def main(folder: Path, command: list[str]) -> int:
    import fcntl  # absent on Windows, where this module is still imported

    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = folder / ".complete"
        if done.exists():
            return 0
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        if code := subprocess.call(command):
            shutil.rmtree(folder, ignore_errors=True)
            return code if code > 0 else 128 - code
        done.touch()
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
