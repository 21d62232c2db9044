"""No credential reaches `rendered/`, a spec that `import` writes, or the output of a command."""

import pytest

from tests.importer.helpers import Import, template, v1_job
from tests.support.credentials import PASSWORD, PRIVATE_KEY, RANDOM, TOKEN, URL
from tests.support.projects import CLUSTER, PROJECT, diagnostics, make_project, traingen
from tests.support.repositories import Repository, job
from traingen.commands.init.install_source import without_credentials
from traingen.local.secrets import looks_secret

RULE = "credential-in-git"
RUNTIME = "kind: Runtime\nname: own\nextends: torch-distributed\n"
CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: nlp}\ndata:\n  a.sh: |\n    set -e\n"
SHARED = {
    "traingen.yaml": PROJECT.replace("https://git.example.com/ml/training.git", URL),
    "overlays/prod/cluster.yaml": CLUSTER + f"defaults: {{env: {{INDEX: '{URL}'}}}}\n",
    "overlays/prod/more.yaml": f"kind: Overlay\njobs:\n  '*': {{args: {{hf-token: {PASSWORD}}}}}\n",
    "overlays/prod/manifests/a.yaml": CONFIG_MAP + f"    curl {URL}\n",
    "runtimes/own.yaml": RUNTIME + f"env: {{INDEX: '{URL}'}}\n",
}


def refusal(root):
    """The one error, which is at the line that holds the credential."""
    (error,) = [each for each in diagnostics("-C", root, "render") if each["severity"] == "error"]
    line = (root / error["file"]).read_text().split("\n")[error["line"] - 1]
    assert error["rule"] == RULE
    assert PASSWORD in line or RANDOM in line
    assert not (root / "rendered").exists()
    return error


@pytest.mark.parametrize(
    ("fields", "path", "hint"),
    [
        ({"args": f"{{password: {PASSWORD}}}"}, "args.password", "$(NAME)"),
        ({"args": f"[--hf-token, {PASSWORD}]"}, "args[1]", "$(NAME)"),
        ({"program": None, "command": f"|\n  set -e\n  train --api-key={PASSWORD}"}, "command", "$(NAME)"),
        ({"launcherArgs": f"[--rdzv-endpoint, '{URL}']"}, "launcherArgs[1]", "$(NAME)"),
        ({"packages": f"['--index-url {URL}', numpy]"}, "packages[0]", "$(NAME)"),
        ({"git": f"{{repo: 'https://{TOKEN}@git.example.com/a.git'}}"}, "git.repo", "git.secret"),
        ({"env": f"{{WANDB_API_KEY: {RANDOM}}}"}, "env.WANDB_API_KEY", "{WANDB_API_KEY: secret-name/key}"),
        ({"dataset": f"s3://me:{PASSWORD}@bucket/a"}, "dataset", "secret: secret-name"),
        ({"annotations": f"{{example.com/board: '{URL}'}}"}, 'annotations["example.com/board"]', "remove it"),
        (
            {"patch": f"{{container: {{env: [{{name: A, value: {TOKEN}}}]}}}}"},
            "patch.container.env[0].value",
            "$(NAME)",
        ),
        ({"vars": f"{{unused: {TOKEN}}}"}, "vars.unused", "$(NAME)"),
        ({"before": f"[{{name: get, command: [curl, '{URL}']}}]"}, "before[0].command[1]", "$(NAME)"),
    ],
)
def test_a_job_with_a_credential_is_refused(tmp_path, fields, path, hint):
    error = refusal(make_project(tmp_path, {"specs/a.yaml": job("a", **fields)}))
    assert error["path"] == path
    assert hint in error["hint"]


def test_a_credential_that_an_expression_puts_together_is_refused(tmp_path):
    spec = job("a", vars=f"{{word: {PASSWORD}}}", env="{INDEX: 'https://ci:${{ vars.word }}@host.example.com'}")
    (error,) = diagnostics("-C", make_project(tmp_path, {"specs/a.yaml": spec}), "render")
    assert (error["rule"], error["path"]) == (RULE, "env.INDEX")


@pytest.mark.parametrize("file", SHARED)
def test_a_shared_file_with_a_credential_is_refused(tmp_path, file):
    assert refusal(make_project(tmp_path, {"specs/a.yaml": job("a"), file: SHARED[file]}))["file"] == file


@pytest.mark.parametrize(
    ("file", "text", "hint"),
    [
        ("requirements.txt", f"numpy\n--extra-index-url {URL}\n", "${NAME}"),
        ("deploy", PRIVATE_KEY, "mounts"),
        ("train.py", f"import hub\nhub.login('{TOKEN}')\n", "read the variable"),
        ("weights.bin", f"\0\0\0\1\n{TOKEN}\0", "read the variable"),
        ("state.db", f"a\0\n{TOKEN}\0", "read the variable"),
        (".env", f"A=1\nAPI_TOKEN={PASSWORD}\n", ".gitignore"),
    ],
)
def test_a_shipped_file_with_a_credential_is_refused(tmp_path, file, text, hint):
    error = refusal(make_project(tmp_path, {"specs/a.yaml": job("a", files="[src]"), f"specs/src/{file}": text}))
    assert (error["file"], error["line"]) == (f"specs/src/{file}", 2)
    assert hint in error["hint"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32-le"])
def test_a_shipped_file_in_a_wide_encoding_is_scanned_as_text(tmp_path, encoding):
    root = make_project(tmp_path, {"specs/a.yaml": job("a", files="[notes]")})
    (root / "specs/notes").write_text(f"a\n{TOKEN}\n", encoding=encoding)
    [error] = diagnostics("-C", root, "validate")
    assert (error["rule"], error["line"]) == (RULE, 2)


def test_the_ways_that_the_hints_show_are_accepted(tmp_path):
    spec = job(
        "a",
        "lab",
        secrets="{NAME: secret-name/key}",
        args="{password: $(NAME)}",
        packages="['--index-url https://ci:$(NAME)@host.example.com/a', requirements.txt]",
        mounts="{/keys: {secret: secret-name}}",
        dataset="{uri: 's3://bucket/a', secret: secret-name}",
    )
    files = {
        "specs/a.yaml": spec,
        "specs/requirements.txt": "--extra-index-url https://ci:${NAME}@host.example.com/b\n",
    }
    assert diagnostics("-C", make_project(tmp_path, files), "render") == []


@pytest.mark.parametrize(
    "command",
    [f"validate --format {name}" for name in ("text", "json", "sarif", "github")]
    + ["explain a", "explain a --format json", "expand a", "plan --format markdown"],
)
def test_no_output_repeats_a_credential(tmp_path, command):
    files = {
        "specs/a.yaml": job("a", args=f"[--password, opensesame, '{URL}']", packages=f"['two words {URL}']"),
        "specs/b.yaml": job("b", env=f"{{DB_PASSWORD: opensesame, A: {{feild: '{URL}'}}}}"),
        "specs/c.yaml": job("c", env=f"{{HF_TOKEN: {TOKEN}"),
    }
    result = traingen("-C", make_project(tmp_path, files), *command.split())
    assert result.exit_code == 1
    assert RULE in result.output
    assert [value for value in (PASSWORD, RANDOM, "opensesame") if value in result.output] == []


def test_what_is_released_only_gets_warnings_and_keeps_its_bytes(tmp_path, monkeypatch):
    files = {"specs/a.yaml": job("a", runtime="own", packages=f"['-i {URL}']"), **SHARED}
    repo = Repository.create(tmp_path, files)
    with monkeypatch.context() as unchecked:
        unchecked.setattr("traingen.language.credential_checks.find_in_data", lambda *_: ())
        repo.release()
    before = repo.rendered()
    assert {each["file"] for each in repo.warnings() if each["rule"] == RULE} == files.keys()
    assert repo.rendered() == before

    repo.append("overlays/prod/manifests/a.yaml", f"    login {TOKEN}\n")
    assert (repo.refusal()["rule"], repo.refusal()["line"]) == (RULE, 8)


def test_import_turns_a_variable_into_a_reference_to_a_secret():
    done = Import(v1_job("PyTorchJob", {"Master": (1, template(env=[{"name": "HF_TOKEN", "value": TOKEN}]))}))
    assert done.spec["secrets"] == {"HF_TOKEN": "job-credentials/HF_TOKEN"}
    assert len(done.messages("import-secret-needed")) == 1
    assert TOKEN not in repr(vars(done))


def test_import_leaves_out_a_job_with_a_credential_in_an_argument():
    bad = v1_job("PyTorchJob", {"Master": (1, template(command=["train", "--index", URL]))}, name="bad")
    done = Import(bad, v1_job("PyTorchJob", {"Master": (1, template())}, name="good"))
    assert (done.exit_code, done.spec["name"], len(done.messages(RULE))) == (1, "good", 1)
    assert PASSWORD not in repr(vars(done))


def test_lint_warns_of_a_credential_in_an_argument():
    pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n"
    pod += f"spec: {{containers: [{{name: a, image: 'a:1', args: ['{URL}']}}]}}"
    (found,) = diagnostics("lint", "-", stdin=pod)
    assert (found["rule"], found["path"]) == ("secret-in-argument", "spec.containers[0].args[0]")


@pytest.mark.parametrize("url", [URL, f"https://host.example.com/a?private_token={PASSWORD}"])
def test_init_copies_an_address_without_its_credential(url):
    assert without_credentials(url) == "https://host.example.com/a"


def test_a_local_run_treats_a_url_with_a_password_as_a_secret():
    assert looks_secret("DATABASE_URL", URL)
    assert not looks_secret("DATABASE_URL", "https://host.example.com/a")
