"""Shrinks the default size of training pods that would leave no room for their own run's pods without GPUs."""

from fractions import Fraction

from traingen.base.quantity import amount, format_quantity
from traingen.language.cluster.model import Team
from traingen.language.run import Role

_UNITS = {"cpu": Fraction(1, 1000), "memory": Fraction(2**20)}


def leave_room(roles: tuple[Role, ...], team: Team) -> tuple[Role, ...]:
    """Kueue reserves nodes for all of a run's roles at once, and by default GPUs bring their whole share of a node."""
    training = next(role for role in roles if role.part == "training")
    pools = training.placement.pools
    if len(roles) == 1 or not (team.queue and training.gpus and pools and pools[0].by_node and pools[0].nodes):
        return roles
    pool, requests = pools[0], dict(training.placement.requests)
    here = [role for role in roles if any(each is pool for each in role.placement.pools)]
    pods_per_node = pool.capacity[pool.gpu_resource or "cpu"] // training.gpus
    for resource, unit in _UNITS.items():
        asked = [(role, role.nodes * amount(role.placement.requests[resource])) for role in here]
        is_full = sum(size for _, size in asked) > pools[0].nodes * pool.capacity[resource]
        needed = Fraction(sum(size for role, size in asked if not role.gpus), pods_per_node)
        # Where the others need more than half, the sizes are the author's to choose, and a later check says so.
        if is_full and resource not in training.fields.entries and 0 < needed <= amount(requests[resource]) / 2:
            left = amount(requests[resource]) - needed
            requests[resource] = format_quantity(left // unit * unit, binary=resource == "memory")
    smaller = training._replace(placement=training.placement._replace(requests=requests))
    return tuple(smaller if role is training else role for role in roles)
