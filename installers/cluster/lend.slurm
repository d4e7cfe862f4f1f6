#!/bin/bash
# Lends an allocation to the office grid until its time runs out: sbatch lend.slurm
# First save a worker's invite where only you can read it: (umask 077; cat >~/gleaner-invite)
#SBATCH --job-name=gleaner-lend
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=04:00:00
set -eu

# Other users can read command lines, and Slurm keeps this script, so the invite goes in neither.
invite_file=$HOME/gleaner-invite
GLEANER_INVITE=$(<"$invite_file")
if [[ $(stat --dereference --format=%a "$invite_file") != *00 ]]; then
    echo "others can read your invite; run: chmod 600 $invite_file" >&2
    exit 2
fi
export GLEANER_INVITE
exec gleaner-cluster join
