"""A site whose scheduler is a stand-in."""

import shutil
import tempfile

from sites.base import BaseSite
from standins import Standin


class StandinSite(BaseSite):
    profile = """
        [queue.small]
        partition = "short"
        max_cores = 1
        max_mem = "2000M"
        max_time = "1h"

        [queue.large]
        partition = "long"
        max_cores = 32
        max_mem = "128G"
        max_gpus = 2
        max_nodes = 2
        max_time = "5d"
    """

    def enter(self, rq):
        self.standin = Standin(self.name, tempfile.mkdtemp(prefix="rq-standin-"))
        rq.add_path(self.standin.bin)

    def leave(self, rq):
        self.standin.stop()
        shutil.rmtree(self.standin.folder)

    def hold(self, rq):
        self.standin.set(paused=True)
        return []

    def release(self, rq, jobs):
        self.standin.set(paused=False)
