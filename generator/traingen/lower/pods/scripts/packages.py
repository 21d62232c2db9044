# Arguments: a folder, then pip's. The environment sees the image's packages, so pip adds only what is missing.
import importlib.util
import os
import shlex
import site
import subprocess
import sys
import venv
from pathlib import Path

folder, arguments = Path(sys.argv[1]), sys.argv[2:]
has_pip = importlib.util.find_spec("pip") is not None
if not has_pip and importlib.util.find_spec("ensurepip") is None:
    sys.exit(f"traingen: `packages` needs pip, and {sys.executable} has none")
(folder / "tmp").mkdir(parents=True, exist_ok=True)
os.environ.setdefault("TMPDIR", str(folder / "tmp"))  # the image's own may be read-only
# pip, git and uv each read the certificate authorities from a variable of their own.
names = ("SSL_CERT_FILE", "PIP_CERT", "GIT_SSL_CAINFO")
authorities = next(filter(None, map(os.environ.get, ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"))), None)
exports = {name: authorities for name in names if authorities and name not in os.environ}
os.environ.update(exports)
os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:/traingen/git/bin"
venv.create(folder, symlinks=True, with_pip=not has_pip)
sites = {*site.getsitepackages(), site.getusersitepackages()}
image = "".join(f"import site; site.addsitedir({path!r})\n" for path in sys.path if path in sites)
(next(folder.glob("lib/*/site-packages")) / "image.pth").write_text(image)
pip = ["-m", "pip", "install", "--no-cache-dir", "--disable-pip-version-check"]
top = folder
try:
    if "prepare_project" in globals():
        top, arguments = globals()["prepare_project"](folder, arguments, pip, exports)
    if arguments:
        subprocess.check_call([str(top / "bin/python"), *pip, *arguments])
except subprocess.CalledProcessError:
    sys.exit("traingen: the job's `packages` could not be installed")
own = next(top.glob("lib/*/site-packages"))
(folder / "site").unlink(missing_ok=True)
(folder / "site").symlink_to(own.relative_to(folder))
# The image's own programs start its Python, which finds these packages by PYTHONPATH. torchrun reads PYTHON_EXEC.
exports["PYTHON_EXEC"] = str(top / "bin/python")
words = [f'PATH={shlex.quote(str(top))}/bin:"$PATH"', *(f"{k}={shlex.quote(v)}" for k, v in exports.items())]
if (own / "image.pth").exists():
    words.append(f'PYTHONPATH={shlex.quote(str(folder))}/site"${{PYTHONPATH:+:$PYTHONPATH}}"')
programs = {folder / "run": f'export {" ".join(words)}\nexec "$@"'}
programs.update(
    {top / "bin" / name: f'exec {shlex.quote(str(top))}/bin/python -m pip "$@"' for name in ("pip", "pip3")}
)
for file, text in programs.items():
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)
