# Argument: a file. It gets the image's users and this one, with a shell and a home that SSH can use.
set -eu
uid=$(id -u) home=${HOME:-/tmp}
[ -x "$home" ] || home=/tmp
name=$(getent passwd "$uid" | cut -d: -f1)
case $name in '' | "$uid") name=user$uid ;; esac
{ getent passwd | grep -v "^[^:]*:[^:]*:$uid:" || true; echo "$name:x:$uid:$(id -g)::$home:/bin/sh"; } >"$1"
