"""Lists the ClusterTrainingRuntimes that a platform installs by itself."""

from traingen.catalog.profiles import Stack
from traingen.catalog.versions import load_data

#: The runtimes that Trainer's own installation can make, in any release.
STOCK_RUNTIMES = frozenset(
    (
        *(f"{name}-distributed" for name in ("deepspeed", "jax", "mlx", "mpi", "torch", "xgboost")),
        *("torch-distributed-with-cache", "torchtune-llama3.2-1b", "torchtune-llama3.2-3b", "torchtune-qwen2.5-1.5b"),
    )
)


def platform_images(stack: Stack) -> dict[str, str]:
    """Return the image of each runtime by name. These are community builds; a subscription has its own copies."""
    images: dict[str, list[str]] = load_data("platform_runtimes").get(stack.profile, {}) if stack.trainer else {}
    return {name: image for image, names in images.items() for name in names}


def platform_runtimes(stack: Stack) -> frozenset[str]:
    """Return the runtimes' names. The platform's operator owns them, so nothing else may be rendered under them."""
    return frozenset(platform_images(stack))
