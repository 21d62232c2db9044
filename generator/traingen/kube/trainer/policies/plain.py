"""Sizes a job without a framework, whose pods are not told of their peers (Trainer's `plugins/plainml/plainml.go`)."""

from traingen.kube.trainer.builder import JobSetBuilder


def apply(builder: JobSetBuilder) -> None:
    builder.size_trainer()
