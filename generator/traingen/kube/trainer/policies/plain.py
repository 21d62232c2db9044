"""No framework: the job gets its size, and nothing that tells a pod of its peers."""

from traingen.kube.trainer.builder import JobSetBuilder


def apply(builder: JobSetBuilder) -> None:
    builder.size_trainer()
