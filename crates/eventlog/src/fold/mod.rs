//! Builds a run from its events, taken in order.

mod cache;
mod clock;
mod executors;
mod gaps;
mod jobs;
mod overrides;
mod queries;
mod running;
mod stages;

use std::ops::RangeInclusive;

use cache::Cache;
use clock::Clock;
use executors::Executors;
use gaps::Gaps;
use jobs::Jobs;
use model::executor::Removal;
use model::secrets::Known;
use model::{App, ExecutorRef, LogLine, Run, Stage, TaskError, Timestamp};
use overrides::Overrides;
use queries::Queries;
use rayon::prelude::*;
use stages::Stages;

use crate::damage::Damage;
use crate::event::{AppStart, Event, JobStart, QueryStart};
use crate::plan::{Linked, PlanWork};
use crate::task::{Ending, NO_ATTEMPT, TaskEnd, TaskStart};

#[derive(Default)]
pub struct Fold {
    run: Run,
    clock: Clock,
    /// The inner `None` is an event without a time.
    started: Option<Option<Timestamp>>,
    ended: Option<Option<Timestamp>>,
    /// Databricks never writes an end.
    is_databricks: bool,
    executors: Executors,
    stages: Stages,
    jobs: Jobs,
    queries: Queries,
    job_overrides: Overrides,
    query_overrides: Overrides,
    cache: Cache,
    gaps: Gaps,
    secrets: Known,
}

impl Fold {
    /// `run` has what is known before any event: the log's name and its files.
    pub fn new(run: Run) -> Self {
        Self {
            run,
            ..Self::default()
        }
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Whether two logs were joined into one file, and this event opens the second.
    pub fn opens_another_run(&self, event: &Event) -> bool {
        match event {
            Event::LogStart {
                is_databricks: false,
                ..
            } => self.ended.is_some(),
            Event::AppStart(start) => self.started.is_some_and(|started| started != start.at),
            _ => false,
        }
    }

    /// Events are missing here.
    pub fn lose_events(&mut self) {
        self.clock.lose_events();
    }

    /// Names whole files of the log that are missing.
    pub fn note_missing_parts(&mut self, parts: RangeInclusive<u64>) {
        let (first, last) = parts.into_inner();
        self.run.warnings.push(if first == last {
            format!("part {first} of the log is missing, with its events")
        } else {
            format!("parts {first} to {last} of the log are missing, with their events")
        });
    }

    pub fn take_plans(&mut self) -> Vec<PlanWork> {
        std::mem::take(&mut self.queries.ready)
    }

    #[inline]
    pub fn start_task(&mut self, task: &TaskStart, names: &[u8]) {
        let executor = self.executor_of(task, names);
        if task.stage.attempt != NO_ATTEMPT {
            self.stages.start_task(task, executor);
        }
    }

    #[inline]
    pub fn end_task(&mut self, end: &mut TaskEnd, names: &[u8], logged_at: LogLine) {
        let executor = self.executor_of(&end.task, names);
        if end.task.stage.attempt == NO_ATTEMPT {
            return;
        }
        if let Ending::Error(fault) = &mut end.ending
            && let TaskError::FetchFailed { served_by, .. } = &mut fault.error
        {
            *served_by = fault
                .served_by
                .as_ref()
                .map(|(id, host)| self.executors.find(id, host));
        }
        let stage = self
            .stages
            .end_task(end, executor, logged_at, &mut self.gaps);
        if let Some(peaks) = end.samples.peaks() {
            self.executors.at(executor).peaks.raise_to(&peaks);
            stage
                .into_iter()
                .for_each(|stage| stage.peaks.raise_to(&peaks));
        }
    }

    #[inline]
    fn executor_of(&mut self, task: &TaskStart, names: &[u8]) -> ExecutorRef {
        self.clock.see(Some(task.info.finished));
        self.executors
            .find(&names[task.executor.clone()], &names[task.host.clone()])
    }

    pub fn apply(&mut self, event: Event, logged_at: LogLine) {
        match event {
            Event::LogStart {
                version,
                is_databricks,
                ..
            } => {
                self.is_databricks |= is_databricks;
                self.run.version = version.as_ref().and_then(|version| version.parse().ok());
                self.run.app.spark_version = version;
            }
            Event::AppStart(start) => {
                let AppStart {
                    app:
                        App {
                            id,
                            attempt,
                            name,
                            user,
                            ..
                        },
                    at,
                } = start;
                self.run.app = App {
                    id,
                    attempt,
                    name,
                    user,
                    ..std::mem::take(&mut self.run.app)
                };
                self.started = Some(at);
                self.clock.see(at);
            }
            Event::AppEnd { at, exit_code } => {
                (self.ended, self.run.app.exit_code) = (Some(at), exit_code);
                self.clock.see(at);
            }
            Event::Environment(environment) => {
                self.secrets.merge(environment.secrets);
                self.run.hadoop = environment.hadoop;
                self.run.submit_command = environment.submit_command;
                (self.run.environment, self.run.java_version) =
                    (environment.settings, environment.java_version);
                (self.job_overrides, self.query_overrides) = Default::default();
            }
            Event::Profile(profile) => self.run.resource_profiles.push(profile),
            Event::ExecutorAdded(added) => {
                self.clock.see(added.at);
                self.executors.add(added);
            }
            Event::ExecutorRemoved { id, at, reason } => {
                self.clock.see(at);
                self.executors.remove(
                    &id,
                    Removal {
                        at: at.unwrap_or(self.clock.now()),
                        reason,
                        logged_at,
                    },
                );
            }
            Event::ExecutorPool(pool) => self.executors.size(&pool),
            Event::StageSamples(sampled) => {
                let Some(peaks) = sampled.samples.peaks() else {
                    return;
                };
                let executor = self.executors.named(&sampled.executor, b"");
                executor.peaks.raise_to(&peaks);
                if executor.cores > 0 || !executor.is_driver() {
                    let stage = self.stages.find(sampled.stage);
                    self.stages.list[stage].peaks.raise_to(&peaks);
                }
            }
            Event::Block(block) => self.cache.update(&block),
            Event::Unpersist(rdd) => self.cache.unpersist(rdd),
            Event::JobStart(start) => self.start_job(start, logged_at),
            Event::JobEnd(end) => {
                self.clock.see(end.at);
                self.jobs.end(end, logged_at, &mut self.gaps);
            }
            Event::StageSubmitted(stage) => self.submit_stage(Stage {
                logged_at,
                ..*stage
            }),
            Event::StageCompleted(end) => {
                self.clock.see(end.completed);
                let stage = self.stages.find(end.outline.key);
                self.queries
                    .record(self.stages.list[stage].query, &end.accumulators);
                self.stages.complete(end, logged_at, &mut self.gaps);
            }
            Event::QueryStart(QueryStart {
                mut query,
                plan,
                settings,
            }) => {
                self.clock.see(Some(query.started));
                query.overrides =
                    self.query_overrides
                        .of(settings, &self.run.environment, &mut self.secrets);
                self.queries.start(query, plan, logged_at);
            }
            Event::Replan { query, plan } => self.queries.replan(query, plan, logged_at),
            Event::DriverMetrics { query, values } => {
                self.queries.record(self.queries.find(query), &values)
            }
            Event::QueryEnd { query, at, error } => {
                self.clock.see(at);
                let Some(query) = self.queries.find(query) else {
                    return;
                };
                (
                    self.queries.list[query].ended,
                    self.queries.list[query].error,
                ) = (at, error);
                self.queries.close(query, &mut self.stages);
            }
            Event::Progress(batch) => {
                self.clock.see(Some(batch.triggered + batch.duration));
                self.run.streaming_batches.push(batch);
            }
        }
    }

    fn start_job(
        &mut self,
        JobStart {
            mut job,
            query_id,
            stages,
            settings,
        }: JobStart,
        logged_at: LogLine,
    ) {
        self.clock.see(job.submitted);
        (job.query, job.logged_at) = (query_id.and_then(|id| self.queries.find(id)), logged_at);
        for stage in stages {
            self.stages.announce(stage);
        }
        let mut overrides =
            self.job_overrides
                .of(settings, &self.run.environment, &mut self.secrets);
        if let Some(query) = job.query.filter(|_| overrides.is_empty()) {
            overrides = self.queries.list[query].overrides.clone();
        }
        self.jobs.start(job, overrides);
    }

    fn submit_stage(&mut self, mut stage: Stage) {
        self.clock.see(stage.submitted);
        stage.job = self.jobs.owner_of(stage.key.id);
        if let Some(job) = stage.job {
            (stage.query, stage.overrides) =
                (self.jobs.list[job].query, self.jobs.overrides[job].clone());
        }
        let query = stage.query;
        let at = self.stages.submit(stage);
        if let Some(query) = query {
            self.queries.add_stage(query, at);
        }
    }

    /// `plans` are those that workers took, in any order. `end` is the log's last line.
    pub fn finish(mut self, mut plans: Vec<Linked>, mut damage: Damage, end: LogLine) -> Run {
        self.queries.close_all(&mut self.stages);
        plans.par_extend(self.take_plans().into_par_iter().map(PlanWork::link));
        plans.sort_unstable_by_key(|linked| linked.query);
        for linked in plans {
            match linked.plan {
                Ok(plan) => self.queries.list[linked.query].plan = plan,
                Err(error) => damage.note(
                    linked.logged_at,
                    format!("a query's plan was left out: {error}"),
                ),
            }
            for (stage, operators) in linked.stages {
                self.stages.list[stage].operators = operators;
            }
        }
        let mut run = self.run;
        let (first, last) = self.clock.span();
        run.app.started = self.started.flatten().unwrap_or(first);
        run.app.ended = self.ended.flatten().unwrap_or(last).max(run.app.started);
        run.app.has_end = self.ended.is_some();
        run.platform_logs_no_end = self.is_databricks;
        run.stages = self.stages.finish(run.app.ended);
        (run.jobs, run.queries, run.executors) =
            (self.jobs.list, self.queries.list, self.executors.list);
        (run.cached_rdds, run.unpersisted_rdds) = self.cache.finish();
        let all_gaps = self.gaps.finish(&run);
        let gaps = all_gaps.warning(&run, !damage.is_empty() || !run.warnings.is_empty());
        run.holes = gaps::holes(
            &run,
            &all_gaps,
            self.clock.into_holes(),
            self.started.is_none(),
        );
        if self.started.is_none() {
            name_from_settings(&mut run);
            run.warnings.push(
                "the log has no start event, so the run may have begun earlier than it shows"
                    .into(),
            );
        }
        if self.ended.is_none() && !self.is_databricks {
            damage.note(
                end,
                "the log stops with no end event: the run is going on or was killed, or the log is cut"
                    .into(),
            );
        }
        run.warnings.extend(damage.warnings(&run.files).chain(gaps));
        self.secrets.mask_in(&mut run);
        run.secrets = self.secrets;
        run
    }
}

fn name_from_settings(run: &mut Run) {
    run.app.id = run.environment.get("spark.app.id").cloned();
    run.app.name = run
        .environment
        .get("spark.app.name")
        .cloned()
        .unwrap_or_default();
}
