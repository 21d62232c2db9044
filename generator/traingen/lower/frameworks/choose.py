"""Maps each value of a Runtime's `framework` to its class."""

from traingen.lower.frameworks.jax import Jax
from traingen.lower.frameworks.mpi import Mpi
from traingen.lower.frameworks.ray import Ray
from traingen.lower.frameworks.tensorflow import TensorFlow
from traingen.lower.frameworks.torch import Torch
from traingen.lower.frameworks.xgboost import XGBoost
from traingen.lower.pods.framework import Framework

FRAMEWORKS: dict[str, type[Framework]] = {
    "torch": Torch,
    "mpi": Mpi,
    "tensorflow": TensorFlow,
    "tensorflow-ps": TensorFlow,
    "jax": Jax,
    "xgboost": XGBoost,
    "ray": Ray,
    "plain": Framework,
}
