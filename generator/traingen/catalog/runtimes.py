"""The ClusterTrainingRuntimes that a platform installs by itself."""

from traingen.catalog.profiles import Stack
from traingen.catalog.versions import load_data

#: Those that Trainer's own installation can make, in any release.
STOCK_RUNTIMES = frozenset(
    (
        *(f"{name}-distributed" for name in ("deepspeed", "jax", "mlx", "mpi", "torch", "xgboost")),
        *("torch-distributed-with-cache", "torchtune-llama3.2-1b", "torchtune-llama3.2-3b", "torchtune-qwen2.5-1.5b"),
    )
)


def platform_images(stack: Stack) -> dict[str, str]:
    """The image of each runtime, by name. They are the community's builds; a subscription has its own copies."""
    images: dict[str, list[str]] = load_data("platform_runtimes").get(stack.profile, {}) if stack.trainer else {}
    return {name: image for image, names in images.items() for name in names}


def platform_runtimes(stack: Stack) -> frozenset[str]:
    """Their names. The platform's operator owns these objects, so nothing else may be rendered under them."""
    return frozenset(platform_images(stack))
