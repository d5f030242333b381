# A profile for Snakemake 7: snakemake --profile THIS_FOLDER. See rq-intercept(7).
cluster: rq-snakemake-submit
cluster-status: rq-snakemake-status
cluster-cancel: rq-snakemake-cancel
# rq's limits decide how many run, and a status call does not reach the scheduler.
jobs: 1000
max-status-checks-per-second: 100
