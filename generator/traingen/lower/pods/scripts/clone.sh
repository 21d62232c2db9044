# Arguments: repository, ref, folder.
cd "$3"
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
[ "$(git rev-parse HEAD)" = "$2" ] || echo "traingen: $2 is commit $(git rev-parse HEAD)"
# The folder belongs to root, and git refuses it to any other user unless the system's settings allow it.
printf '[include]\npath = /etc/gitconfig\n[safe]\ndirectory = *\n' >.git/system-config
