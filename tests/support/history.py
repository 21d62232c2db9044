"""A team's life in one repository, at random: edits on branches, merges and reverts, with CI as the only guard.

`Cluster` sees each new tip of `main`, as Argo CD would. It knows nothing of records.
"""

import random
from collections import Counter

from tests.support.projects import CLUSTER, PROJECT, load_objects
from tests.support.repositories import Repository, job

NAMES = ("ant", "bee", "cat", "dog", "eel")


class Cluster:
    def __init__(self):
        self.objects, self.running, self.ended = {}, set(), set()

    def sync(self, files, announced):
        """`announced` are the runs whose end traingen has told of."""
        running = set()
        # A claim that leaves git may be deleted by hand, and so come back as another.
        self.objects = {path: item for path, item in self.objects.items() if "/_claims/" not in path or path in files}
        for path, content in files.items():
            if path.endswith(".yaml"):
                (item,) = load_objects(content.decode())
                item["metadata"].get("labels", {}).pop("kueue.x-k8s.io/priority-class", None)
                item.get("spec", {}).pop("suspend", None)
                if "/_claims/" in path:
                    del item["spec"]["resources"]["requests"]["storage"]
                else:
                    running.add(path.rpartition("/")[0])
                assert self.objects.setdefault(path, item) == item, f"{path} changed"
        assert not running & self.ended, "an ended run came back"
        assert self.running - running == announced
        self.ended |= self.running - running
        self.running = running


class History:
    def __init__(self, folder, seed):
        self.random = random.Random(seed)
        self.repo = Repository.create(folder, {"specs/train.py": "print(0)\n"})
        self.cluster, self.branches, self.seen = Cluster(), [], Counter()
        self.add()
        self.add()
        self.repo.release()
        self.cluster.sync(self.repo.rendered("prod/jobs"), set())

    def live(self, steps):
        for number in range(steps):
            if not self.branches or (len(self.branches) < 3 and self.random.random() < 0.4):
                self.branches.append(f"work{number}")
                self.repo.git("branch", self.branches[-1], "main")
            branch = self.random.choice(self.branches)
            self.repo.git("switch", "-q", branch)
            self.random.choice([self.add] * 4 + [self.own, self.free, self.shared] * 2 + [self.end, self.revert] * 2)()
            self.commit()
            if self.random.random() < 0.6:
                self.branches.remove(branch)
                self.merge(branch)
        return self.seen

    def spec(self):
        return self.random.choice(sorted(self.repo.root.glob("specs/*.yaml")) or [None])

    def set(self, field, value):
        if spec := self.spec():
            lines = [line for line in spec.read_text().splitlines() if not line.startswith(f"{field}:")]
            spec.write_text("\n".join([*lines, f"{field}: {value}", ""]))

    def add(self):
        name = self.random.choice(NAMES)
        extra = self.random.choice([{}, {"matrix": "{repeat: [1, 2]}"}, {"program": None, "script": "train.py"}])
        spec = job(name, "nlp" if name < "d" else "lab", mounts="{/out: {keep: 1Gi}}", **extra)
        self.repo.write({f"specs/{name}.yaml": spec})

    def own(self):
        number = self.random.randint(1, 3)
        if self.random.random() < 0.2:
            self.repo.write({"specs/train.py": f"print({number})\n"})
        else:
            self.set(
                *self.random.choice([("nodes", number), ("run", number), ("matrix", f"{{repeat: [{number}, 9]}}")])
            )

    def free(self):
        states = [("state", state) for state in ("suspended", "suspended", "active")]
        self.set(*self.random.choice([*states, ("priority", "high"), ("mounts", "{/out: {keep: 2Gi}}")]))

    def shared(self):
        pick = self.random.choice
        defaults = pick([f"env: {{N: {self.random.randint(1, 9)}}}", "restarts: 2", "priority: low", "nodes: 2"])
        cluster = CLUSTER.replace(*pick([("shared", "other"), ("2.3", "2.2"), ("gpus: 32", "gpus: 16")]))
        project = {"traingen.yaml": f"{PROJECT}defaults: {{{defaults}}}\n"}
        self.repo.write(pick([project, project, {"overlays/prod/cluster.yaml": cluster}]))

    def end(self):
        if spec := self.spec():
            unlink, archive = spec.unlink, lambda: self.repo.run("archive", spec.stem)
            for step in self.random.choice([[unlink], [archive], [unlink, archive]]):
                step()

    def revert(self):
        merges = self.repo.git("rev-list", "--first-parent", "--merges", "-4", "HEAD").stdout.split()
        if merges:
            self.repo.git("revert", "--no-commit", "-m1", "-Xtheirs", self.random.choice(merges), check=False)
            self.repo.git("revert", "--quit")
            self.seen["revert"] += 1

    def commit(self):
        """Follows traingen's advice, or gives up; now and then, it commits without the hook."""
        if self.random.random() > 0.15 and not self.render():
            self.repo.run("bump", "*")
            if not self.render():
                self.repo.git("reset", "-q", "--hard")
                self.repo.git("clean", "-qfd")
        self.repo.commit()

    def render(self, *options):
        errors = [d["rule"] for d in self.repo.json("render", *options)["diagnostics"] if d["severity"] == "error"]
        self.seen.update(errors)
        return not errors

    def merge(self, branch):
        """What CI refuses is rendered again, conflict markers and all, and then judged once more."""
        self.repo.git("switch", "-q", "main")
        tip = self.repo.git("rev-parse", "HEAD").stdout.strip()
        self.repo.git("merge", "-q", "--no-ff", "--no-commit", branch, check=False)
        if not (self.repo.is_fresh("--base", tip) or self.render()):
            self.repo.git("reset", "-q", "--hard")
            return
        self.repo.commit()
        verdict = self.repo.json("render", "--check", "--base", tip)
        assert [d for d in verdict["diagnostics"] if d["severity"] == "error"] == []
        stops = {f"{run['team']}/{run['id']}" for run in verdict["runs"] if run["action"] in ("stop", "replace")}
        self.cluster.sync(self.repo.rendered("prod/jobs"), stops)
        self.seen.update(run["action"] for run in verdict["runs"])
        assert self.repo.is_fresh(), "the released tree is not its own result"
