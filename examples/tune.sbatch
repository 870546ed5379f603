#!/usr/bin/env bash
# Tunes a list of problems on a Slurm cluster, one task a GPU, and joins the results:
#
#   sbatch tune.sbatch gemm shapes.csv [more options of tiletune tune]
#
# Submit it from a folder that every node sees. If a task is lost or the time runs out, submit it again: each task
# resumes from its own store.
#SBATCH --job-name=tiletune
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=16
#SBATCH --time=01:00:00
set -u
job=${1:?usage: sbatch tune.sbatch JOB PROBLEMS [OPTIONS]}
problems=${2:?usage: sbatch tune.sbatch JOB PROBLEMS [OPTIONS]}
shift 2

# Task I takes its share of the problems and writes sweep.shard-I.db. Its cores compile, so it needs many.
srun --kill-on-bad-exit=0 --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" \
  tiletune tune "$job" --problems "$problems" --shard auto --db sweep.db "$@"
status=$?

# Also after a failure: the merge keeps what was finished, and lists what was not.
tiletune merge --complete --db sweep.db sweep.shard-*.db || status=$?
tiletune table --db sweep.db || status=$?
exit "$status"
