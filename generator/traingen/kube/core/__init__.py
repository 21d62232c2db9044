"""Kubernetes' own validation and admission, for its built-in kinds.

`metadata.check_metadata` and `objects.check_object` take an object that fits its schema and a `ClusterModel`, and yield
findings. Upstream paths are in kubernetes/kubernetes. Modules that cite none follow its
`pkg/apis/core/validation/validation.go`.
"""
