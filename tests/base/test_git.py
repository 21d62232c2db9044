import subprocess

from traingen.base.git import Git


def test_ignored_names_the_rule_and_spares_tracked_and_negated_paths(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (tmp_path / ".gitignore").write_text("# logs\n*.log\n!kept.log\nruns/\n")
    (project / "tracked.log").write_text("")
    subprocess.run("git init -q && git add -f project/tracked.log", shell=True, cwd=tmp_path, check=True)
    paths = ["a.py", "tracked.log", "kept.log", "*.log", ":odd.log", "new/runs/a.yaml"]
    assert Git.around(project).ignored(paths) == {
        "*.log": (".gitignore", 2, "*.log"),
        ":odd.log": (".gitignore", 2, "*.log"),
        "new/runs/a.yaml": (".gitignore", 4, "runs/"),
    }
    assert Git.around(project).ignored(["a.py"]) == {}
