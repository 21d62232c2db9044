"""A project that uses every kind of file and nearly every field, and random damage to it."""

import copy
import random

import yaml

from tests.support.projects import traingen, write
from traingen.compiler.project import compile_project

SHARED = {
    "traingen.yaml": """\
kind: Project
format: 1
repo: https://git.example.com/ml/training.git
revision: main
path: .
defaults:
  cluster: prod
  env: {SITE: café}
vars:
  registry: registry.example.com/ml
  sizes: [1, 2]
rules:
  git-ref-floating: error
""",
    "overlays/prod/cluster.yaml": """\
kind: Cluster
profile: trainer-2.3
install: false
storageClass: shared
images: {git: mirror.example.com/git:2.52}
pools:
  h100:
    gpu: h100-80gb
    nodes: 8
    gpus: 8
    cpu: 184
    memory: 1800Gi
    topology: {rack: example.com/rack}
    resources: {ephemeral-storage: 3Ti}
    fabric: {resource: rdma/ib, count: 1, networks: [ib0], env: {NCCL_IB_HCA: mlx5}}
  cpu: {nodes: 6, cpu: 30, memory: 120Gi, nodeLabels: {example.com/pool: cpu}}
volumes:
  datasets: {nfs: {server: nas.example.com, path: /données}, readOnly: true}
priorities: {low: 100, high: 1000}
teams:
  nlp:
    quota: {h100: {gpus: 32}, cpu: {cpu: 64, memory: 256Gi}}
    groups: [researchers]
    defaults: {priority: low}
  lab: {namespace: laboratory}
""",
    "overlays/prod/small.yaml": """\
kind: Overlay
jobs:
  "*/job*":
    env: {NCCL_DEBUG: INFO}
runtimes:
  acme:
    defaults: {gracePeriod: 5m}
""",
    "overlays/prod/manifests/settings.yaml": """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: nlp
data:
  greeting: grüß dich
""",
    "runtimes/acme.yaml": """\
kind: Runtime
name: acme
extends: torch-distributed
description: The house image
launcher: [torchrun, --tee, "3"]
defaults:
  image: ${{ vars.registry }}/torch:2.10
  restarts: 3
""",
    "runtimes/native.yaml": """\
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata:
  name: native
  labels: {trainer.kubeflow.org/framework: torch}
spec:
  mlPolicy: {numNodes: 1, torch: {}}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata:
              labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: registry.example.com/native:1
                      env: [{name: A, value: b}]
                      resources: {limits: {cpu: 2}}
""",
}
CODE = {
    "specs/train.py": "def main(lr=1, layers=()):\n    print('café')\n",
    "specs/données/résumé.txt": "text\n",
    "specs/requirements.txt": "trl==0.24.0\n-r more.txt\n",
    "specs/more.txt": "numpy\n",
}
JOBS = {
    "torch": """\
team: nlp
runtime: acme
script: train.py
files: [données]
packages: requirements.txt
args: {lr: 1e-4, layers: [1, 2], title: café}
launcherArgs: [--max-restarts, "0"]
nodes: 2
gpus: 8
processes: 8
pool: h100
shm: 8Gi
topology: {require: rack}
resources: {ephemeral-storage: 1Gi}
env:
  RUN: ${{ job.id }}
  POD: {field: metadata.name}
  GREETING: {configMap: settings/greeting}
secrets: {TOKEN: hub/token}
mounts:
  /data: {volume: datasets, path: images}
  /out: {keep: 5Gi, name: results}
  /tmp: {local: 1Gi}
priority: high
timeout: 12h
""",
    "shape": """\
team: lab
output: jobset
image: a:1
function: train.py:main
args: {lr: 2}
git: {repo: "https://git.example.com/a", ref: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa, secret: git}
workdir: src
dataset: s3://bucket/data
model: {uri: "hf://org/model", secret: hub, env: {A: b}, size: 5Gi}
before:
  - {name: prepare, command: make data, cpu: 2, mounts: {/work: {scratch: 1Gi}}}
services:
  store: {image: "s:1", port: 9000, args: [serve], env: {A: b}}
coordinator: true
""",
    "patched": """\
team: nlp
runtime: plain
image: a:1
pullPolicy: Always
command: [run, now]
ports: [8080, {containerPort: 9090, protocol: UDP}]
labels: {a: b}
annotations: {example.com/note: text}
envFrom: [all]
pullSecrets: [registry]
serviceAccount: default
fatalExitCodes: [42]
patch:
  container:
    securityContext: {runAsUser: 7}
    env: [{name: B, value: c}]
    volumeMounts: [{name: extra, mountPath: /extra}]
    resources: {limits: {cpu: 4}}
  pod:
    volumes: [{name: extra, emptyDir: {}}]
    initContainers: [{name: first, image: "b:1"}]
  job: {backoffLimit: 0}
  jobSet:
    network: {publishNotReadyAddresses: true}
""",
    "mpi": """\
team: nlp
runtime: mpi-distributed
image: a:1
program: /bin/solve
nodes: 2
packages: [numpy]
roles:
  launcher: {cpu: 2, env: {A: b}}
patch:
  container: {volumeMounts: [{name: shm, mountPath: /other}]}
  pod: {securityContext: {runAsUser: 7}}
""",
    "sweep": """\
team: nlp
runtime: tensorflow-ps
image: a:1
program: -m train
vars: {scale: 2}
nodes: ${{ vars.scale * matrix.size.nodes }}
args: ["${{ matrix.lr }}", "${{ hosts.ps | join(',') }}"]
roles:
  ps: {nodes: 2}
matrix:
  lr: [1e-4, 1e-3]
  size: [{name: small, nodes: 1}]
exclude: [{lr: 1e-3}]
overrides: [{where: {lr: 1e-4}, run: 2, memory: 4Gi}]
""",
    "native": """\
team: lab
runtime: native
program: train.py
restarts: 1
env: {B: c}
patch: {pod: {hostname: x}}
""",
    "shared": """\
team: lab
runtime: acme
sharedRuntime: true
program: train.py
cpu: 2
env: {A: b}
""",
}


def project_files(job):
    return {**SHARED, "specs/job.yaml": "kind: TrainingJob\nname: job\n" + JOBS[job]}


_TEXTS = (
    "", " ", "x", "X Y", "-", "--", ".", "..", "/", "../..", "a/b", "a/b/c", "a:b", "*", "node", "launcher", "é", "٣",
    "a\nb", "a\n", "\0", "\x1b[2J", "a" * 300, "a/" * 3000, "1", "1\n", "-1", "0", "1.0", "1e3", "1e999", "9" * 5000,
    "0x10", "1Gi", "1Ei", "1e-9", "0s", "999999999d", "null", "true", "$(A)", "$patch", "x-a", "<<", "${{", "$${{ a }}",
    "${{ a }}", "${{ 1 }}", "${{ 0.5 }}", "${{ '' }}", "${{ true }}", "${{ none }}", "${{ vars }}", "${{ job.nodes }}",
    "${{ hosts.node[0] }}", "${{ '$' ~ '{{ 1 }' ~ '}' }}", "${{ vars.sizes[0] }}", "${{ '\\ud800' }}",
)  # fmt: skip
_OTHERS = (
    None, None, None, True, False, 0, 1, -1, 2, 70000, 999999999, 2**31, 2**63, 10**30, 0.5, 2.0, 1e300, float("inf"),
    [], [], {}, {}, [None], [[]], [{}], [""], [1], ["x", "x"], {"a": None}, {"a": {}}, {"a": [1]}, {"name": "x"},
    {"name": None}, [{"name": 1}], [{"name": []}], {"$patch": "delete"}, {"$patch": "replace"}, [{"$patch": "replace"}],
)  # fmt: skip
_LOADER, _DUMPER = getattr(yaml, "CSafeLoader", yaml.SafeLoader), getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def _places(value, path=()):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key, (*path, key)
        yield from _places(value[key], (*path, key))


_EVERY_FIELD = [
    (key, holder[key])
    for text in (*SHARED.values(), *JOBS.values())
    for holder, key, _ in _places(yaml.load(text, _LOADER))
    if isinstance(key, str)
]


def _damage(document, chance):
    """Changes one place, and says how."""
    holder, key, path = chance.choice(list(_places(document)))
    junk = copy.deepcopy(chance.choice(chance.choice((_TEXTS, _OTHERS))))
    field, value = copy.deepcopy(chance.choice(_EVERY_FIELD))
    how = chance.choice(("set", "set", "set", "set", "delete", "wrap", "rename", "graft", "graft junk"))
    if how == "delete":
        del holder[key]
        return f"{path} deleted"
    if how == "rename" and isinstance(holder, dict):
        name = chance.choice(_TEXTS)
        holder[name] = holder.pop(key)
        return f"{path} renamed {name!r:.80}"
    if how.startswith("graft") and isinstance(holder, dict):
        key, junk = field, value if how == "graft" else junk
    holder[key] = [holder[key]] if how == "wrap" else junk
    return f"{(*path[:-1], key)} = {holder[key]!r:.80}"


def damaged_project(root, seed, changes=1):
    """Writes a project over the one in `root`. Returns what was done to it."""
    chance = random.Random(seed)
    job = chance.choice(list(JOBS))
    files = project_files(job)
    name = chance.choice([*SHARED, *["specs/job.yaml"] * 8])
    document = yaml.load(files[name], _LOADER)
    done = [_damage(document, chance) for _ in range(changes) if document]
    files[name] = yaml.dump(document, Dumper=_DUMPER, sort_keys=False)
    write(root, files if (root / "specs").exists() else {**CODE, **files})
    return f"seed {seed}, job {job}, {name}: {'; '.join(done)}"


def survive(root, views=False):
    """The errors of a project, after checking what must hold for any input."""
    compilation = compile_project(root, base="none")
    errors = [each for each in compilation.report if each.severity == "error"]
    assert bool(errors) != bool(compilation.tree)
    for each in compilation.report:
        assert each.message and each.file and not each.file.startswith("(built in)"), each
        assert len(each.message) < 1000 and len(each.hint) < 1000, each.message[:200]
    for command in (("explain", "job*"), ("expand", "job*"), ("list", "jobs"), ("list", "runtimes")) if views else ():
        traingen("-C", root, *command)
    return errors
