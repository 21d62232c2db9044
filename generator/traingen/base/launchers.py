"""Describes the launchers that traingen knows, and how each one is told of its peers.

Options are named without their leading dashes, and with `_` for `-`. Each row cites the source that it follows.
"""

from typing import NamedTuple


class Launcher(NamedTuple):
    """A program that starts the training processes of one node."""

    name: str
    commands: tuple[str, ...]  # the ways to start it; the first is the usual one
    #: The options for the number of nodes, this node's rank, and the first node's address and port.
    nodes: str = ""
    rank: str = ""
    address: str = ""
    port: str = ""
    no_python: str = ""  # the option that keeps it from handing its program to Python
    module: str = "-m"  # the option before a Python module
    takes_name: bool = False  # it takes the name of a recipe or a configuration, and not a program
    hides_exit_codes: bool = True


# torch/distributed/run.py. Each option also comes from a variable such as `PET_NNODES`, which Trainer sets.
TORCHRUN = Launcher(
    "torchrun",
    ("torchrun", "python -m torch.distributed.run", "python -m torch.distributed.launch"),
    nodes="nnodes",
    rank="node_rank",
    address="master_addr",
    port="master_port",
    no_python="--no-python",
)
# accelerate/commands/launch.py. Options win over its configuration file.
ACCELERATE = Launcher(
    "accelerate",
    ("accelerate launch", "accelerate-launch", "python -m accelerate.commands.launch"),
    nodes="num_machines",
    rank="machine_rank",
    address="main_process_ip",
    port="main_process_port",
    no_python="--no_python",
)
# deepspeed/launcher/runner.py. It counts the nodes in a host file, and with `--no_ssh` starts only its own.
DEEPSPEED = Launcher(
    "deepspeed",
    ("deepspeed", "python -m deepspeed.launcher.runner"),
    nodes="num_nodes",
    rank="node_rank",
    address="master_addr",
    port="master_port",
    no_python="--no_python",
    module="--module",
    hides_exit_codes=False,
)
# torchtune/_cli/run.py. It has torchrun's options, but runs standalone unless it is given `--rdzv_endpoint`.
TORCHTUNE = Launcher(
    "torchtune", ("tune run",), nodes="nnodes", rank="node_rank", address="rdzv_endpoint", takes_name=True
)
# llamafactory/launcher.py. It reads only variables, and starts torchrun for several GPUs or with `FORCE_TORCHRUN`.
LLAMA_FACTORY = Launcher("LLaMA-Factory", ("llamafactory-cli train", "lmf train"), takes_name=True)
# composer/cli/launcher.py. Each option also comes from a variable. Without `WORLD_SIZE` it stays on one node.
COMPOSER = Launcher(
    "composer",
    ("composer", "python -m composer"),
    rank="node_rank",
    address="master_addr",
    port="master_port",
    no_python="--command_mode",
)

LAUNCHERS = (TORCHRUN, ACCELERATE, DEEPSPEED, TORCHTUNE, LLAMA_FACTORY, COMPOSER)

#: The options with which accelerate starts its processes as a group. Without one it may start a single process.
ACCELERATE_GROUP_MODES = frozenset(("multi_gpu", "use_deepspeed", "use_fsdp", "use_megatron_lm", "tpu"))
#: The options of these launchers that take no value.
SWITCHES = ACCELERATE_GROUP_MODES | {
    *("m", "module", "no_python", "run_path", "standalone", "use_env"),
    *("cpu", "debug", "q", "quiet", "same_network", "use_parallelism_config", "enable_cpu_affinity"),
    *("no_ssh", "no_ssh_check", "no_local_rank", "force_multi", "save_pid", "bind_cores_to_rank"),
    *("module_mode", "command_mode", "verbose"),
}
