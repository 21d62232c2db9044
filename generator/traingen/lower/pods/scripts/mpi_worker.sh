sshd=$(command -v "$1") || fail "the image has no $1; install openssh-server in it, or set the runtime's mpi.sshd"
shift
case ${account##*:} in
  */nologin | */false) fail "sshd cannot start ranks, as the shell of user $uid is ${account##*:}; give it /bin/sh" ;;
esac
if [ "$uid" = 0 ]; then
  mkdir -p /run/sshd 2>/dev/null || fail "as root, sshd needs /run/sshd, which cannot be made; set runAsUser"
  PATH=$PATH:/usr/sbin chroot / true 2>/dev/null || fail "as root, sshd needs the capability SYS_CHROOT; set runAsUser"
  ! grep -qs '^root:!' /etc/shadow || fail "sshd refuses root, whose account is locked in the image; set runAsUser"
fi
# A file that carries a capability cannot be started in a pod that drops them all. A copy carries none.
"$sshd" -V >/dev/null 2>&1 || [ $? != 126 ] || { cp "$sshd" "$own/sshd"; sshd=$own/sshd; }
# sshd starts a command with almost no environment, so each rank is given this container's, and its folder.
(umask 077; export -p >"$own/env"; pwd >"$own/cwd")
exec "$sshd" "$@" -De -f /dev/null -p "$port" -h "$own/key" \
  -o "AuthorizedKeysFile=$keys/authorized_keys" -o StrictModes=no -o PidFile=none -o PasswordAuthentication=no \
  -o "ForceCommand=exec /bin/sh -c '. $own/env; cd \"\$(cat $own/cwd)\"; eval \"\$SSH_ORIGINAL_COMMAND\"'"
