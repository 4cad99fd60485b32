"""Submits a job to a new local cluster: one executor of two cores, in a JVM of its own."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from benches.tuning.jobs import Job
from benches.tuning.tables import tables
from lab.driver import isolated_spark
from lab.registry import BASE, Conf

RESOURCES = {"spark.master": "local-cluster[1,2,16384]", "spark.executor.memory": "2g"}
# On a cluster the driver has cores of its own. Here its compiler would take them from the tasks.
LIGHT_DRIVER = {
    "spark.driver.defaultJavaOptions": (
        "-XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
    )
}
LONGEST_RUN_S = 600.0


class OutOfTime(Exception):
    """The time given to this sitting is over. All that was finished is on disk."""


@dataclass(frozen=True)
class Submission:
    command: list[str]
    folder: Path
    environment: dict[str, str]


@dataclass(frozen=True)
class Timing:
    """`seconds` is the application's duration in its log. `process_seconds` adds the start of the JVM."""

    seconds: float
    process_seconds: float


@dataclass(frozen=True)
class Cluster:
    pythons: dict[str, str]
    work: Path
    deadline: float

    @contextmanager
    def submission(self, job: Job, conf: Conf, arguments: Sequence[str] = ()) -> Iterator[Submission]:
        """The `spark-submit` line for `job` under `conf`. Its event log goes to `events/` in its folder."""
        data = tables(self.work, job.suite, job.scale)
        if time.monotonic() > self.deadline:
            raise OutOfTime
        with tempfile.TemporaryDirectory(prefix="spark-", ignore_cleanup_errors=True) as name:
            scratch = Path(name)
            environment = isolated_spark(self.pythons[job.spark], scratch)
            (scratch / "events").mkdir()
            (scratch / "tables").symlink_to(data)
            program = shutil.copy(Path(__file__).with_name("run_queries.py"), scratch)
            logging = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": str(scratch / "events")}
            common = BASE | RESOURCES | LIGHT_DRIVER | logging
            settings = common | {"spark.app.name": job.name} | job.inherited | conf
            options = [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]
            program_line = [str(program), str(scratch / "tables"), job.queries, *arguments]
            yield Submission(
                [str(scratch / "bin/spark-submit"), *options, *program_line], scratch, environment
            )

    def run(
        self,
        job: Job,
        conf: Conf,
        *,
        keep_as: Path | None = None,
        longest_s: float = LONGEST_RUN_S,
        arguments: Sequence[str] = (),
    ) -> Timing | None:
        """`None` when the job fails, or takes longer than `longest_s`."""
        with self.submission(job, conf, arguments) as submission:
            started = time.monotonic()
            if not succeeds(submission, longest_s):
                return None
            process_seconds = time.monotonic() - started
            log = next((submission.folder / "events").glob("app-*"))
            timing = Timing(duration_s(log), round(process_seconds, 2))
            if keep_as:
                keep_as.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(log, keep_as)
            return timing


def succeeds(submission: Submission, longest_s: float) -> bool:
    process = subprocess.Popen(
        submission.command,
        cwd=submission.folder,
        env=submission.environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )
    try:
        return process.wait(longest_s) == 0
    except subprocess.TimeoutExpired:
        return False
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def duration_s(log: Path) -> float:
    """Read here, so that the product does not time itself."""
    with log.open() as lines:
        start, end = (
            json.loads(line)["Timestamp"] for line in lines if "SparkListenerApplication" in line[:50]
        )
    return float(end - start) / 1000
