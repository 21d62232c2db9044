"""Describes what releasing the rendered tree does to runs."""

from typing import Literal, NamedTuple, TypeAlias, get_args

Action: TypeAlias = Literal["stop", "replace", "suspend", "start", "resume", "prioritize", "unreached"]

#: From the most to the least serious, which is the order in which they are shown.
ACTIONS: tuple[Action, ...] = get_args(Action)


class Change(NamedTuple):
    """One effect of a release on one run.

    `id` is the released run, or the new one for `start`. `successor` is the id that starts in its place. The action
    `unreached` means that the run would render differently today, and stays as it was released.
    """

    action: Action
    cluster: str
    team: str
    id: str
    reason: str = ""
    successor: str | None = None

    @property
    def order(self) -> tuple[int, str, str, str]:
        return ACTIONS.index(self.action), self.cluster, self.team, self.id
