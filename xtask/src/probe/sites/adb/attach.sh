# Runs one program on this connection's own streams, while supervise.sh waits on another.
# The caller defines id, mark, scratch, supervisor and launch(), as for supervise.sh.

echo $$ >"$scratch/attached"
exec 4>&2 2>/dev/null
# A terminal's Ctrl-C is for the program.
trap : INT QUIT
(export "$mark=$id"; launch)
status=$?
# adbd keeps the connection while anything that the program left behind holds its output.
trap '' TERM
kill -HUP "$supervisor"
exit $status
