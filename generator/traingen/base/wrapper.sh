# Runs a container's program. It passes SIGTERM on, and then exits with 143, so that a stopped pod never succeeds.
# Arguments: the most seconds to wait after a failure, the run's name, then the command. Comments are not rendered.
inspect() {
  { read -r stat <"/proc/$1/stat"; } 2>/dev/null && set -- ${stat##*) } && parent=$2 caught=${32} && [ $1 != Z ]
}
# A reader such as tee must outlive the program that writes to it, and ends with its input.
# In a trap, bash gives a bare `return` the status from before the signal.
is_reader() {
  for out in /proc/[0-9]*/fd/[12]; do [ -p $out ] && [ $out -ef /proc/$1/fd/0 ] && return 0; done
}
# Lists a process and, if it is a shell, what it has started. Any other program stops its own workers.
visit() {
  running="$running $1"
  [ $((caught & 16384)) = 0 ] && is_reader $1 || targets="$targets $1"
  for shell in /proc/$$/exe /bin/sh /bin/bash /bin/zsh "$(command -v bash)"; do
    [ /proc/$1/exe -ef "$shell" ] || continue
    for each in /proc/[0-9]*; do inspect ${each##*/} && [ $parent = $1 ] && visit ${each##*/}; done
    return
  done
}
stop() {
  trap '' TERM INT QUIT
  running= targets=
  if { read -r own stat </proc/self/stat; } 2>/dev/null && [ $own = $$ ]; then inspect $! && visit $!
  else case $(ps -o comm= -p $! 2>/dev/null) in *sh | '') targets=-$$ ;; *) targets=$! ;; esac
  fi
  kill -TERM $targets 2>/dev/null
  wait
  for pid in $running; do while inspect $pid; do sleep 0.1 || sleep 1; done; done
  exit 143
}
# A shell makes a background program ignore SIGINT and SIGQUIT, which GNU env or the inner `trap` undoes.
start() {
  shift 2
  env --default-signal true 2>/dev/null && set -- env --default-signal=INT,QUIT /bin/sh -c 'exec "$@"' traingen "$@"
  { (trap - INT QUIT; exec "$@" <&3 3<&-) & } 3<&0
  wait $!
}
count() { getent ahosts $1 2>/dev/null | grep -c STREAM; }
trap stop TERM INT QUIT
start "$@" && exit
code=$? left=$1 calm=0
# A lost peer may have caused the failure. That pod must be the first to fail, so this one stays until two checks in a
# row find every pod ready. The first Service leaves out pods that are terminating or on a lost node.
[ $left = 0 ] || echo "traingen: exit code $code; checking whether another pod was drained or lost" >&2
while [ $left -gt 0 ] && [ $calm -lt 2 ]; do
  sleep 30 & wait $!
  ready=$(count $2-ready-pods) left=$((left - 30)) calm=$((calm + 1))
  [ "$ready" -gt 0 ] && [ "$ready" -lt "$(count $2)" ] && calm=0
done
exit $code
