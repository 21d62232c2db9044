# Arguments: shell lines, then the command that gets what they export.
traingen_lines=$1 traingen_folder=$PWD traingen_python=${PYTHON_EXEC:-}
shift
# In a function, the lines and the files that they source do not see the command as their arguments.
traingen_setup() { eval "$traingen_lines"; }
trap 'code=$?; echo "traingen: setup stopped with exit code $code" >&2; exit $((code ? code : 1))' EXIT
trap 'exit 143' TERM
set -e
if (set -o pipefail) 2>/dev/null; then set -o pipefail; fi
traingen_setup
trap - EXIT
cd "$traingen_folder"
# If the lines have activated another environment, torchrun must not go back to that of `packages`.
case ${PYTHON_EXEC:-} in "$(command -v python)") ;; "$traingen_python") unset PYTHON_EXEC ;; esac
exec "$@"
