status=$?
wait
# Above 128, a signal ended it: the warning before the time limit, a pre-emption, or a kill.
if ((status > 128)); then
    if ((${SLURM_RESTART_COUNT:-0} >= max_requeues)); then
        echo "Giving up after $max_requeues requeues." >&2
    elif [[ $(scontrol show job "$self") == *PreemptTime=[0-9]* ]]; then
        scontrol requeue "$self"
    else
        scontrol requeue Incomplete "$self" # What scancel has ended stays so.
    fi
fi
((status == 0)) || exit "$status"
