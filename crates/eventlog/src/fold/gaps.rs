//! Notices dropped events. Spark drops them when its listener queue is full, and leaves no marker.

use model::units::plural;
use model::{Hole, Run, Stage, StageStatus};

#[derive(Default)]
pub struct Gaps {
    pub tasks_never_started: u64,
    pub stages_never_submitted: u64,
    pub jobs_never_started: u64,
}

/// Those of a run that has been read to its end.
pub struct AllGaps {
    seen: Gaps,
    /// How many jobs left no event at all, and when.
    missing_jobs: Vec<(u64, Hole)>,
}

impl Gaps {
    pub fn finish(self, run: &Run) -> AllGaps {
        AllGaps {
            seen: self,
            missing_jobs: missing_jobs(run),
        }
    }
}

impl AllGaps {
    pub fn warning(&self, run: &Run, is_damaged: bool) -> Option<String> {
        let short = run.stages.iter().filter(|stage| lacks_tasks(run, stage));
        let unended = short
            .clone()
            .map(|stage| u64::from(stage.planned_tasks) - stage.counts.succeeded)
            .sum();
        let first_short = short
            .map(|stage| format!(" (first in stage {})", stage.key))
            .next();
        let lost = [
            (unended, "task end", first_short.unwrap_or_default()),
            (self.seen.tasks_never_started, "task start", String::new()),
            (
                self.seen.stages_never_submitted,
                "stage submission",
                String::new(),
            ),
            (self.seen.jobs_never_started, "job start", String::new()),
            (
                self.missing_jobs.iter().map(|(count, _)| count).sum(),
                "whole job",
                String::new(),
            ),
        ];
        let lost: Vec<_> = lost
            .into_iter()
            .filter(|(count, ..)| *count > 0)
            .map(|(count, what, place)| plural(count, what) + &place)
            .collect();
        let cause = if is_damaged {
            ""
        } else {
            "; Spark drops events when spark.scheduler.listenerbus.eventqueue.capacity is too small for a burst"
        };
        (!lost.is_empty() && !run.compacted).then(|| {
            format!(
                "events are missing, so totals may be too low: {}{cause}",
                lost.join(", ")
            )
        })
    }
}

/// Spark numbers its jobs and its tasks from 0.
fn missing_jobs(run: &Run) -> Vec<(u64, Hole)> {
    let mut jobs: Vec<_> = run.jobs.iter().collect();
    jobs.sort_by_key(|job| job.id);
    let mut missing = Vec::new();
    for pair in jobs.windows(2).filter(|pair| pair[1].id - pair[0].id > 1) {
        let (earlier, later) = (pair[0], pair[1]);
        if let (Some(from), Some(to)) = (
            earlier.completed.or(earlier.submitted),
            later.submitted.or(later.completed),
        ) {
            missing.push((
                u64::from(later.id - earlier.id - 1),
                Hole {
                    from: from.min(to),
                    to,
                },
            ));
        }
    }
    // A job with no partitions may take a number and log nothing, but it takes no task numbers.
    let lacks_task_numbers = || {
        let tasks = || run.stages.iter().flat_map(|stage| stage.tasks.iter());
        let numbered = tasks()
            .map(|task| task.id.saturating_add(1))
            .max()
            .unwrap_or(0);
        numbered.saturating_sub(tasks().count() as u64)
            >= missing.iter().map(|(count, _)| count).sum()
    };
    if !missing.is_empty() && lacks_task_numbers() {
        missing
    } else {
        Vec::new()
    }
}

fn lacks_tasks(run: &Run, stage: &Stage) -> bool {
    stage.status == StageStatus::Complete
        && stage.counts.succeeded < stage.planned_tasks.into()
        // A retry may be finished by the tasks of another attempt.
        && run.attempts(stage.key.id).len() == 1
}

/// `lost` are those where the text is damaged. To them come the stages and jobs that show dropped events.
pub fn holes(run: &Run, gaps: &AllGaps, mut lost: Vec<Hole>, lacks_start: bool) -> Vec<Hole> {
    let short = run.stages.iter().filter(|stage| lacks_tasks(run, stage));
    lost.extend(
        short
            .filter_map(Stage::span)
            .map(|(from, to)| Hole { from, to }),
    );
    let without_start = run.jobs.iter().filter(|job| job.submitted.is_none());
    lost.extend(
        without_start
            .filter_map(|job| job.completed)
            .map(|at| Hole { from: at, to: at }),
    );
    lost.extend(gaps.missing_jobs.iter().map(|&(_, hole)| hole));
    let start = run.app.started;
    if lacks_start {
        lost.push(Hole {
            from: start,
            to: start,
        });
    }
    if run.compacted {
        // Compaction keeps only what was still running, up to the first part that it left alone.
        let jobs = run.jobs.iter().filter(|job| job.logged_at.file > 0);
        let to = jobs
            .filter_map(|job| job.submitted)
            .min()
            .unwrap_or(run.app.ended);
        lost.push(Hole { from: start, to });
    }
    lost.sort_unstable();
    let mut holes: Vec<Hole> = Vec::new();
    for hole in lost {
        match holes.last_mut() {
            Some(last) if hole.from <= last.to => last.to = last.to.max(hole.to),
            _ => holes.push(hole),
        }
    }
    holes
}
