"""Builds a run's own runtime from a native (Cluster)TrainingRuntime, by merging the job's pods onto a copy."""

from traingen.base.data import Data, dig
from traingen.base.merge import strategic_merge
from traingen.language.run import Run
from traingen.lower.pods.policies import DISRUPTED_RULE


def onto_native(native: Data, own: Data, run: Run) -> Data:
    """Merge the runtime spec `own` onto `native`. The native policies stay, unless the job sets its own."""
    theirs = {job["name"]: job for job in dig(native, "template", "spec", "replicatedJobs", default=())}
    jobset = dict(own["template"]["spec"])
    ours = [_merge_job(theirs.pop(job["name"], {}), job) for job in jobset.pop("replicatedJobs")]
    sets_policy = {"restarts", "fatalExitCodes"} & run.spec.fields.entries.keys()
    if dig(native, "template", "spec", "failurePolicy") and not sets_policy:
        del jobset["failurePolicy"]
    if dig(native, "template", "spec", "successPolicy") and len(run.roles) == 1:
        del jobset["successPolicy"]
    claims = dig(native, "template", "spec", "volumeClaimPolicies", default=[]) + jobset.get("volumeClaimPolicies", [])

    merged = strategic_merge(native, {**own, "template": {"spec": jobset}}, append=True)
    # JobSet takes the first rule that matches, and no rule of the runtime may count a disruption.
    policy = merged["template"]["spec"]["failurePolicy"]
    others = [rule for rule in policy.get("rules") or () if rule.get("name") != DISRUPTED_RULE["name"]]
    merged["template"]["spec"]["failurePolicy"] = {**policy, "rules": [dict(DISRUPTED_RULE), *others]}
    # A replicated job may depend only on earlier ones.
    later = {job["name"] for job in ours}
    for job in theirs.values():
        if later.intersection(need["name"] for need in job.get("dependsOn", ())):
            later.add(job["name"])
    first = [job for name, job in theirs.items() if name not in later]
    last = [job for name, job in theirs.items() if name in later]
    merged["template"]["spec"]["replicatedJobs"] = [*first, *ours, *last]
    if claims:
        merged["template"]["spec"]["volumeClaimPolicies"] = claims
    if "mpi" in merged["mlPolicy"]:
        merged["mlPolicy"]["mpi"]["runLauncherAsNode"] = False  # `nodes` counts the workers
    return merged


def _merge_job(theirs: Data, ours: Data) -> Data:
    merged = strategic_merge(theirs, ours, append=True)
    needs = {need["name"]: need for job in (theirs, ours) for need in job.get("dependsOn", ())}
    if needs:
        merged["dependsOn"] = list(needs.values())
    own = dig(ours, "template", "spec", "template", "spec", "containers", 0, default={})
    for container in dig(merged, "template", "spec", "template", "spec", "containers", default=()):
        if container.get("name") == own.get("name") and "command" in own and "args" not in own:
            container.pop("args", None)  # they were for the runtime's own command
    return merged
