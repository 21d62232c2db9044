"""Calls the user's `kubectl` or `oc` with the user's credentials. From a cluster it reads only by `get` and `logs`."""

import json
import shutil
import subprocess
from typing import NamedTuple

from traingen.base.data import Data, dig
from traingen.base.request_error import RequestError
from traingen.base.words import suggest

_TIMEOUT_SECONDS = 60
_TAIL_TIMEOUT_SECONDS = 10


class Forbidden(RequestError):
    """The user may not read that kind in that namespace."""


class Kubectl(NamedTuple):
    """The client program, and the kubeconfig context that it uses."""

    program: str
    context: str

    @staticmethod
    def find(context: str | None = None) -> "Kubectl":
        """Find the program and check the context. Without a kubeconfig, kubectl would try a server on this machine."""
        program = next((name for name in ("kubectl", "oc") if shutil.which(name)), None)
        if program is None:
            raise RequestError("neither `kubectl` nor `oc` is on your PATH", "install one, and log in to the cluster")
        config = _call([program, "config", "view", "--output=json"], "cannot read the kubeconfig")
        known = [entry["name"] for entry in config.get("contexts") or ()]
        context = context or config.get("current-context")
        if not known:
            raise RequestError("there is no kubeconfig with a context", "log in to the cluster, or set KUBECONFIG")
        if not context:
            raise RequestError(
                "the kubeconfig has no current context", f"add `--context`; {suggest('', known, 'contexts')}"
            )
        if context not in known:
            raise RequestError(f"the kubeconfig has no context `{context}`", suggest(context, known, "contexts"))
        return Kubectl(program, context)

    def _command(self, verb: str, namespace: str, *args: str) -> list[str]:
        return [self.program, verb, f"--context={self.context}", f"--namespace={namespace}", *args]

    def get(self, resource: str, namespace: str, *options: str) -> list[Data]:
        """List the objects of a kind. The list is empty if the cluster does not have that kind."""
        argv = self._command("get", namespace, resource, *options, "--output=json", "--request-timeout=20s")
        try:
            return list(dig(_call(argv, f"cannot read from context `{self.context}`"), "items", default=()))
        except RequestError as error:
            if "doesn't have a resource type" in str(error):
                return []
            if "(Forbidden)" in str(error):
                raise Forbidden(f"you may not list {resource.partition('.')[0]} in namespace {namespace}") from None
            raise

    def logs(self, namespace: str, pod: str, container: str, *, follow: bool) -> "subprocess.Popen[bytes]":
        argv = self._command("logs", namespace, pod, f"--container={container}", *["--follow"] * follow)
        return subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def tail(self, namespace: str, pod: str, container: str, lines: int) -> str:
        """Return the last lines of a container's output, or an empty string if they cannot be read."""
        argv = self._command("logs", namespace, pod, f"--container={container}", f"--tail={lines}")
        try:
            done = subprocess.run(
                argv, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=_TAIL_TIMEOUT_SECONDS
            )
        except (OSError, subprocess.SubprocessError):
            return ""
        # A kubelet that has removed the container says so in place of its output.
        return (
            "" if done.stdout.startswith(b"unable to retrieve container logs") else done.stdout.decode(errors="replace")
        )


def _call(argv: list[str], failure: str) -> Data:
    try:
        done = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise RequestError(f"{failure}: {argv[0]} gave no answer in {_TIMEOUT_SECONDS} seconds") from None
    except OSError as error:
        raise RequestError(f"{failure}: cannot start {argv[0]}: {error.strerror}") from None
    if done.returncode:
        raise RequestError(f"{failure}: {last_line(done.stderr) or f'{argv[0]} failed'}")
    try:
        answer = json.loads(done.stdout)
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        raise RequestError(f"{failure}: {argv[0]} did not answer in JSON")
    return answer


def last_line(errors: str) -> str:
    """Return kubectl's error. It prints that last, after its retries."""
    return errors.strip().rpartition("\n")[2].removeprefix("error: ")
