"""Tracks the quota in use, and what a queue can still get (Kueue's `pkg/cache/scheduler/resource_node.go`)."""

from traingen.kube.facts import Amount
from traingen.kube.kueue.tree import Pair, Queue, QuotaNode

UNLIMITED = 2**128


class QuotaUsage:
    """The quota in use. While nothing is taken, `free` gives the most that a queue can ever get."""

    def __init__(self) -> None:
        self._used: dict[tuple[QuotaNode, Pair], Amount] = {}

    def used(self, node: QuotaNode, pair: Pair) -> Amount:
        return self._used.get((node, pair), 0)

    def take(self, queue: Queue, pair: Pair, size: Amount) -> None:
        for node in queue.lineage():
            beyond_kept = max(0, size - self._kept_free(node, pair))
            self._used[node, pair] = self.used(node, pair) + size
            size = beyond_kept

    def release(self, queue: Queue, pair: Pair, size: Amount) -> None:
        for node in queue.lineage():
            beyond_kept = max(0, self.used(node, pair) - node.kept(pair))
            self._used[node, pair] = self.used(node, pair) - size
            size = min(size, beyond_kept)

    def free(self, queue: Queue, pair: Pair) -> Amount:
        if pair not in queue.quotas:
            return 0
        root, *below = reversed(list(queue.lineage()))
        free = root.total.get(pair, 0) - self.used(root, pair)
        for node in below:
            free += self._kept_free(node, pair)
            limit = node.quotas[pair].borrowing_limit if pair in node.quotas else None
            if limit is not None:
                free = min(free, node.total[pair] + limit - self.used(node, pair))
        return max(0, free)

    def borrowing(self, queue: Queue, pair: Pair, size: Amount) -> int:
        """Return the height of the lowest cohort that has `size` to give, or 0 if the queue has it itself."""
        for node in queue.lineage():
            if self.used(node, pair) + size <= node.total.get(pair, 0):
                break
            size -= self._kept_free(node, pair)
        return node.height

    def _kept_free(self, node: QuotaNode, pair: Pair) -> Amount:
        return max(0, node.kept(pair) - self.used(node, pair))


class UnlimitedCohort(QuotaUsage):
    """The best case for a cohort that may have unknown members: only the queue's own borrowing limit holds."""

    def free(self, queue: Queue, pair: Pair) -> Amount:
        if queue.parent is None or pair not in queue.quotas:
            return super().free(queue, pair)
        quota = queue.quotas[pair]
        return UNLIMITED if quota.borrowing_limit is None else quota.nominal + quota.borrowing_limit
