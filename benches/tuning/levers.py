"""Tests each lever apart on the jobs that rules are built on.

Levers that a session can set take turns in one warm application, between two passes with no change.
That leaves out the JVM's warm-up, which on two cores would drown what holds on a cluster.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benches.timing import print_header, print_row
from benches.tuning import results
from benches.tuning.cluster import Cluster
from benches.tuning.jobs import Job
from lab.registry import Conf

BLOOM_FILTER = "spark.sql.optimizer.runtime.bloomFilter"
OF_SESSION = {
    "Hash joins": {"spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": "64m"},
    "Bloom filters from tables up to 10m": {f"{BLOOM_FILTER}.applicationSideScanSizeThreshold": "16m"},
    "Bloom filters from tables up to 128m": {
        f"{BLOOM_FILTER}.applicationSideScanSizeThreshold": "16m",
        f"{BLOOM_FILTER}.creationSideThreshold": "128m",
    },
    "16 shuffle partitions": {"spark.sql.shuffle.partitions": "16"},
    "2,000 shuffle partitions": {"spark.sql.shuffle.partitions": "2000"},
    "400 shuffle partitions": {"spark.sql.shuffle.partitions": "400"},
    "An advisory size of 16m": {"spark.sql.adaptive.advisoryPartitionSizeInBytes": "16m"},
    "Adaptive broadcasts up to 48m": {"spark.sql.adaptive.autoBroadcastJoinThreshold": "48m"},
    "Splits of 64m": {"spark.sql.files.maxPartitionBytes": "64m"},
}
UNDOING = {
    "spark.sql.adaptive.enabled": {
        "AQE on": {"spark.sql.adaptive.enabled": "true"},
        "200 shuffle partitions": {"spark.sql.shuffle.partitions": "200"},
        "16 shuffle partitions": OF_SESSION["16 shuffle partitions"],
    },
    "spark.sql.autoBroadcastJoinThreshold": {
        "Broadcasts on": {"spark.sql.autoBroadcastJoinThreshold": "10m"},
        "Adaptive broadcasts up to 10m": {"spark.sql.adaptive.autoBroadcastJoinThreshold": "10m"},
        "Hash joins": OF_SESSION["Hash joins"],
    },
}
OF_EXECUTOR = {
    "The parallel collector": {"spark.executor.extraJavaOptions": "-XX:+UseParallelGC"},
    "The zstd codec": {"spark.io.compression.codec": "zstd"},
    "Two executors of one core": {"spark.executor.cores": "1", "spark.executor.memory": "1g"},
}


def session_levers(job: Job) -> dict[str, Conf]:
    return next((UNDOING[key] for key in job.inherited if key in UNDOING), OF_SESSION)


def query_seconds(log: Path) -> Iterator[float]:
    started: dict[int, Any] = {}
    with log.open() as lines:
        for event in (json.loads(line) for line in lines if "SparkListenerSQLExecution" in line[:80]):
            if "description" in event:
                started[event["executionId"]] = event
            elif (start := started[event["executionId"]])["description"].startswith("q"):
                yield (event["time"] - start["time"]) / 1000


def run(cluster: Cluster, job: Job) -> None:
    sittings = results.load(job, "levers") or []
    count = len(job.queries.split(","))
    log = cluster.work / "logs" / f"{job.name}.levers"

    def passes(conf: Conf, settings: list[Conf]) -> list[list[float]]:
        """The seconds of each query in each pass, after one to warm up."""
        assert cluster.run(job, conf, keep_as=log, arguments=[json.dumps([{}, *settings])])
        seconds = list(query_seconds(log))
        return [seconds[at : at + count] for at in range(count, len(seconds), count)]

    def missing(levers: dict[str, Conf]) -> dict[str, Conf]:
        done = {name for sitting in sittings for name in sitting["levers"]}
        return {name: conf for name, conf in levers.items() if name not in done}

    def keep(first: list[float], levers: dict[str, list[float]], last: list[float]) -> None:
        sittings.append({"first": first, "levers": levers, "last": last})
        results.save(job, "levers", sittings)

    if levers := missing(session_levers(job)):
        first, *tried, last = passes({}, [{}, *levers.values(), {}])
        keep(first, dict(zip(levers, tried, strict=True)), last)
    if not job.inherited and (levers := missing(OF_EXECUTOR)):
        (first,), *others, (last,) = (passes(conf, [{}]) for conf in [{}, *levers.values(), {}])
        keep(first, {name: seconds for name, (seconds,) in zip(levers, others, strict=True)}, last)


def report(jobs: list[Job]) -> None:
    """Each lever is set against the line from the first pass to the last, since a JVM goes on warming up."""
    print_header("Job", "Lever", "Time saved on each query")
    for job in jobs:
        for sitting in results.load(job, "levers") or []:
            for place, (name, seconds) in enumerate(sitting["levers"].items(), start=1):
                way = place / (len(sitting["levers"]) + 1)
                times = zip(sitting["first"], seconds, sitting["last"], strict=True)
                saved = (f"{1 - now / (first + way * (last - first)):.0%}" for first, now, last in times)
                print_row(job.name, name, ", ".join(saved))
