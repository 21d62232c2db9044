"""Maps the field names of Kubernetes, SkyPilot, dstack, Slurm and CI systems to the fields that mean the same here."""

from collections.abc import Container

# In lower case and without `_` or `-`. Of the fields that list a name, the first that is allowed in its place wins.
_SYNONYMS = {
    "after": "needs dependson dependencies dependency",
    "args": "arguments parameters params hyperparameters",
    "before": "steps initcontainers needs dependson",
    "command": "entrypoint commands cmd run",
    "cpu": "cpus numcpus cpuspertask",
    "env": "environment envs envvars variables environmentvariables",
    "files": "code sourcedir",
    "git": "repo repos repository",
    "gpus": "accelerators accelerator gpu numgpus gpuspernode gres",
    "image": "imageid container containerimage dockerimage",
    "matrix": "sweep grid",
    "memory": "mem ram",
    "mounts": "volumes volumemounts filemounts",
    "nodes": "numnodes nnodes replicas workers numworkers nummachines instancecount",
    "packages": "requirements pip packagestoinstall",
    "pool": "nodeselector partition instancetype",
    "priority": "priorityclass priorityclassname qos",
    "processes": "nprocpernode numprocpernode ntaskspernode",
    "pullPolicy": "imagepullpolicy",
    "pullSecrets": "imagepullsecrets registryauth",
    "restarts": "backofflimit retries retry maxretries maxrestarts",
    "serviceAccount": "serviceaccountname",
    "shm": "shmsize sharedmemory",
    "state": "suspend",
    "team": "namespace queue account",
    "timeout": "maxduration time timelimit walltime activedeadlineseconds",
    "workdir": "workingdir workingdirectory chdir",
}


def find_synonym(name: str, fields: Container[str]) -> str | None:
    """Return the one of `fields` that another tool calls `name`, if any."""
    word = name.lower().replace("_", "").replace("-", "")
    return next((field for field, names in _SYNONYMS.items() if field in fields and word in names.split()), None)
