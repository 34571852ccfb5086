#!/bin/bash
# Runs ./heat through as many allocations as it takes: sbatch heat.sbatch --steps 1000000
#SBATCH --ntasks=2
#SBATCH --time=4:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# Slurm sets this itself from version 23.02 on.
SLURM_JOB_END_TIME=$(SLURM_TIME_FORMAT=%s squeue --noheader --jobs "$SLURM_JOB_ID" --format %e)
export SLURM_JOB_END_TIME

srun ./heat run.ckpt --every 30m "$@"
status=$?

# Status 75 means that heat saved a checkpoint and stopped early. Any other ends the run.
if ((status == 75)); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
