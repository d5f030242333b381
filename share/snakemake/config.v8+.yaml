# The same for Snakemake 8 and later, with snakemake-executor-plugin-cluster-generic.
executor: cluster-generic
cluster-generic-submit-cmd: rq-snakemake-submit
cluster-generic-status-cmd: rq-snakemake-status
cluster-generic-cancel-cmd: rq-snakemake-cancel
jobs: 1000
max-status-checks-per-second: 100
