"""Checks a job whose command is `tune run` (Trainer's `pkg/runtime/framework/plugins/torch/torchtune.go`)."""

from collections.abc import Iterator

from traingen.base.data import FieldPath
from traingen.base.diagnostics import ERROR, Rule
from traingen.base.words import listing
from traingen.catalog.features import Feature
from traingen.kube.resource import Finding
from traingen.kube.trainer.builder import NUM_NODES, RUNTIME_NAME, JobSetBuilder
from traingen.kube.trainer.policies.torch import is_torchtune
from traingen.kube.trainer.policy_rules import torch_is_validated
from traingen.kube.trainer.resources import counted_gpus, counted_resources

UNSUPPORTED = Rule(
    "torchtune-unsupported",
    ERROR,
    "Trainer has no torchtune recipe for a TrainJob",
    "For the command `tune run`, Trainer takes the model from the runtime's name, as in `torchtune-llama3.2-1b`, and "
    "knows four. Only Llama 3.3 70B trains on several nodes. QLoRA is not for Qwen, and for Llama 3.2 on one device "
    "only. For anything else, write the whole `tune run` command yourself.",
)

_LARGE, _QWEN = "llama3.3-70b", "qwen2.5-1.5b"
_MODELS = ("llama3.2-1b", "llama3.2-3b", _LARGE, _QWEN)
_RUNTIMES_OWN = ("output_dir", "tokenizer.path", "tokenizer.merges_file", "checkpointer.checkpoint_dir")
_ARGS: FieldPath = ("spec", "trainer", "args")


def check_torchtune(builder: JobSetBuilder, runtime_name: str) -> Iterator[Finding]:
    if is_torchtune(builder) and torch_is_validated(builder):
        for path, problem, hint in _problems(builder, runtime_name.partition("-")[2]):
            yield Finding(UNSUPPORTED, path, f"{problem}, so Trainer refuses the TrainJob", hint)


def _problems(builder: JobSetBuilder, model: str) -> Iterator[tuple[FieldPath, str, str]]:
    nodes, args = builder.trainer.get("numNodes"), builder.trainer.get("args") or []
    qlora = _is_on(builder, args, "model.quantize_base") and not _is_on(builder, args, "model.use_dora")
    if model not in _MODELS:
        yield (
            RUNTIME_NAME,
            "the runtime's name holds no known model",
            f"use the runtime {listing((f'`torchtune-{known}`' for known in _MODELS), 'or')}",
        )
    elif nodes is None and not builder.supports(Feature.TORCHTUNE_NODES_OPTIONAL):
        yield NUM_NODES, "a torchtune job with `numProcPerNode` needs `numNodes`", "set it"
    elif nodes and nodes > 1:
        if model != _LARGE:
            yield NUM_NODES, f"`{model}` is tuned on one node only", "use 1"
        elif builder.supports(Feature.TORCHTUNE_ARGS_VALIDATED) and (
            qlora or any("model.lora_attn_modules" in arg for arg in args)
        ):
            yield NUM_NODES, "LoRA runs on one node only", "use 1, or tune the whole model"
    elif qlora and model == _QWEN:
        yield _ARGS, f"there is no QLoRA recipe for `{model}`", "remove `model.quantize_base`"
    elif qlora and model != _LARGE and not _on_one_device(builder):
        yield _ARGS, f"QLoRA for `{model}` runs on one device only", "ask for one GPU"
    for index, arg in enumerate(args if builder.supports(Feature.TORCHTUNE_ARGS_VALIDATED) else ()):
        if (key := arg.partition("=")[0]) in _RUNTIMES_OWN:
            yield (*_ARGS, index), f"only the runtime may set `{key}`", "remove the argument"


def _is_on(builder: JobSetBuilder, args: list[str], setting: str) -> bool:
    """Return whether an argument turns the setting on. Before 2.3, any mention of it does."""
    if not builder.supports(Feature.TORCHTUNE_ARGS_VALIDATED):
        return any(setting in arg for arg in args)
    pairs = (arg.partition("=") for arg in args)
    return any(setting in key and value.strip().lower() == "true" for key, _, value in pairs)


def _on_one_device(builder: JobSetBuilder) -> bool:
    return builder.trainer.get("numProcPerNode") == 1 or counted_gpus(counted_resources(builder)) == 1
