"""Checks a pod template's annotations for topology-aware placement (Kueue's `jobframework/tas_validation.go`)."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from traingen.base.diagnostics import ERROR, Rule
from traingen.base.names import qualified_name_problem
from traingen.base.words import count, listing
from traingen.catalog.features import Feature
from traingen.catalog.versions import Version, format_version
from traingen.kube.kinds.pod_set import PodSet
from traingen.kube.kueue.values import parse_boolean, parse_integer
from traingen.kube.names import (
    POD_SET_GROUP,
    PREFERRED,
    REQUIRED,
    SLICE_LAYERS,
    SLICE_LEVEL,
    SLICE_SIZE,
    UNCONSTRAINED,
)
from traingen.kube.resource import Finding

ANNOTATION_INVALID = Rule(
    "topology-annotation-invalid",
    ERROR,
    "A pod template's topology annotations are malformed or contradict one another",
    "Kueue refuses the job, queued or not. Give a template only one of the required, preferred and unconstrained "
    "annotations. Write a level as a node label's key. Give a slice both a level and a size of at most the number of "
    "pods. Form a group from two pod sets with the same level, one of them a single pod.",
)

_MODES = (REQUIRED, PREFERRED, UNCONSTRAINED)
_MOST_LAYERS = 3
_Problems = Iterator[tuple[str, str, str]]


def asks_for_topology(annotations: Mapping[str, str], kueue: Version) -> bool:
    return bool(annotations) and (any(key in annotations for key in _MODES) or bool(slice_levels(annotations, kueue)))


def slice_levels(annotations: Mapping[str, str], kueue: Version) -> list[str]:
    """Return the levels at which the pods are sliced, widest first."""
    if SLICE_LAYERS in annotations and Feature.SLICE_LAYERS.is_in(kueue):
        return [level for level, _ in _parse_layers(annotations[SLICE_LAYERS]) or ()]
    return [annotations[SLICE_LEVEL]] if SLICE_LEVEL in annotations else []


def check_annotations(pod_sets: Sequence[PodSet], kind: str, kueue: Version) -> Iterator[Finding]:
    for pods in pod_sets:
        if not pods.annotations:
            continue
        problems = [
            *_mode_problems(pods.annotations),
            *_slice_problems(pods),
            *_layer_problems(pods, kueue),
            *_group_problems(pods.annotations),
        ]
        if not problems and kind == "JobSet":
            problems += _partner_problems(pods, pod_sets)
        for key, problem, hint in problems:
            message = f"`{key}` {problem}, so Kueue refuses the job"
            yield Finding(ANNOTATION_INVALID, (*pods.metadata_path, "annotations", key), message, hint)


def _mode_problems(annotations: Mapping[str, str]) -> _Problems:
    modes = [key for key in _MODES if key in annotations]
    if len(modes) > 1:
        yield modes[1], f"is set together with `{modes[0]}`", "keep one of them"
    for key in (REQUIRED, PREFERRED, SLICE_LEVEL):
        if key in annotations and (problem := qualified_name_problem(annotations[key])):
            yield key, f"is not a label key: it {problem}", "name the `nodeLabel` of one of the Topology's levels"
    if UNCONSTRAINED in annotations and parse_boolean(annotations[UNCONSTRAINED]) is None:
        yield UNCONSTRAINED, "is not a boolean", 'write `"true"`'


def _slice_problems(pods: PodSet) -> _Problems:
    annotations = pods.annotations
    for key, other in ((SLICE_LEVEL, SLICE_SIZE), (SLICE_SIZE, SLICE_LEVEL)):
        if key in annotations and other not in annotations:
            yield key, f"is set without `{other}`", "set both or neither"
    if SLICE_SIZE in annotations and not 1 <= (parse_integer(annotations[SLICE_SIZE]) or 0) <= pods.size:
        problem = f"is `{annotations[SLICE_SIZE]}` for {count(pods.size, 'pod')}"
        yield SLICE_SIZE, problem, f"use an integer from 1 to {pods.size}"


def _parse_layers(text: str) -> list[tuple[str, int]] | None:
    try:
        # Go reads the keys of a JSON object in any case.
        entries = [{key.lower(): value for key, value in each.items()} for each in json.loads(text)]
        layers = [(each["topology"], each["size"]) for each in entries]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None
    return layers if all(type(level) is str and type(size) is int for level, size in layers) else None


def _layer_problems(pods: PodSet, kueue: Version) -> _Problems:
    if SLICE_LAYERS not in pods.annotations or not Feature.SLICE_LAYERS_KNOWN.is_in(kueue):
        return
    layers = _parse_layers(pods.annotations[SLICE_LAYERS])
    if not Feature.SLICE_LAYERS.is_in(kueue):
        yield SLICE_LAYERS, f"is turned off in Kueue {format_version(kueue)}", f"use `{SLICE_LEVEL}` and a size"
    elif other := next((key for key in (SLICE_LEVEL, SLICE_SIZE, POD_SET_GROUP) if key in pods.annotations), None):
        yield SLICE_LAYERS, f"is set together with `{other}`", "keep one of them"
    elif not layers or len(layers) > _MOST_LAYERS:
        hint = 'write it as `[{"topology": "example.com/rack", "size": 4}]`'
        yield SLICE_LAYERS, f"is not a JSON list of 1 to {_MOST_LAYERS} levels with their sizes", hint
    elif len(dict(layers)) < len(layers) or any(qualified_name_problem(level) for level, _ in layers):
        yield (
            SLICE_LAYERS,
            "has a level that is repeated or is not a label key",
            "name each of the Topology's levels once",
        )
    else:
        sizes = [size for _, size in layers]
        if min(sizes) < 1 or sizes[0] > pods.size or any(outer % inner for outer, inner in pairwise(sizes)):
            hint = f"start with a size from 1 to {pods.size}, and let each divide the one before it"
            yield SLICE_LAYERS, f"has the sizes {listing(map(str, sizes))} for {count(pods.size, 'pod')}", hint


def _group_problems(annotations: Mapping[str, str]) -> _Problems:
    if POD_SET_GROUP not in annotations:
        return
    name = annotations[POD_SET_GROUP]
    if name.isascii() and name.isdigit() and float(name) < 2**64:
        yield POD_SET_GROUP, "is a number", "give the group a name with a letter in it"
    if SLICE_LEVEL in annotations or SLICE_SIZE in annotations:
        yield POD_SET_GROUP, "is set together with slices", "keep either the group or the slices"
    if REQUIRED not in annotations and PREFERRED not in annotations:
        yield POD_SET_GROUP, "is set without a level", f"add `{REQUIRED}` or `{PREFERRED}`"


def _partner_problems(pods: PodSet, pod_sets: Sequence[PodSet]) -> _Problems:
    name = pods.annotations.get(POD_SET_GROUP)
    members = [each for each in pod_sets if each.annotations.get(POD_SET_GROUP) == name]
    if name is None or pods is not members[-1]:
        return
    if len(members) != 2:
        yield POD_SET_GROUP, f"puts {count(len(members), 'replicated job')} in `{name}`", "a group has exactly two"
    elif all(each.size != 1 for each in members):
        yield POD_SET_GROUP, f"makes a group `{name}` without a leader", "one of the two must have a single pod"
    elif any(members[0].annotations.get(key) != pods.annotations.get(key) for key in (REQUIRED, PREFERRED)):
        problem = f"joins `{members[0].name}` and `{pods.name}`, whose topology annotations differ"
        yield POD_SET_GROUP, problem, "require or prefer the same level in both"
