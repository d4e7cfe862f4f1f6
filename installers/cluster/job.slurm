#!/bin/bash
# Copy this file, change the sizes and the command, and submit it: sbatch job.slurm
#SBATCH --job-name=gleaner
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=01:00:00

# On SIGTERM, wait while the command saves the job, and submit nothing.
trap 'exit 143' TERM

# Load your modules here. Put no srun before the command: it starts itself on every node.
gleaner-cluster --state "$PWD/state" sort big.txt -o sorted.txt
status=$?

# 75 means that the run saved its state before the time limit. The next job goes on from there.
# It gets the options above, but none that were given on sbatch's command line.
if [ $status -eq 75 ]; then
    exec sbatch --dependency="afterany:$SLURM_JOB_ID" "$0"
fi
exit $status
