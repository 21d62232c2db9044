# Arguments: repository, ref, folder. The job may run as another user, so everything stays writable.
set -eu
fail() { echo "traingen: $*" >&2; exit 1; }
cd "$3"
HOME=$(mktemp -d)
export HOME GIT_TERMINAL_PROMPT=0
git config --global safe.directory '*'
if [ -n "${GIT_PASSWORD:-}" ]; then
  # Only for the repository's own host: a submodule may name any other.
  git config --global "credential.$(echo "$1" | cut -d/ -f1-3).helper" \
    '!f() { printf "username=%s\npassword=%s\n" "$GIT_USERNAME" "$GIT_PASSWORD"; }; f'
fi
if [ -n "${GIT_SSH_KEY:-}" ]; then
  (umask 077; printf '%s\n' "$GIT_SSH_KEY" >"$HOME/key"; printf '%s\n' "$GIT_KNOWN_HOSTS" >"$HOME/hosts")
  export GIT_SSH_COMMAND="ssh -i $HOME/key -o UserKnownHostsFile=$HOME/hosts"
fi
umask 000
git init -q .
git config remote.origin.url "$1"
git config remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*'
# A short commit id cannot be asked for, and some servers give nothing but whole branches.
if git fetch -q --depth 1 origin "$2" 2>/dev/null || git fetch -q origin "$2" 2>/dev/null; then
  git checkout -q FETCH_HEAD
else
  git fetch -q --tags origin || fail "$1 cannot be read"
  git checkout -q "$2" -- 2>/dev/null || fail "$1 has no branch, tag or commit $2"
fi
git submodule -q update --init --recursive
rm -rf "$HOME"
