# Arguments: a folder, then pip's. The environment sees the image's packages, so pip adds only what is missing.
import importlib.util
import shlex
import site
import subprocess
import sys
import venv
from pathlib import Path

folder = Path(sys.argv[1])
has_pip = importlib.util.find_spec("pip") is not None
if not has_pip and importlib.util.find_spec("ensurepip") is None:
    sys.exit(f"traingen: `packages` needs pip, and {sys.executable} has none")
venv.create(folder, symlinks=True, with_pip=not has_pip)
own = next(folder.glob("lib/*/site-packages"))
sites = {*site.getsitepackages(), site.getusersitepackages()}
image = [path for path in sys.path if path in sites]
(own / "image.pth").write_text("".join(f"import site; site.addsitedir({path!r})\n" for path in image))
pip = [str(folder / "bin/python"), "-m", "pip", "install", "--no-cache-dir", "--disable-pip-version-check"]
if subprocess.call([*pip, *sys.argv[2:]]):
    sys.exit("traingen: the job's `packages` could not be installed")
(folder / "site").unlink(missing_ok=True)
(folder / "site").symlink_to(own.relative_to(folder))
top = shlex.quote(str(folder))
# The image's own programs start its Python, which finds these packages by PYTHONPATH. torchrun reads PYTHON_EXEC.
paths = f'PATH={top}/bin:"$PATH" PYTHONPATH={top}/site"${{PYTHONPATH:+:$PYTHONPATH}}" PYTHON_EXEC={top}/bin/python'
(folder / "run").write_text(f'#!/bin/sh\nexport {paths}\nexec "$@"\n')
(folder / "run").chmod(0o755)
