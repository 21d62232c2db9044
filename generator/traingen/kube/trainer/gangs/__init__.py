"""The PodGroup policies, which make a scheduler start all pods of a job or none. Each `apply` changes a builder."""
