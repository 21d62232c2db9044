"""Records each difference between a manifest and its spec, as a diagnostic and as a comment in the spec."""

from traingen.base.credentials import mask
from traingen.base.diagnostics import ERROR, NOTE, WARNING, Diagnostic, InputError, Mark, Rule

INVALID = Rule(
    "import-invalid",
    ERROR,
    "A manifest is incomplete or invalid",
    "It lacks something that every job needs, or a field has a value of the wrong type. Fix the line and import it "
    "again. The other documents are still imported.",
)
DROPPED = Rule(
    "import-dropped",
    WARNING,
    "A setting of the source is not carried over",
    "Either nothing on the new cluster does that job (an elastic policy, pod clean-up), or it would do harm under "
    "Argo CD (a TTL), or the source's own API has no such field. The spec keeps a comment about it.",
)
CHANGED = Rule(
    "import-changed",
    WARNING,
    "A setting of the source is carried over with another meaning",
    "The spec says the nearest thing that the language has, and keeps a comment about the difference. Check that the "
    "job tolerates it.",
)
DIFFERS = Rule(
    "import-differs",
    NOTE,
    "The imported job's pods differ in a way that few jobs notice",
    "Pods and containers have other names, rendezvous uses another port, and sizes that were left open get defaults. "
    "It matters to a script or a dashboard that has the old names built in.",
)


def short_place(mark: Mark) -> str:
    """Format a mark for a comment. It omits the folder, which the comment outlives."""
    return f"{mark.file.rpartition('/')[2]}:{mark.line}"


def invalid(mark: Mark, message: str, hint: str = "", path: str = "") -> InputError:
    return InputError(INVALID.at(mark, message, hint=hint, path=path))


class Notes:
    """The differences between one source object and what is made of it."""

    def __init__(self) -> None:
        self._items: dict[str, Diagnostic] = {}

    def add(self, diagnostic: Diagnostic) -> None:
        """Add a diagnostic, unless its message is already there, as it may be for another role."""
        self._items.setdefault(diagnostic.message, diagnostic)

    def dropped(self, mark: Mark, what: str, why: str, hint: str = "", path: str = "") -> None:
        self.add(DROPPED.at(mark, f"{what} is not carried over: {why}", hint=hint, path=path))

    def changed(self, mark: Mark, message: str, hint: str = "") -> None:
        self.add(CHANGED.at(mark, message, hint=hint))

    def differs(self, mark: Mark, message: str, hint: str = "") -> None:
        self.add(DIFFERS.at(mark, message, hint=hint))

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return sorted(self._items.values(), key=lambda item: item.mark)

    @property
    def comments(self) -> list[str]:
        return [f"{short_place(item.mark)}: {mask(item.message)}" for item in self.diagnostics if item.severity != NOTE]
