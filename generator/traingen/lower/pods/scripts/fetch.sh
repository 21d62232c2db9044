# Arguments: repository, folder, and a file with the mode, object id and path of each file to fetch.
cd "$2"
export GIT_DIR="$2/.traingen-git" GIT_WORK_TREE="$2"
cut -f1 "$3" | cut -d' ' -f2 | sort -u >"$HOME/ids"
read -r id <"$HOME/ids"
if [ ${#id} = 64 ]; then export GIT_DEFAULT_HASH=sha256; fi
git init -q
# Version 2 of git's protocol serves any object by its id. Other servers give only branches, whose history holds them.
git -c protocol.version=2 fetch -q --no-tags --stdin "$1" <"$HOME/ids" 2>/dev/null ||
  git fetch -q --no-tags "$1" '+refs/heads/*:refs/remotes/origin/*' || fail "$1 cannot be read"
id=$(git cat-file --batch-check <"$HOME/ids" | sed -n 's/ missing$//p' | sed -n 1p)
[ -z "$id" ] || fail "$1 lacks $(grep -m1 "$id" "$3" | cut -f2) as it was rendered (object $id); was it committed and pushed?"
mkdir -p "$GIT_DIR/info"
echo '* -text -filter -ident -working-tree-encoding' >"$GIT_DIR/info/attributes"
git -c core.protectNTFS=false update-index --index-info <"$3"
git -c core.protectNTFS=false checkout-index --all --force
rm -rf "$GIT_DIR"
