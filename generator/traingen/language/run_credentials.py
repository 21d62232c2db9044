"""Refuses a run whose fields hold a credential, from whichever layer or expression it comes."""

from traingen.base.diagnostics import Report
from traingen.language.credentials import check_fields
from traingen.language.run import ANY_RUN, Run
from traingen.language.run_spec import PER_ROLE_FIELDS
from traingen.language.schema import SECRET_NOT_REFERENCE


def check_run_credentials(run: Run, found: Report) -> None:
    """`found` holds the run's other diagnostics. A runtime's shared form is checked with the runtime's file."""
    if run.id == ANY_RUN:
        return
    spec, root = run.spec, run.spec.project.root
    own = spec.job.document.only("vars", "matrix")
    errors = [*check_fields(root, spec.fields.without("vars")), *check_fields(root, own)]
    for role in run.roles:  # these fields are evaluated for each role
        errors += check_fields(root, role.fields.only(*PER_ROLE_FIELDS), role.path)
    seen = {each.mark[:2] for each in found if each.rule == SECRET_NOT_REFERENCE.id} if errors else set()
    for error in errors:
        if error.mark[:2] not in seen:
            seen.add(error.mark[:2])
            found.add(error)
