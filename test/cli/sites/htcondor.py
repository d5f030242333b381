from sites.base import BaseSite, join_pool


class Site(BaseSite):
    name = "htcondor"
    real = True
    profile = """
        [queue.small]
        partition = ""
        max_cores = 1
        max_mem = "2000M"

        [queue.large]
        partition = ""
        max_cores = 32
        max_mem = "120G"
        directives = ["requirements = TotalCpus >= 4"]
    """
    directives = ("#HTCONDOR request_cpus = 2\n#HTCONDOR request_memory = 300\n"
                  "#HTCONDOR allowed_job_duration = 300\n#HTCONDOR batch_name = scripted")
    array_directive = "#HTCONDOR queue 3"
    array_indices = (0, 1, 2)
    index_variable = "RQ_HTCONDOR_INDEX"
    submit_command = "condor_submit"
    status_command = "condor_q"
    lacks = frozenset({"nodes", "gpus"})

    def enter(self, rq):
        join_pool(rq, "htcondor")

    def hold(self, rq):
        return ["--directive", "hold = true"]

    def release(self, rq, jobs):
        rq.run("condor_release", *[job["job_id"] for job in jobs])
