# Arguments: a group, then the run's own volumes. Does to those alone what the kubelet does for `fsGroup`.
group=$1
shift
for folder; do
  [ -g "$folder" ] && [ "$(stat -c %g "$folder")" = "$group" ] && continue
  # Storage that refuses this, such as NFS with root squashed, decides by itself who may write.
  { chgrp -Rh "$group" "$folder" && chmod -R g+rwX "$folder" && chmod g+s "$folder"; } ||
    echo "traingen: cannot give $folder to group $group" >&2
done
