"""One job compiled in the small project of `make_project`, and ways to look into the result."""

import re
import textwrap

from tests.support.projects import CLUSTER, load_objects, make_project
from traingen.base.wrapper import unwrap
from traingen.catalog.profiles import profiles
from traingen.compiler.project import compile_project
from traingen.kube.trainer.expand import expand

HEADER = "kind: TrainingJob\nname: job\nteam: {team}\n"


class Compiled:
    def __init__(self, root, profile="trainer-2.3"):
        compilation = compile_project(root, base="none")
        self.diagnostics = list(compilation.report)
        self.tree = compilation.tree
        self.profile = profile

    def objects(self, folder):
        texts = [content.decode() for path, content in self.tree.items() if f"/{folder}/" in path]
        return [item for text in texts for item in load_objects(text)]

    def one(self, kind, run="job"):
        assert not [each for each in self.diagnostics if each.severity == "error"]
        [found] = [item for item in self.objects(run) if item["kind"] == kind]
        return found

    def jobset(self, run="job"):
        """What the cluster makes pods from."""
        if any(item["kind"] == "JobSet" for item in self.objects(run)):
            return self.one("JobSet", run)
        return expand(
            self.one("TrainJob", run), self.one("TrainingRuntime", run), profiles()[self.profile].trainer
        ).jobset

    def jobs(self, run="job"):
        return {job["name"]: job for job in self.jobset(run)["spec"]["replicatedJobs"]}

    def pod(self, role="node", run="job"):
        return self.jobs(run)[role]["template"]["spec"]["template"]["spec"]

    def container(self, role="node", run="job"):
        return self.pod(role, run)["containers"][0]

    def env(self, role="node", run="job"):
        return {item["name"]: item.get("value", item.get("valueFrom", "")) for item in self.container(role, run)["env"]}

    def argv(self, role="node", run="job"):
        """What the wrapper runs."""
        return unwrap(self.full_argv(role, run))

    def full_argv(self, role="node", run="job"):
        container = self.container(role, run)
        return container.get("command", []) + container.get("args", [])

    @property
    def runs(self):
        return sorted({path.split("/")[4] for path in self.tree if re.search(r"/jobs/[^/]+/[^_/]+/", path)})


def compile_job(root, fields="", files=None, team="nlp", profile="trainer-2.3", cluster=CLUSTER):
    """`fields` start on line 4 of specs/job.yaml."""
    spec = HEADER.format(team=team) + textwrap.dedent(fields).lstrip("\n")
    cluster = cluster.replace("trainer-2.3", profile)
    make_project(root, {"specs/job.yaml": spec, "overlays/prod/cluster.yaml": cluster, **(files or {})})
    return Compiled(root, profile)
