# Arguments: the folder with the keys, the port, then the command.
set -eu
keys=$1 port=$2 uid=$(id -u)
shift 2
fail() { echo "traingen: $*" >&2; exit 1; }
account=$(getent passwd "$uid") || fail "SSH needs a user, and the image has none with id $uid; add one, or set runAsUser"
[ -r "$keys/id_rsa" ] || fail "user $uid cannot read $keys/id_rsa; use an image that lets it enter that folder"
own=$(mktemp -d 2>/dev/null) || fail "MPI needs a writable /tmp; mount {local: 1Gi} there"
# SSH refuses a key that others can read, as they can the mounted one.
(umask 077; cat "$keys/id_rsa" >"$own/key")
# Libraries keep their caches in the home. Python must still find what the image has installed in the old one.
if [ ! -w "${HOME:-}" ]; then
  export PYTHONUSERBASE="${PYTHONUSERBASE:-${HOME:-}/.local}" HOME="$own/home"
  mkdir "$HOME"
fi
