"""`command` strings under the shells that images have, and as a container's first process."""

import pytest

from tests.support.shells import OUTCOMES, STOPPED, Container
from tests.support.tools import debian_programs


@pytest.fixture(params=["dash", "bash", "busybox"], scope="module")
def shell(request):
    debian_programs(**{request.param: request.param})
    return request.param


@pytest.mark.parametrize(("command", "args", "output", "code"), OUTCOMES)
def test_arguments_and_exit_codes_arrive(tmp_path, shell, command, args, output, code):
    result = Container(tmp_path, shell, command, args).run()
    assert (result.stdout, result.stderr, result.returncode) == (output, "", code)


@pytest.mark.parametrize("as_pid_1", [False, True])
@pytest.mark.parametrize("command", STOPPED)
def test_the_program_saves_after_sigterm_and_nothing_else_starts(tmp_path, shell, command, as_pid_1):
    container = Container(tmp_path, shell, command)
    assert container.stop(as_pid_1) == 143
    container.assert_saved_once(command)


@pytest.mark.parametrize("entry", ["script: run.sh", "command: [bash, -c, './train; touch later']", "program: ./train"])
def test_sigterm_reaches_the_program_of_any_entry(tmp_path, shell, entry):
    container = Container(tmp_path, shell, entry=entry)
    assert container.stop(as_pid_1=True) == 143
    container.assert_saved_once(entry)


def test_sigterm_ends_a_function_that_has_no_handler(tmp_path, shell):
    assert Container(tmp_path, shell, entry="function: job.py:main").stop(as_pid_1=True) == 143
