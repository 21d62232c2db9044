"""How each launcher is told of its peers. tests/e2e/test_launchers.py shows that the real ones form a group."""

import pytest

from tests.support.compiling import compile_job
from traingen.base.command_string import without_wrapper
from traingen.base.launcher_calls import find_calls, find_script_calls

TWO = "nodes: 2\ngpus: 8\n"
NATIVE = "kind: Runtime\nname: hf\nextends: torch-distributed\nlauncher: [accelerate, launch]"
ACCELERATE = {
    "num_machines": "2",
    "machine_rank": "$(NODE_RANK)",
    "main_process_ip": "$(MASTER_ADDR)",
    "main_process_port": "$(MASTER_PORT)",
    "num_processes": "16",
    "deepspeed_multinode_launcher": "standard",
}


def options(compiled):
    assert compiled.diagnostics == []
    [call] = find_calls(without_wrapper(compiled.argv()), {})
    return call.options


def found(compiled):
    return [(each.severity, each.rule, f"{each.file}:{each.line}") for each in compiled.diagnostics]


@pytest.mark.parametrize(
    "fields",
    [
        "launcher: accelerate\nprogram: a.py",
        "launcher: [accelerate, launch]\nprogram: a.py\npackages: [trl]",
        "runtime: hf\nprogram: a.py",
        "command: [accelerate, launch, a.py]",
        "command: [uv, run, accelerate]\nargs: [launch, a.py]",
        "command: cd /src && accelerate launch a.py",
        "command: [bash, -c, 'X=1 accelerate launch a.py']",
    ],
)
def test_accelerate_is_joined_however_it_is_started(tmp_path, fields):
    assert options(compile_job(tmp_path, TWO + fields, {"runtimes/hf.yaml": NATIVE})) == ACCELERATE


@pytest.mark.parametrize(
    ("gpus", "config", "forces_group"),
    [(8, "", False), (1, "", True), (0, "", True), (1, "DEEPSPEED", False), (8, "'NO'", True)],
)
def test_accelerate_starts_a_group_but_keeps_the_kind_that_its_configuration_names(
    tmp_path, gpus, config, forces_group
):
    fields = f"nodes: 2\ngpus: {gpus}\nlauncher: accelerate\nprogram: a.py\n"
    fields += "files: c.yml.txt\nlauncherArgs: [--config_file, c.yml.txt]" if config else ""
    compiled = compile_job(tmp_path, fields, {"specs/c.yml.txt": f"distributed_type: {config}\n"})
    assert ("multi_gpu" in options(compiled)) == forces_group
    assert ("ACCELERATE_USE_CPU" in compiled.env()) == (gpus == 0)


def test_deepspeed_gets_a_host_file_and_needs_no_ssh(tmp_path):
    compiled = compile_job(tmp_path, TWO + "launcher: deepspeed\nprogram: -m a")
    given = options(compiled)
    assert given.keys() == {"master_addr", "master_port", "node_rank", "hostfile", "no_ssh", "module"}
    assert compiled.argv()[-2:] == ["--module", "a"]
    assert any(f"slots=8/' >{given['hostfile']}" in word for word in compiled.argv())


def test_torchtune_gets_an_endpoint_unless_it_is_alone(tmp_path):
    fields = "launcher: [tune, run]\nprogram: full_finetune\n"
    assert options(compile_job(tmp_path, TWO + fields))["rdzv_endpoint"] == "$(MASTER_ADDR):$(MASTER_PORT)"
    assert compile_job(tmp_path, fields + "gpus: 1").argv()[-3:] == ["tune", "run", "full_finetune"]


@pytest.mark.parametrize(
    "fields",
    [
        "command: llamafactory-cli train a.txt",
        "program: llamafactory-cli\nargs: [train, a.txt]",
        "launcher: [llamafactory-cli, train]\nscript: a.txt",
    ],
)
def test_llama_factory_runs_once_on_each_node_and_reads_its_variables(tmp_path, fields):
    compiled = compile_job(tmp_path, "nodes: 2\ngpus: 1\n" + fields, {"specs/a.txt": "stage: sft"})
    assert options(compiled) == {}
    assert " ".join(compiled.argv()).endswith("llamafactory-cli train a.txt")
    assert compiled.env().items() >= {"FORCE_TORCHRUN": "1", "NNODES": "2", "NPROC_PER_NODE": "1"}.items()


@pytest.mark.parametrize("fields", ["command: [composer, a.py]", "launcher: [composer]\nprogram: a.py", "script: a.sh"])
def test_composer_gets_the_size_of_the_whole_run(tmp_path, fields):
    compiled = compile_job(tmp_path, TWO + fields, {"specs/a.sh": "#!/bin/sh\ncomposer a.py"})
    assert compiled.diagnostics == []
    assert "torchrun" not in compiled.argv()
    assert compiled.env().items() >= {"WORLD_SIZE": "16", "LOCAL_WORLD_SIZE": "8"}.items()


@pytest.mark.parametrize("given", ["--world_size 8", "-n 4", "--node_rank 0", "--master_addr 0.0.0.0"])
def test_composer_is_refused_with_options_that_part_the_nodes(tmp_path, given):
    compiled = compile_job(tmp_path, TWO + f"command: composer {given} a.py")
    assert found(compiled) == [("error", "nodes-not-joined", "specs/job.yaml:6")]


def test_torchrun_is_joined_on_a_runtime_without_trainers_variables(tmp_path):
    given = options(compile_job(tmp_path, TWO + "runtime: plain\ncommand: torchrun a.py"))
    assert (given["nnodes"], given["nproc_per_node"], given["master_addr"]) == ("2", "8", "$(MASTER_ADDR)")


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ("command: [python, a.py]", "torchrun-missing"),
        ("command: [python, a.py]\nsetup: [export A=1]\npackages: [x]", "torchrun-missing"),
        ("command: torchrun --standalone a.py", "torchrun-nodes-mismatch"),
        ("command: torchrun --rdzv_backend c10d --rdzv_endpoint=localhost:0 a.py", "nodes-not-joined"),
        ("command: torchrun --rdzv-backend=c10d a.py", "nodes-not-joined"),
        ("launcherArgs: [--node-rank, 0]\nprogram: a.py", "nodes-not-joined"),
        ("command: accelerate launch --num_machines 1 a.py", "nodes-not-joined"),
        ("command: accelerate launch --num_processes 4 a.py", "nodes-not-joined"),
        ("command: deepspeed --include localhost:0 a.py", "nodes-not-joined"),
        ("command: deepspeed --num_nodes 4 a.py", "nodes-not-joined"),
        ("command: tune run --nnodes 1 recipe\nsetup: [export A=1]\npackages: [torchtune]", "nodes-not-joined"),
        ("command: tune run --nnodes 1 recipe", "nodes-not-joined"),
        ("command: NODE_RANK=0 llamafactory-cli train a.yaml", "nodes-not-joined"),
        ("env: {MASTER_ADDR: 127.0.0.1}\nprogram: a.py", "peer-address-wrong"),
        ("env: {MASTER_ADDR: job-node-0-0.job}\nrun: 2\nprogram: a.py", "peer-address-wrong"),
        ("args: [--host, job-r2-node-0-0.job-r2]\nrun: 3\nprogram: a.py", "peer-address-wrong"),
        (
            "patch: {jobSet: {network: {publishNotReadyAddresses: false}}, "
            "container: {readinessProbe: {tcpSocket: {port: 80}}}}",
            "peer-address-unpublished",
        ),
        ("program: run.sh", "launcher-unstated"),
        ("launcher: accelerate\ncommand: [./a]", "field-ignored"),
        ("launcher: deepspeed\nruntime: deepspeed-distributed\nprogram: a.py", "field-conflict"),
        ("launcher: torchrun\nruntime: ray\nprogram: a.py", "field-conflict"),
        ("runtime: ray", "spec-field-missing"),
        ("fatalExitCodes: [3]\nlauncher: accelerate\nprogram: a.py", "exit-codes-hidden"),
    ],
)
def test_what_cannot_be_joined_is_refused_at_its_line(tmp_path, fields, rule):
    assert found(compile_job(tmp_path, TWO + fields)) == [("error", rule, "specs/job.yaml:6")]


@pytest.mark.parametrize(
    "fields",
    [
        "launcher: none\nprogram: a.py",
        "launcher: none\ncommand: [python, a.py]",
        "launcher: none\nprogram: run.sh",
        "command: torchrun --rdzv_backend c10d --node_rank 0 --rdzv_endpoint $(MASTER_ADDR):29500 a.py",
        "command: accelerate launch --num_processes 8 a.py",
        "command: [./a, job-node-0-0.job, other-node-0-0.other]",
        "patch: {jobSet: {network: {publishNotReadyAddresses: false}}}",
    ],
)
def test_what_joins_by_itself_is_accepted(tmp_path, fields):
    assert found(compile_job(tmp_path, TWO + fields)) == []


@pytest.mark.parametrize(
    "text",
    [
        "pip install deepspeed accelerate",
        "env A=1 pip install deepspeed",
        "echo torchrun a.py # torchrun",
        "python a.py --launcher deepspeed",
        "cp -r deepspeed /x",
        "accelerate config default",
    ],
)
def test_a_mention_of_a_launcher_is_not_a_start(text):
    assert find_script_calls(text, {}) == []


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("torchrun --nproc_per_node=8 a.py", None),
        ('N=${NNODES:-1}\ntorchrun --nnodes "$N" --master_addr ${MASTER_ADDR:-localhost} \\\n a.py', None),
        ("if [ $NNODES = 1 ]; then torchrun --standalone a.py; else torchrun a.py; fi", None),
        ('if [ -z "$MASTER_ADDR" ]; then MASTER_ADDR=localhost; fi\ntorchrun --master_addr $MASTER_ADDR a.py', None),
        ("python3 -u -m torch.distributed.run a.py", None),
        ("accelerate launch a.py", None),
        ("deepspeed $(cat options) a.py", None),
        ("MASTER_ADDR=localhost\nARGS=(\n --master_addr $MASTER_ADDR\n)\ntorchrun ${ARGS[@]} a.py", 6),
        ('export RUN="torchrun --nnodes 1"\n$RUN a.py', 3),
        ("srun -l torchrun --nnodes $SLURM_NNODES a.py", 2),
        ("accelerate launch --config_file c.yaml a.py", 2),
        ("set -e\ndeepspeed --num_gpus 8 a.py", 3),
        ("tune run --nproc_per_node 8 recipe", 2),
    ],
)
def test_a_script_that_starts_a_launcher_runs_once_on_each_node_and_must_join_them(tmp_path, text, line):
    files = {"specs/run.sh": "#!/bin/sh\nsh inner/launch.sh", "specs/inner/launch.sh": f"#!/bin/bash\n{text}\n"}
    compiled = compile_job(tmp_path, TWO + "script: run.sh\nfiles: inner", files)
    assert found(compiled) == ([("error", "nodes-not-joined", f"specs/inner/launch.sh:{line}")] if line else [])
    assert line or "torchrun" not in compiled.argv()


@pytest.mark.parametrize(
    ("text", "is_refused"),
    [
        ("srun -l torchrun a.py", True),
        ("exec srun python a.py", True),
        ("export MASTER_ADDR=$(scontrol show hostnames $SLURM_JOB_NODELIST | head -n1)", True),
        ("nodes=( $( scontrol show hostnames ) )", True),
        ("HEAD=$(scontrol show hostnames || echo $MASTER_ADDR)", False),
        ('if [ -n "$SLURM_JOB_ID" ]; then srun python a.py; fi', False),
        ("echo srun is not needed # srun a.py", False),
    ],
)
def test_a_script_cannot_run_slurms_programs(tmp_path, text, is_refused):
    compiled = compile_job(tmp_path, TWO + "script: a.sh", {"specs/a.sh": f"#!/bin/bash\n#SBATCH -N 2\n{text}\n"})
    assert found(compiled) == [("error", "slurm-command", "specs/a.sh:3")] * is_refused


def test_a_script_for_one_rank_still_starts_under_torchrun(tmp_path):
    compiled = compile_job(
        tmp_path, TWO + "script: rank.sh", {"specs/rank.sh": "#!/bin/sh\n# no torchrun\npython a.py"}
    )
    assert compiled.argv()[-3:] == ["torchrun", "--no-python", "./rank.sh"]


def test_pods_on_the_hosts_network_use_the_clusters_dns(tmp_path):
    cluster = "kind: Cluster\nprofile: trainer-2.3\npools: {cpu: {nodes: 2, cpu: 8, memory: 8Gi}}\nteams: {nlp: {}}\n"
    cluster += "defaults: {patch: {pod: {hostNetwork: true}}}"
    assert compile_job(tmp_path, "nodes: 2", cluster=cluster).pod()["dnsPolicy"] == "ClusterFirstWithHostNet"


@pytest.mark.parametrize(
    ("spec", "is_refused"),
    [
        ("podSelector: {}", True),
        ("podSelector: {}, policyTypes: [Egress]", True),
        ("podSelector: {}, ingress: [{ports: [{port: 29500}]}]", True),
        ("podSelector: {}, ingress: [{from: [{podSelector: {matchLabels: {app: web}}}]}]", True),
        ("podSelector: {}, ingress: [{from: [{namespaceSelector: {matchLabels: {a: b}}}]}]", True),
        ("podSelector: {matchLabels: {app: web}}", False),
        ("podSelector: {}, ingress: [{from: [{podSelector: {}}]}]", False),
        ("podSelector: {}, ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8}}]}]", False),
    ],
)
def test_a_network_policy_must_let_the_pods_meet(tmp_path, spec, is_refused):
    policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p, namespace: nlp}, spec: {%s}}"
    compiled = compile_job(tmp_path, TWO, {"overlays/prod/manifests/p.yaml": policy % spec})
    assert found(compiled) == [("error", "network-policy-parts-pods", "specs/job.yaml:4")] * is_refused


def test_every_training_pod_knows_the_sizes(tmp_path):
    env = compile_job(tmp_path, TWO + "env: {N: '${{ job.nodes * job.processes }}'}").env()
    assert [env.get(name) for name in ("NNODES", "NPROC_PER_NODE", "GPUS_PER_NODE", "N")] == ["2", "8", "8", "16"]
    assert "LOCAL_RANK" not in env
    env = compile_job(tmp_path, "command: [python, a.py]\nenv: {N: '${{ job.processes }}'}").env()
    assert (env["RANK"], env["LOCAL_RANK"], env["N"]) == ("$(NODE_RANK)", "0", "1")


@pytest.mark.parametrize(("fields", "is_first"), [("", False), ("success: first", True), ("runtime: ray", True)])
def test_a_run_can_end_with_its_first_pod(tmp_path, fields, is_first):
    job = compile_job(tmp_path, f"nodes: 2\nprogram: a.py\n{fields}").jobs()["node"]["template"]["spec"]
    assert job.get("successPolicy") == ({"rules": [{"succeededIndexes": "0"}]} if is_first else None)


@pytest.mark.parametrize(
    ("style", "args", "words"),
    [
        ("--key=value", "{lr: 1e-4, fast: true, slow: False, -n: 2}", "--lr=1e-4 --fast --slow=False -n 2"),
        (
            "key=value",
            "{--config-name: x, a: {b: {c: 1}, +d: true}, +e.f: 1e-6}",
            "--config-name x a.b.c=1 +a.d=true +e.f=1e-6",
        ),
        (
            "key=value",
            "{tags: [a, 'b,c', [1]], ~cb: true, none: 'null', gone: null}",
            "tags=[a,'b,c',[1]] ~cb none=null",
        ),
    ],
)
def test_arg_style(tmp_path, style, args, words):
    argv = compile_job(tmp_path, f"program: a.py\nargStyle: {style}\nargs: {args}").argv()
    assert argv[argv.index("a.py") + 1 :] == words.split()


def test_a_key_in_hydras_syntax_needs_its_style(tmp_path):
    [error] = compile_job(tmp_path, "program: a.py\nargs: {+trainer.precision: 16}").diagnostics
    assert (error.rule, error.line, "argStyle: key=value" in error.hint) == ("bad-value", 5, True)
