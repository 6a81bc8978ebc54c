# A turn has changed a file, and is still running.
job editor <<<"echo changed >$HOME/project/edited; touch data/begun; sleep 1d"
sync

# The kernel would write the rest back within half a minute. From here on, only what is synced may survive.
((EUID)) || sysctl vm.dirty_writeback_centisecs=0

setsid spore send editor run &>/dev/null &
eventually test -e ~/.spore/editor/data/begun
sync ~/project/edited
