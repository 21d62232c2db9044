"""Limits on input, set well above real use, so that no file can make a command hang or exhaust memory.

A size in values counts every key, scalar, list and map, and one more for each CHARACTERS_PER_VALUE of text.
"""

CHARACTERS_PER_VALUE = 50

FILE_BYTES = 16 * 1024 * 1024
NESTING = 100
NODES_PER_FILE = 1_000_000
ALIAS_NODES_PER_FILE = 500_000
ERRORS = 1_000

VALUES_PER_DOCUMENT = 50_000
EXTENDS_DEPTH = 50
PARTS_PER_RUN = 100
PODS_PER_RUN = 20_000
MATRIX_KEYS = 20
MATRIX_COMBINATIONS = 1_000
MATRIX_SELECTIONS = 1_000
RUNS_PER_CLUSTER = 20_000
VALUES_PER_CLUSTER = 4_000_000
RENDERED_BYTES_PER_CLUSTER = 256 * 1024 * 1024

EXPRESSION_CHARACTERS = 1_000
EXPRESSION_CHAIN = 20
EXPRESSION_RESULT_CHARACTERS = 1024 * 1024
EXPRESSION_VALUES = 200_000

SHIPPED_FILES = 1_000
SHIPPED_BYTES = 1024 * 1024
# With `ship: git`, the ConfigMap holds one line for each file, and the files themselves are only read.
FILES_BY_GIT = 10_000
BYTES_BY_GIT = 2 * 1024**3

# This limit is the cluster's. etcd accepts 1.5 MiB, of which defaults, status and managed fields need a part.
OBJECT_BYTES = 1024 * 1024
# Linux starts no program with a longer argument, or a longer `NAME=value`.
ARGUMENT_BYTES = 128 * 1024 - 1
