"""Sets the advice from one log, `tune` and the search against each job's own settings, in paired runs."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from benches.timing import print_header, print_row
from benches.tuning import results, search
from benches.tuning.cluster import Cluster
from benches.tuning.jobs import Job
from lab.driver import properties
from lab.registry import Conf

TUNE_RUNS = 5
CONTENDERS = {
    "advice": "From one log",
    "tune": f"`tune`, {TUNE_RUNS} runs",
    "search": f"TPE, {search.TRIALS} runs",
}


@dataclass(frozen=True)
class Contest:
    cluster: Cluster
    binary: Path
    pairs: int

    def tune(self, job: Job) -> None:
        """It may try risky changes, as the search does."""
        if results.load(job, "tune"):
            return
        with self.cluster.submission(job, {}) as submission:
            flags = ["--trials", str(TUNE_RUNS), "--include-risky", "--format", "json", "-o", "tuned.conf"]
            command = [str(self.binary), "tune", *flags, "--", *submission.command]
            report = subprocess.check_output(command, cwd=submission.folder, env=submission.environment)
        settings = json.loads(report)["settings"]
        results.save(job, "tune", {"conf": {setting["key"]: setting["to"] for setting in settings}})

    def advise(self, job: Job, log: Path) -> None:
        def analyze(form: str) -> str:
            return subprocess.check_output([self.binary, "analyze", log, "--format", form], text=True)

        (app,) = json.loads(analyze("json"))["apps"]
        times = [app["expected_saving_ms"], *app["expected_saving_range_ms"]]
        promised, *ends = (round(time / app["duration_ms"], 3) for time in times)
        results.save(
            job, "advice", {"conf": properties(analyze("conf")), "promised": promised, "range": ends}
        )

    def run_pairs(self, job: Job) -> None:
        """Each round runs the job's own settings, and then each contender that lacks a pair."""
        log = self.cluster.work / "logs" / f"{job.name}.own"

        def lacking() -> dict[str, Conf]:
            return {
                name: conf for name, conf in contenders(job).items() if len(savings(job, name)) < self.pairs
            }

        while not results.load(job, "advice") or lacking():
            own = self.cluster.run(job, {}, keep_as=log)
            assert own, f"{job.name} fails under its own settings"
            if not results.load(job, "advice"):
                self.advise(job, log)
            # A round that has begun is finished, since a pair must meet the same machine.
            unhurried = Cluster(self.cluster.pythons, self.cluster.work, float("inf"))
            for name, conf in lacking().items():
                timing = unhurried.run(job, conf, keep_as=log.with_suffix(f".{name}"))
                pair = {
                    "name": name,
                    "conf": conf,
                    "own_s": own.seconds,
                    "seconds": timing and timing.seconds,
                }
                results.save(job, "pairs", [*(results.load(job, "pairs") or []), pair])


def contenders(job: Job) -> dict[str, Conf]:
    """Those that have settings to try."""
    ours = {name: (results.load(job, name) or {}).get("conf") for name in ("advice", "tune")}
    return {name: conf for name, conf in (ours | {"search": search.best_conf(job)}).items() if conf}


def savings(job: Job, name: str) -> list[float | None]:
    """For each pair under the contender's present settings, whoever chose them. `None` where it failed."""
    conf = contenders(job).get(name)
    pairs: list[Any] = results.load(job, "pairs") or []
    own = [pair for pair in pairs if pair["conf"] == conf]
    return [pair["seconds"] and 1 - pair["seconds"] / pair["own_s"] for pair in own]


def cell(job: Job, name: str) -> str:
    is_known = search.best_conf(job) is not None if name == "search" else results.load(job, name)
    if is_known and name not in contenders(job):
        return "no change"
    saved = savings(job, name)
    shares = [share for share in saved if share is not None]
    if len(shares) < len(saved):
        return "fails"
    return (
        f"{median(shares):.0%} ({min(shares):.0%} to {max(shares):.0%}, {len(shares)})"
        if shares
        else "not run"
    )


def report(jobs: list[Job]) -> None:
    print_header("Job", "Promised", *CONTENDERS.values())
    for job in jobs:
        advice = results.load(job, "advice")
        promised = "{:.0%} ({:.0%} to {:.0%})".format(advice["promised"], *advice["range"]) if advice else ""
        print_row(job.name, promised, *(cell(job, name) for name in CONTENDERS))
