"""Validates ConfigMaps and Secrets. No message shows a value, because it may be secret."""

import base64
import json
from collections.abc import Iterator

from traingen.base.data import Data, dig
from traingen.base.diagnostics import ERROR, Rule
from traingen.kube.core.env import key_problem
from traingen.kube.core.labels import byte_length
from traingen.kube.core.shapes import quoted, shown
from traingen.kube.resource import Finding

DATA_KEY_INVALID = Rule(
    "data-key-invalid",
    ERROR,
    "A ConfigMap or Secret has a key that cannot be a file name",
    "Kubernetes refuses the object. Use a key of up to 253 letters, digits, `-`, `_` and `.`. To put a file in a "
    "folder, map a plain key to its path with the volume's `items`.",
)
DATA_TOO_LARGE = Rule(
    "data-too-large",
    ERROR,
    "A ConfigMap or Secret holds more than 1 MiB",
    "Kubernetes refuses the object. The limit is on all values together, so move large files to the image or a volume.",
)
SECRET_INCOMPLETE = Rule(
    "secret-incomplete",
    ERROR,
    "A Secret lacks what its type needs",
    "Kubernetes refuses the Secret. Add the keys of its type, such as `tls.crt` and `tls.key`, or use `type: Opaque`.",
)

_MOST_BYTES = 1024 * 1024
_KEYS_OF_TYPE = {
    "kubernetes.io/dockercfg": (".dockercfg",),
    "kubernetes.io/dockerconfigjson": (".dockerconfigjson",),
    "kubernetes.io/ssh-auth": ("ssh-privatekey",),
    "kubernetes.io/tls": ("tls.crt", "tls.key"),
}
_ACCOUNT_ANNOTATION = "kubernetes.io/service-account.name"


def check_config_map(data: Data) -> Iterator[Finding]:
    text, binary = data.get("data") or {}, _decode_values(data, "binaryData")
    yield from _check_keys(data, "data", "binaryData")
    for key in binary:
        if key in text:
            yield Finding(DATA_KEY_INVALID, ("binaryData", key), f"the key `{shown(key)}` is in `data` too")
    yield from _check_size(sum(byte_length(value or "") for value in text.values()) + sum(map(len, binary.values())))


def check_secret(data: Data) -> Iterator[Finding]:
    plain = {key: (text or "").encode(errors="replace") for key, text in (data.get("stringData") or {}).items()}
    values = _decode_values(data, "data") | plain
    yield from _check_type(data, values)
    yield from _check_keys(data, "data", "stringData")
    yield from _check_size(sum(map(len, values.values())))


def _decode_values(data: Data, field: str) -> dict[str, bytes]:
    return {key: base64.b64decode(text or "") for key, text in (data.get(field) or {}).items()}


def _check_keys(data: Data, *fields: str) -> Iterator[Finding]:
    for field in fields:
        for key in data.get(field) or ():
            if problem := key_problem(key):
                hint = "use a plain key, and give its path in the volume's `items`" if "/" in key else ""
                yield Finding(DATA_KEY_INVALID, (field, key), f"the key `{shown(key)}` {problem}", hint)


def _check_size(size: int) -> Iterator[Finding]:
    if size > _MOST_BYTES:
        message = f"the values hold {size:,} bytes, and at most {_MOST_BYTES:,} are allowed"
        yield Finding(DATA_TOO_LARGE, ("data",), message, "put large files in the image or on a volume")


def _check_type(secret: Data, values: dict[str, bytes]) -> Iterator[Finding]:
    kind = secret.get("type") or ""
    keys, needs = _KEYS_OF_TYPE.get(kind, ()), ""
    account = dig(secret, "metadata", "annotations", _ACCOUNT_ANNOTATION)
    if absent := [key for key in keys if key not in values or (key == "ssh-privatekey" and not values[key])]:
        needs = quoted(absent)
    elif kind.startswith("kubernetes.io/docker") and keys and not _is_json_object(values[keys[0]]):
        needs = f"a JSON object in `{keys[0]}`"
    elif kind == "kubernetes.io/basic-auth" and not values.keys() & {"username", "password"}:
        needs = "`username` or `password`"
    elif kind == "kubernetes.io/service-account-token" and not account:
        needs = f"the annotation `{_ACCOUNT_ANNOTATION}`"
    if needs:
        yield Finding(SECRET_INCOMPLETE, ("type",), f"a Secret of type `{kind}` needs {needs}")


def _is_json_object(content: bytes) -> bool:
    try:
        return isinstance(json.loads(content), dict | None)
    except (ValueError, RecursionError):
        return False
