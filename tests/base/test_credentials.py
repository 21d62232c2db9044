import pytest

from tests.support.credentials import PASSWORD, PRIVATE_KEY, RANDOM, TOKEN
from traingen.base.credentials import find_in_data, find_in_text, mask


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("https://ci:{}@pypi.example.com/simple", PASSWORD),
        ("lib @ git+https://ci:{}@git.example.com/lib.git@v1", "p@ss%2F" + PASSWORD),
        ("redis://:{}@cache:6379", "opensesame"),
        ("https://{}@git.example.com/lib.git", RANDOM),
        ("https://{}:x-oauth-basic@git.example.com/lib.git", RANDOM),
        ("https://git.example.com/a.zip?ref=v1&private_token={}", PASSWORD),
        ("https://store.example.com/a?token={}&b=1", PASSWORD),
        ("https://store.example.com/a?X-Amz-Signature={}", RANDOM),
        ("login('{}')", TOKEN),
        ("id {}", "AKIA" + "B2" * 8),
        ("train --hf-token {} --lr 1", PASSWORD),
        ("train --api-key={}", PASSWORD),
        ("run(['tool', '--password', '{}'])", PASSWORD),
        ("export DB_PASSWORD={}", PASSWORD),
        ('os.environ["WANDB_API_KEY"] = "{}"', RANDOM),
        ("aws_secret_access_key = {}", RANDOM),
        ('{{"client_secret": "{}"}}', PASSWORD),
        ("wandb login {}", RANDOM),
        ("curl -H 'Authorization: Bearer {}' host", PASSWORD),
        ("curl -fu x -u ci:{} host", PASSWORD),
    ],
)
def test_a_credential_is_found_and_masked(text, value):
    assert {each.value for each in find_in_text(text.format(value))} == {value}
    assert mask(text.format(value)) == text.format("***")


@pytest.mark.parametrize("text", [PRIVATE_KEY, PRIVATE_KEY.replace("\n", "\\n")])
def test_a_private_key_is_found_also_in_json(text):
    assert [each.kind for each in find_in_text(text)] == ["a private key"]
    assert RANDOM not in mask(text)


@pytest.mark.parametrize(
    "text",
    [
        "--max-tokens 512 --tokenizer gpt2-large --eos-token </s> --pad-token token50256 --mask_token=[MASK]",
        '--token $HF_TOKEN --password "$PW" --api-key=$(KEY) --hf-token ${HF_TOKEN} --password-file pw',
        "--api-key EMPTY --token <token> --password changeme --secret store-2024 --no-password db --password --next",
        "--hf-token hf_" + "x" * 34,
        "git@git.example.com:ml/a.git ssh://git@git.example.com:22/a.git https://org@dev.example.com/a",
        "https://ci:$(TOKEN)@a.example.com https://ci:${TOKEN}@a.example.com https://user:password@a.example.com",
        "f'https://{user}:{password}@host' 'https://%s:%s@host' postgres://postgres:postgres@db/runs",
        r'printf "username=%s\npassword=%s\n" "$USER" "$WORD"',
        "docker://ubuntu:22.04@sha256:" + "a1" * 32,
        "hf://owner/name@" + "a1" * 20,
        "https://example.com:8443/users/me@example.com",
        "--cache-key " + RANDOM,
        '{"token": "abc12345"}',
        "key.startswith('-----BEGIN PRIVATE KEY-----')",
        "pip install sk-learn-extras-for-very-long-package-names",
    ],
)
def test_ordinary_text_is_no_credential(text):
    assert list(find_in_text(text, is_command=True)) == []


def test_a_word_after_password_is_one_only_in_a_command():
    assert list(find_in_text("use --password instead")) == []
    assert [each.value for each in find_in_text("use --password instead", is_command=True)] == ["instead"]


def test_an_unquoted_value_in_source_code_is_an_expression():
    assert list(find_in_text("connect(password=sha256sum, api_key=keys2024)", is_code=True)) == []


def test_names_count_only_where_they_name_values():
    data = {
        "args": {"db-password": "opensesame", "eos-token": "endoftext1"},
        "command": ["tool", "--api-key", PASSWORD],
        "patch": {"env": [{"name": "HF_TOKEN", "value": PASSWORD}]},
        "secrets": {"DB_PASSWORD": "store/Password1"},
        "encryptedData": {"password": RANDOM},
    }
    paths = [("args", "db-password"), ("command", 2), ("patch", "env", 0, "value")]
    assert [path for path, _ in find_in_data(data)] == paths
