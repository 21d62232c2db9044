# Arguments: a script, then its own. Runs it until a line fails, and passes SIGTERM on to its programs.
if [ "$0" = traingen-command ]; then traingen_shell=sh
elif (set -o pipefail) 2>/dev/null; then traingen_shell='sh -o pipefail'
elif command -v bash >/dev/null; then traingen_shell='bash --posix -o pipefail'
else echo "traingen: this sh cannot report a failure in a pipe; install bash, or remove the pipe" >&2; exit 126
fi
inspect() {
  { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
  set -- ${stat##*) }
  parent=$2 handles_term=$((${32} >> 14 & 1))
  [ "$1" != Z ]
}
# Lists a process and what it has started, if it is a shell. Any other program stops its own workers.
visit() {
  inspect "$1" || return 0
  running="$running $1"
  # A reader such as tee must outlive the program that writes to it, and ends with its input.
  if [ "$handles_term" = 1 ] || ! has_writer "$1"; then targets="$targets $1"; fi
  is_shell "$1" || return 0
  for path in /proc/[0-9]*; do
    if inspect "${path##*/}" && [ "$parent" = "$1" ]; then visit "${path##*/}"; fi
  done
}
has_writer() {
  for output in /proc/[0-9]*/fd/[12]; do
    [ -p "$output" ] && [ "$output" -ef "/proc/$1/fd/0" ] && return 0
  done
  return 1
}
is_shell() {
  for shell in "/proc/$$/exe" /bin/sh /bin/bash /bin/zsh "$(command -v bash)"; do
    [ "/proc/$1/exe" -ef "$shell" ] && return 0
  done
  return 1
}
stop() {
  trap '' TERM INT QUIT
  running='' targets=''
  if { read -r own stat </proc/self/stat; } 2>/dev/null && [ "$own" = $$ ]; then visit "$!"; else targets="-$$"; fi
  kill -TERM $targets 2>/dev/null
  wait "$!"
  code=$?
  for pid in $running; do
    while inspect "$pid"; do sleep 0.1 2>/dev/null || sleep 1; done
  done
  exit $((code ? code : 143))
}
trap stop TERM INT QUIT
traingen_script="trap exit TERM; $1"
shift
{ $traingen_shell -ec "$traingen_script" sh "$@" <&3 3<&- & } 3<&0
wait "$!"
