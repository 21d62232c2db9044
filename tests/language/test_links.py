from traingen.base.diagnostics import Report
from traingen.language.links import link_runs
from traingen.language.project import load_project
from traingen.language.run_spec import KeptVolume, Links, expand_jobs

CLUSTER = "kind: Cluster\nprofile: trainer-2.3\nstorageClass: nfs\nteams: {nlp: {}, lab: {}}\n"
BASE = "name: base, team: nlp, mounts: {/out: {keep: 1Gi, accessMode: ReadWriteOnce}}"


def links_of(root, *jobs):
    (root / "overlays/prod").mkdir(parents=True)
    (root / "specs").mkdir()
    (root / "traingen.yaml").write_text("kind: Project\nformat: 1\nrepo: https://git.example.com/ml.git\n")
    (root / "overlays/prod/cluster.yaml").write_text(CLUSTER)
    (root / "specs/jobs.yaml").write_text("---\n".join(f"{{kind: TrainingJob, {job}}}\n" for job in jobs))
    report = Report()
    project = load_project(root, report)
    specs = link_runs(expand_jobs(project, project.clusters["prod"], report))
    assert not list(report)
    return {spec.name: spec.links for spec in specs}


def test_a_run_is_linked_only_to_the_runs_that_it_or_its_steps_mount(tmp_path):
    reader = "name: reader, team: nlp, before: [{name: copy, mounts: {/out: {job: base}}}]"
    links = links_of(tmp_path, reader, BASE, "name: other, team: nlp")
    volume = KeptVolume("base-out", None, "ReadWriteOnce")
    assert links == {"reader": Links({"base": {"out": volume}}), "base": Links({}), "other": Links({})}


def test_a_run_of_another_team_is_not_linked(tmp_path):
    links = links_of(tmp_path, BASE, "name: reader, team: lab, mounts: {/out: {job: base}}")
    assert links["reader"] == Links({}, candidates=("reader",))
