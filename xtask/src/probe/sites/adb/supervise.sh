# Runs one program on the device, and ends it with all its children when stdin closes or the
# connection drops. The caller defines id, mark, grace, scratch, refusals, max_refusals,
# prepare() and launch(), which gives the program descriptor 4 as its stderr.

# Sets $alive to our descendants, our process group, and whatever has inherited the mark.
members=" $$ "
find_family() {
  table=$(ps -A -o PID,PPID,PGID,S)
  for path in $(grep -ls "$mark=$id" /proc/[0-9]*/environ); do
    path=${path%/*}
    case $members in *" ${path##*/} "*) ;; *) members="$members${path##*/} " ;; esac
  done
  before=
  while [ "$before" != "$members" ]; do
    before=$members spared=" $$ "
    set -- $table
    while [ $# -ge 4 ]; do
      case $members in *" $1 "*) ;; *" $2 "* | *" $3 "*) members="$members$1 " ;; esac
      [ "$4" != Z ] || spared="$spared$1 "
      shift 4
    done
  done
  alive=
  for pid in $members; do
    case $spared in *" $pid "*) ;; *) kill -0 "$pid" && alive="$alive $pid" ;; esac
  done
}

finish() {
  trap '' HUP INT TERM PIPE
  how=terminated
  read -r attached <"$scratch/attached" && members="$members$attached "
  kill_at=$(($(date +%s) + grace))
  find_family
  kill -TERM $alive
  while find_family; [ -n "$alive" ]; do
    now=$(date +%s)
    if [ "$now" -gt $((kill_at + grace)) ]; then how="survived:$alive"; break; fi
    if [ "$now" -gt "$kill_at" ]; then how=killed; kill -KILL $alive; fi
    sleep 0.05
  done
  [ ! -s "$refusals" ] || echo "$id:refusals:$(head -c "$max_refusals" "$refusals" | base64 -w 0)" >&4
  cd /
  rm -rf "$scratch" || { chmod -R u+rwx "$scratch"; rm -rf "$scratch"; }
  echo "$id:stopped:$how" >&4
  exit
}

# The shell's own remarks, such as "Terminated", are not the program's output.
exec 3<&0 4>&2 2>/dev/null
trap finish HUP INT TERM PIPE
echo "$id:clock:$(date +%s)" >&4
if ! problem=$(prepare 2>&1); then
  echo "$id:unprepared:" $problem >&4
  finish
fi
# stdin and stdout are one socket, so a program that makes stdout non-blocking makes reads fail.
{ until cat <&3; do sleep 0.1; done; kill -HUP $$; } | {
  (export "$mark=$id"; launch) 3<&-
  echo "$id:exit:$?" >&4
} &
wait
finish
