"""`saredge run`."""

import logging
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from saredge.cli.flags import add_flags, given
from saredge.progress import shown
from saredge.settings.cluster import ClusterSettings
from saredge.settings.jobs import BatchSettings, Job, JobSettings
from saredge.storage.redaction import redact


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("job", metavar="JOB", help="a TOML file of scenes and outputs; flags win")
    add_flags(parser, BatchSettings, ClusterSettings)


def run(arguments: Namespace) -> int:
    """Run the job, and return 1 if any scene failed."""
    job = Job.read(arguments.job, given(arguments, JobSettings))
    with _logging():
        from saredge.batch.runner import run_job

        report = run_job(job, shown)
    print(report if job.settings.dry_run else f"{report}; report in {job.settings.report}")
    return 0 if report.ok else 1


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(" ".join(super().format(record).splitlines()))


@contextmanager
def _logging() -> Iterator[None]:
    """Log one line for each event, with the time unless someone is watching."""
    handler, logger = logging.StreamHandler(), logging.getLogger("saredge")
    layout = "%(message)s" if sys.stderr.isatty() else "%(asctime)s %(message)s"
    handler.setFormatter(_Plain(layout, "%Y-%m-%dT%H:%M:%S%z"))
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
