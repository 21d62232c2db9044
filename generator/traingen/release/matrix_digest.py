"""A digest of a job's sweep as it is typed. It tells a run that the job drops from one that a shared edit drops."""

import hashlib
import json
from functools import lru_cache

from traingen.base.nodes import Mapping, as_text
from traingen.language.jobs import Job


def matrix_digest(job: Job) -> str:
    return (
        hashlib.sha256(_dump_sweep(job.document).encode()).hexdigest()[:16] if "matrix" in job.document.entries else ""
    )


def has_matrix_expression(job: Job) -> bool:
    return "${{" in _dump_sweep(job.document)


@lru_cache(maxsize=16)
def _dump_sweep(document: Mapping) -> str:
    nodes = (document.entries.get(field) for field in ("matrix", "exclude"))
    return json.dumps([node and as_text(node) for node in nodes], sort_keys=True)
