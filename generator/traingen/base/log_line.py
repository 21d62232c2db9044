"""One line of a run's output, from a local run or from a cluster."""

from typing import NamedTuple

#: The source of the lines that traingen writes itself.
RUNNER = "traingen"


class Line(NamedTuple):
    """`source` is a pod, `pod/container` for any but its main container, or RUNNER."""

    source: str
    text: str
