from sites.base import BaseSite


class Site(BaseSite):
    name = "local"
    profile = """
        [site.local]
        cores = 8
        mem = "64G"
        kill_delay = "1s"

        [queue.small]
        max_cores = 1
        max_mem = "2000M"

        [queue.large]
        max_cores = 8
        max_mem = "32G"
    """
    directives = "#SBATCH -c 2 --mem=300M\n#SBATCH --time 5 -J scripted"
    array_directive = "#SBATCH --array=1-5:2"
    index_variable = "SLURM_ARRAY_TASK_ID"
    lacks = frozenset({"nodes", "gpus"})

    def hold(self, rq):
        self.blocker = rq.submit("--name", "blocker", "--cores", 8, "--", "sleep", 600)
        rq.watch_until(self.blocker, "running")
        return []

    def release(self, rq, jobs):
        rq.run("rq-submit", "--cancel", self.blocker)
