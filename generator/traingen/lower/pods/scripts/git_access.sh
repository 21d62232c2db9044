# Arguments: the repository first. Sets up git's credentials and certificates, for any user id.
set -eu
fail() { echo "traingen: $*" >&2; exit 1; }
HOME=$(mktemp -d 2>/dev/null || mktemp -d -p /dev/shm)
trap 'rm -rf "$HOME"' EXIT
export HOME GIT_TERMINAL_PROMPT=0
git config --global safe.directory '*'
authorities=${SSL_CERT_FILE:-${REQUESTS_CA_BUNDLE:-${CURL_CA_BUNDLE:-}}}
[ -z "$authorities" ] || git config --global http.sslCAInfo "$authorities"
if [ -n "${GIT_PASSWORD:-}" ]; then
  # Only for the repository's own host: a submodule may name any other.
  git config --global "credential.$(echo "$1" | cut -d/ -f1-3).helper" \
    '!f() { printf "username=%s\npassword=%s\n" "$GIT_USERNAME" "$GIT_PASSWORD"; }; f'
fi
if [ -n "${GIT_SSH_KEY:-}" ]; then
  (umask 077; printf '%s\n' "$GIT_SSH_KEY" >"$HOME/key"; printf '%s\n' "$GIT_KNOWN_HOSTS" >"$HOME/hosts")
  export GIT_SSH_COMMAND="ssh -i $HOME/key -o UserKnownHostsFile=$HOME/hosts"
fi
# The job may run as another user, so everything stays writable.
umask 000
