"""Fits a line with Ray. One actor on each node holds a shard of the data, and the driver averages their gradients."""

import os

import ray


@ray.remote(num_cpus=1)
class Shard:
    def __init__(self, index, count):
        self.xs = [step / 50 - 1 for step in range(index, 101, count)]

    def node(self):
        return os.environ["NODE_RANK"]

    def evaluate(self, slope, offset):
        """Return the mean squared error, and its gradient for the slope and the offset."""
        errors = [(slope * x + offset - (3 * x + 1), x) for x in self.xs]
        return mean((error**2, 2 * error * x, 2 * error) for error, x in errors)


def mean(rows):
    return [sum(column) / len(column) for column in zip(*rows, strict=True)]


def fit(steps, lr):
    ray.init()
    count = int(ray.cluster_resources()["CPU"])
    shards = [Shard.remote(index, count) for index in range(count)]
    slope, offset, losses = 0.0, 0.0, []
    for _ in range(steps):
        loss, by_slope, by_offset = mean(ray.get([shard.evaluate.remote(slope, offset) for shard in shards]))
        slope, offset = slope - lr * by_slope, offset - lr * by_offset
        losses.append(loss)
    nodes = sorted(set(ray.get([shard.node.remote() for shard in shards])))
    print(f"nodes {' and '.join(nodes)}: {steps} steps at {lr}, loss {losses[0]:.2f} -> {losses[-1]:.2f}")
