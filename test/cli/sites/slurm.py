from sites.base import BaseSite, cluster_variables


class Site(BaseSite):
    name = "slurm"
    real = True
    profile = """
        [queue.small]
        partition = "normal"
        max_cores = 1
        max_mem = "2000M"
        max_time = "1d"

        [queue.large]
        partition = "bigmem"
        max_cores = 32
        max_mem = "1000G"
        max_time = "2d"

        [queue.wide]
        partition = "normal"
        min_nodes = 2
        max_nodes = 2
        max_cores = 32
        max_mem = "64000M"
        mem_per_core = "2000M"

        [queue.gpu]
        min_gpus = 1
        max_gpus = 4
        gpu_types = ["a100"]
        max_cores = 16
        max_mem = "128000M"
        max_time = "12h"
    """
    directives = "#SBATCH -c 2 --mem=300M\n#SBATCH --time 5 -J scripted"
    array_directive = "#SBATCH --array=1-5:2"
    index_variable = "SLURM_ARRAY_TASK_ID"
    submit_command = "sbatch"
    status_command = "squeue"

    def enter(self, rq):
        variables = cluster_variables("slurm")
        self.other_user = variables["RQ_SLURM_OTHER_USER"]
        rq.become(variables["RQ_SLURM_USER"])
        rq.env["SLURM_CONF"] = variables["SLURM_CONF"]
        self.commands = variables.get("PATH", "/usr/bin").split(":")[0]
        rq.add_path(self.commands)

    def hold(self, rq):
        return ["--directive", "--hold"]

    def release(self, rq, jobs):
        rq.run("scontrol", "release", ",".join(job["job_id"] for job in jobs))
