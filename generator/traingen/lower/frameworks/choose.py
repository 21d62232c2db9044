"""The framework behind each value of a Runtime's `framework`."""

from traingen.lower.frameworks.jax import Jax
from traingen.lower.frameworks.mpi import Mpi
from traingen.lower.frameworks.plain import Plain
from traingen.lower.frameworks.tensorflow import TensorFlow
from traingen.lower.frameworks.torch import Torch
from traingen.lower.frameworks.xgboost import XGBoost

FRAMEWORKS: dict[str, type[Plain]] = {
    "torch": Torch,
    "mpi": Mpi,
    "tensorflow": TensorFlow,
    "tensorflow-ps": TensorFlow,
    "jax": Jax,
    "xgboost": XGBoost,
    "plain": Plain,
}
