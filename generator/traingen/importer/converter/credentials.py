"""Keeps the credentials of a manifest out of the files that `import` writes."""

from collections.abc import Mapping as Map

from traingen.base.credentials import find_in_data
from traingen.base.diagnostics import WARNING, Mark, Report, Rule
from traingen.base.names import slug
from traingen.base.nodes import as_text
from traingen.base.yaml_in import parse
from traingen.importer.model import SourceJob, SourceRole
from traingen.language.credential_checks import CREDENTIAL_IN_GIT, find_in_file, find_mark

SECRET_NEEDED = Rule(
    "import-secret-needed",
    WARNING,
    "A credential in `env` is replaced by a reference to a Secret",
    "A spec is committed, so the value is not carried over. Create the Secret in the team's namespace before the job "
    "is released, or name an existing one in `secrets`.",
)

_HINT = "put it in a Secret, refer to that with `valueFrom.secretKeyRef` and `$(NAME)`, and import again"


def refer_to_secret(role: SourceRole, workload: SourceJob) -> None:
    """Turn each variable that holds a credential into a reference to a Secret, which the user has to create."""
    for variable in role.container.get("env", ()):
        if any(find_in_data(variable)) and "$(" not in variable.get("value", "$("):
            name, secret = variable["name"], f"{slug(workload.name)}-credentials"
            del variable["value"]
            variable["valueFrom"] = {"secretKeyRef": {"name": secret, "key": name}}
            message = f"`{name}` holds a credential, so it now comes from the Secret `{secret}`"
            hint = (
                f"create it in the team's namespace: `kubectl create secret generic {secret} --from-literal={name}=…`"
            )
            workload.notes.add(SECRET_NEEDED.at(role.at("env", name), message, hint=hint))


def check_no_credentials(
    document: str, files: Map[str, bytes], mark: Mark, texts: Map[str, str], report: Report
) -> bool:
    """Check a written document and its shipped files. A credential is reported in `texts`, the manifests."""
    found = [
        credential for each in parse(document, "") if each.root for _, credential in find_in_data(as_text(each.root))
    ]
    found += (credential for name, content in files.items() for _, credential in find_in_file(name, content))
    for credential in found[:1]:
        places = (find_mark(text, credential, Mark(file, 0)) for file, text in texts.items())
        message = f"this holds {credential.kind}, so its job or runtime is not imported"
        report.add(CREDENTIAL_IN_GIT.at(next((place for place in places if place.line), mark), message, hint=_HINT))
    return not found
