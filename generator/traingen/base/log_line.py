"""One line of a run's output, from a local run or from a cluster."""

from typing import NamedTuple

#: The source of the lines that traingen writes itself.
RUNNER = "traingen"


class Line(NamedTuple):
    """A line of output and where it came from."""

    source: str  # a pod, `pod/container` for any container except the main one, or RUNNER
    text: str
