from sites.base import BaseSite, join_pool


class Site(BaseSite):
    name = "gridengine"
    real = True
    profile = """
        [queue.small]
        partition = "short.q"
        max_cores = 1
        max_mem = "2000M"
        max_time = "1h"

        [queue.large]
        partition = "long.q"
        max_cores = 32
        max_mem = "128G"
        max_gpus = 2
        max_time = "2d"
    """
    directives = "#$ -pe smp 2 -l h_vmem=150M\n#$ -l h_rt=300 -N scripted"
    array_directive = "#$ -t 1-5:2"
    index_variable = "SGE_TASK_ID"
    submit_command = "qsub"
    status_command = "qstat"
    lacks = frozenset({"nodes"})

    def enter(self, rq):
        join_pool(rq, "gridengine")

    def hold(self, rq):
        return ["--directive", "-h"]

    def release(self, rq, jobs):
        rq.run("qrls", ",".join(job["job_id"] for job in jobs))
