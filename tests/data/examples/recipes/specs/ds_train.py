"""A training script for DeepSpeed."""
