"""The error for a failure that no file causes, such as a missing program or an unreachable cluster."""

from traingen.base.diagnostics import ERROR, Diagnostic, Mark, Rule

REQUEST_FAILED = Rule(
    "request-failed",
    ERROR,
    "This machine, an engine or the cluster cannot do what was asked",
    "No file is at fault, so with `--format json` this diagnostic has an empty `file`. The message says what is "
    "missing or what refused, such as `kubectl`, a kubeconfig or a permission.",
)


class RequestError(Exception):
    """This machine, an engine or the cluster cannot do what was asked. Commands exit with 1."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint

    @property
    def diagnostic(self) -> Diagnostic:
        return REQUEST_FAILED.at(Mark(""), str(self), hint=self.hint)
