"""The checks run as Argo CD runs them: under Lua 5.1, with neither `string` nor `math`."""

import pytest
from lupa.lua51 import LuaRuntime

from traingen.lower.sync.applications import READY_WHEN_SYNCED
from traingen.lower.sync.health_checks import health_checks

CHECKS = {key.rpartition("_")[2]: script for key, script in health_checks().items()}


def health(kind, obj):
    lua = LuaRuntime(register_eval=False, register_builtins=False)
    lua.execute('debug.setmetatable("", nil); string, math, io, debug, coroutine, python = nil')
    lua.globals().obj = lua.table_from(obj, recursive=True)
    return dict(lua.execute(CHECKS[kind]))


def conditions(spec=None, **states):
    listed = [{"type": name, "status": str(state), "message": f"{name} says why"} for name, state in states.items()]
    return {"spec": spec or {}, "status": {"conditions": listed}}


def app(health, sync, phase=None, ready_when_synced=False):
    operation = {"operationState": {"phase": phase}} if phase else {}
    metadata = {"annotations": {READY_WHEN_SYNCED: "true"}} if ready_when_synced else {}
    return {"metadata": metadata, "status": {"health": {"status": health}, "sync": {"status": sync}, **operation}}


@pytest.mark.parametrize(
    ("kind", "obj", "status"),
    [
        ("TrainJob", conditions(Failed=True), "Degraded"),
        ("TrainJob", conditions(Suspended=True), "Suspended"),
        ("TrainJob", {"spec": {"suspend": True}}, "Suspended"),
        ("TrainJob", conditions(Suspended=False, Failed=False), "Progressing"),
        ("TrainJob", conditions(Suspended=True, Complete=True), "Healthy"),
        ("TrainJob", conditions({"suspend": True}, Suspended=True, Failed=True), "Degraded"),
        ("JobSet", conditions(Completed=True), "Healthy"),
        ("JobSet", conditions(Failed=True), "Degraded"),
        ("JobSet", conditions(Suspended=True), "Suspended"),
        ("ClusterQueue", conditions(Active=True), "Healthy"),
        ("ClusterQueue", conditions(Active=False), "Progressing"),
        ("ClusterQueue", conditions({"stopPolicy": "None"}, Active=False), "Progressing"),
        ("LocalQueue", conditions({"stopPolicy": "Hold"}, Active=False), "Healthy"),
        ("ClusterPolicy", {"status": {"state": "ready"}}, "Healthy"),
        ("ClusterPolicy", {"status": {"state": "notReady"}}, "Progressing"),
        ("ClusterPolicy", {"status": {"state": "ignored"}}, "Degraded"),
        ("Kueue", conditions(Available=False, Degraded=True), "Progressing"),
        ("JobSetOperator", conditions(Degraded=False, Available=True), "Healthy"),
        ("NodeFeatureDiscovery", conditions(Available=True), "Healthy"),
        ("DataScienceCluster", conditions(Ready=False, TrainerReady=True), "Healthy"),
        ("DataScienceCluster", conditions(TrainerReady=False), "Progressing"),
        ("DataScienceCluster", {"status": {"phase": "Ready"}}, "Healthy"),
        ("Application", app("Healthy", "Synced"), "Healthy"),
        ("Application", app("Healthy", "OutOfSync", "Running"), "Progressing"),
        ("Application", app("Healthy", "OutOfSync", "Succeeded"), "Healthy"),
        ("Application", app("Healthy", "OutOfSync", "Failed"), "Degraded"),
        ("Application", app("Progressing", "Synced"), "Progressing"),
        ("Application", app("Progressing", "Synced", ready_when_synced=True), "Healthy"),
        ("Application", app("Missing", "OutOfSync", ready_when_synced=True), "Progressing"),
    ],
)
def test_health(kind, obj, status):
    assert health(kind, obj)["status"] == status


@pytest.mark.parametrize("kind", CHECKS)
@pytest.mark.parametrize("obj", [{}, {"status": {}}, {"status": {"conditions": [{}, {"status": "True"}]}}])
def test_a_new_object_is_progressing(kind, obj):
    assert health(kind, obj)["status"] == "Progressing"


def test_a_failed_job_says_why():
    assert health("TrainJob", conditions(Failed=True))["message"] == "Failed says why"
