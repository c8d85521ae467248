"""The cluster that a batch's scenes share."""

from contextlib import ExitStack
from typing import Any

from saredge.engine.pools.choice import open_pool
from saredge.settings.cluster import ClusterSettings
from saredge.settings.jobs import Job


class Workers(ExitStack):
    """The batch's cluster, started at the first real work, so a finished batch queues no job."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job
        self._settings: dict[str, Any] = {}
        self.broken = False
        """Whether the start failed, which no other scene can mend."""

    def settings(self) -> dict[str, Any]:
        """The keywords that send a command's work to the cluster."""
        if not self._settings:
            self.broken = True
            asked = self._job.settings.model_dump(include=set(ClusterSettings.model_fields))
            asked["scheduler"] = self._start()
            with open_pool(ClusterSettings.parse(asked)) as pool:
                # Later steps go on with whatever workers are left.
                self._settings = asked | {"workers": None} if pool.remote else asked
            self.broken = False
        return self._settings

    def _start(self) -> str | None:
        settings = self._job.settings
        if self._job.slurm:
            from saredge.engine.pools.slurm import slurm_cluster

            return self.enter_context(slurm_cluster(self._job.slurm, settings.wait))
        if settings.scheduler == "processes":
            from saredge.engine.pools.distributed import local_cluster

            return self.enter_context(local_cluster(settings.workers))
        return settings.scheduler
