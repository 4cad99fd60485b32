use facts::partition_count::{PartitionSource, can_adapt, is_adaptive_switch_on};
use facts::plan::nodes;
use facts::symptoms::median;
use foldhash::{HashMap, HashSet};
use model::StageKey;
use model::stage::Rdd;

use crate::prelude::*;
use crate::proposal::Value;
use crate::sizing::operator_times::OperatorTimes;
use crate::sizing::partition_count::{self, ChangeCountInCode, WAVES, fewest_tasks};

pub const DOC: Doc = Doc {
    title: "Launching tasks costs more than running them",
    symptom: "A stage has many waves of tasks that run for milliseconds, so scheduling and deserializing them takes \
              much of its time.",
    cost: "The time saved if the same rows go through a few tasks, so that fewer tasks are launched and set up. \
           The other stages that the same setting would merge count too.",
    remedy: "Use fewer partitions, but enough for the largest stage that uses the same setting. If the stages need \
             very different numbers, turn on AQE, which merges partitions for each stage.",
    false_alarms: "A scan of many small files has short tasks too, and is left out.",
};

thresholds! {
    /// The number of tasks. Below this, the stage is not reported.
    min_tasks: u64 = 100,
    /// The run time of the average task. Above this, the stage is not reported.
    max_task_time: Millis = Millis(100),
    /// The share of the tasks' time outside their run time. Below this, the stage is not reported.
    min_overhead_share: f64 = 0.3,
    /// The shuffle bytes of the average task. Above this, the stage is not reported.
    max_task_bytes: Bytes = Bytes::mib(1),
    /// The time lost. Below this, nothing is reported.
    min_time_lost: Millis = Millis::seconds(1),
}

pub fn check(cx: &Context, limits: &Thresholds, out: &mut Findings) {
    out.needs(cx, metric::RUN_TIME);
    let stages = cx.stages_where(|stage| {
        let tasks = stage.tasks.len() as u64;
        tasks >= limits.min_tasks.max(2 * WAVES * u64::from(stage.slots))
            && stage.mean_run_time() <= limits.max_task_time
            && stage.sum(metric::SHUFFLE_READ_BYTES) <= limits.max_task_bytes.times(tasks as f64)
            && stage.counts.succeeded * 2 > tasks
            && stage.tasks.records(metric::RUN_TIME)
            && overhead(stage).ratio(stage.task_time) >= limits.min_overhead_share
            && !scans_files(stage)
            && !lists_files(cx, stage)
    });
    let cost = cx.price_tasks(&stages, |stage| in_few_tasks(cx, stage));
    let Some(worst) = stages
        .first()
        .filter(|_| cost.time >= limits.min_time_lost && cx.matters(cost))
    else {
        return;
    };

    let cure = cure(cx, worst);
    let larger = merged_too(cx, &stages, cure.as_deref().unwrap_or_default());
    let summary = TinyTasks {
        larger_stage_count: larger.len(),
        place: Place::of(cx.run, worst),
        stage_count: stages.len(),
        tasks: worst.tasks.len(),
        mean_run_time_ms: worst.run_time.as_f64() / worst.tasks.len() as f64,
        overhead_share: overhead(worst).ratio(worst.task_time),
    };
    let all: Vec<_> = (stages.iter().copied())
        .chain(larger.iter().map(|&(stage, _)| stage))
        .collect();
    let cost = if larger.is_empty() {
        cost
    } else {
        let tasks_left: HashMap<_, _> = larger
            .iter()
            .map(|(stage, tasks)| (stage.key, *tasks))
            .collect();
        cx.price_tasks(&all, |stage| match tasks_left.get(&stage.key) {
            Some(&tasks) => without_spare_launches(cx, stage, tasks),
            None => in_few_tasks(cx, stage),
        })
    };
    let draft = Draft::new(cost, summary).stages(&all);
    out.add(match cure {
        Ok(proposals) => draft.propose_all(proposals),
        Err(remedy) => draft.remedy(remedy),
    });
}

/// The settings that cure it, or else what to do.
type Cure = Result<Vec<Proposal>, Explanation>;

fn cure(cx: &Context, stage: &StageFacts) -> Cure {
    match PartitionSource::of(cx, stage) {
        PartitionSource::Fixed(fixed_by) => {
            Err(ChangeCountInCode::new(stage, fixed_by, fewest_tasks(cx, stage)).into())
        }
        PartitionSource::SqlShuffle { merges: true, .. } | PartitionSource::FileScan { .. } => {
            let tasks = fewest_tasks(cx, stage);
            Err(TinyTasksReason::AqeDidNotMerge { tasks }.into())
        }
        source => fewer_tasks(cx, stage, source),
    }
}

fn in_few_tasks(cx: &Context, stage: &StageFacts) -> Vec<Millis> {
    let tasks = WAVES * u64::from(stage.slots.max(1));
    let work = work_on_rows(cx, stage);
    vec![work.times(1.0 / tasks as f64) + launch_time(stage); tasks as usize]
}

/// The stages with real work whose tasks `proposals` would at least halve, each with the tasks that it would have.
fn merged_too<'c, 'a>(
    cx: &'c Context<'a>,
    tiny: &[&StageFacts<'a>],
    proposals: &[Proposal],
) -> Vec<(&'c StageFacts<'a>, u64)> {
    let source = PartitionSource::of(cx, tiny[0]);
    let (PartitionSource::SqlShuffle { .. }, Some(change)) = (source, proposals.first()) else {
        return Vec::new();
    };
    let tasks_left = |stage: &StageFacts| match change.value {
        Value::Count(count) => count,
        _ => fewest_tasks(cx, stage),
    };
    let tiny: HashSet<_> = tiny.iter().map(|stage| stage.key).collect();
    let larger = cx.stages_where(|stage| {
        !tiny.contains(&stage.key)
            && !stage.parents.is_empty()
            && PartitionSource::of(cx, stage) == source
    });
    let counted = larger.into_iter().map(|stage| (stage, tasks_left(stage)));
    counted
        .filter(|&(stage, tasks)| 2 * tasks <= stage.tasks.len() as u64)
        .collect()
}

/// Its tasks stay as uneven as they were. A task's set-up takes at most about as long as its launch.
fn without_spare_launches(cx: &Context, stage: &StageFacts, tasks_left: u64) -> Vec<Millis> {
    let tasks = stage.tasks.len() as f64;
    let not_on_rows = (stage.task_time - work_on_rows(cx, stage)).times(1.0 / tasks);
    let per_task = not_on_rows.min(launch_time(stage).times(2.0));
    let saved = per_task.times(1.0 - tasks_left as f64 / tasks);
    stage
        .tasks
        .iter()
        .map(|task| task.duration() - saved)
        .collect()
}

fn scans_files(stage: &StageFacts) -> bool {
    let scans = |rdd: &Rdd| {
        rdd.name.ends_with("HadoopRDD") || rdd.scope.contains("Scan") && rdd.parents.is_empty()
    };
    stage.rdds.iter().any(scans) && stage.rdds.iter().all(|rdd| rdd.cache.is_none())
}

fn lists_files(cx: &Context, stage: &StageFacts) -> bool {
    let description = stage
        .job
        .and_then(|job| cx.run.jobs[job].description.as_ref());
    description.is_some_and(|text| text.starts_with("Listing leaf files"))
}

/// The typical task's time outside its run time. The first wave also fetches jars, which fewer tasks would not save.
fn launch_time(stage: &StageFacts) -> Millis {
    median(stage, |task| task.duration() - task.get(metric::RUN_TIME))
}

fn overhead(stage: &StageFacts) -> Millis {
    launch_time(stage)
        .times(stage.tasks.len() as f64)
        .min(stage.task_time - stage.run_time)
}

/// Even an empty SQL task sets up its operators, and that is part of its run time.
fn work_on_rows(cx: &Context, stage: &StageFacts) -> Millis {
    /// The plan does not show what its expressions cost.
    const LEAST_SHARE: f64 = 0.25;
    let after_launch = stage.task_time - overhead(stage);
    if !nodes::read_by(cx, stage).any(|exchange| exchange.rows().is_some()) {
        return after_launch;
    }
    let by_plan = OperatorTimes::of(cx, stage)
        .steps
        .into_iter()
        .map(|(_, time)| time);
    by_plan.sum::<Millis>().max(after_launch.times(LEAST_SHARE))
}

fn fewer_tasks(cx: &Context, stage: &StageFacts, source: PartitionSource) -> Cure {
    let key = source.count_key().unwrap_or(keys::SHUFFLE_PARTITIONS);
    let own_tasks = fewest_tasks(cx, stage);
    let (tasks, neediest) =
        partition_count::fewest_partitions(cx, stage, key).unwrap_or((own_tasks, stage.key));
    let is_worth_lowering = tasks.saturating_mul(2) <= stage.planned_tasks.into();
    let work = Explanation::from(TinyTasksReason::Work {
        stage: stage.key,
        work: stage.run_time,
        tasks: stage.planned_tasks,
    });

    let switch = if is_adaptive_switch_on(stage.settings, keys::ADAPTIVE) {
        keys::COALESCE
    } else {
        keys::ADAPTIVE
    };
    let aqe_applies = source != PartitionSource::RddShuffle && can_adapt(cx, stage);
    // AQE follows the volume from night to night, so it is the better cure unless someone turned it off.
    if aqe_applies && (!is_worth_lowering || !stage.settings.is_set(switch)) {
        let turn_on = Proposal::set(switch, true, work.and(TinyTasksReason::AqeMerges));
        let mut proposals = vec![turn_on.for_stage(stage)];
        proposals.extend(partition_count::limit_merging(cx));
        Ok(proposals)
    } else if is_worth_lowering {
        let why = work.and(TinyTasksReason::NeediestStage {
            neediest,
            tasks,
            slots: cx.replay.peak_slots(),
        });
        Ok(vec![Proposal::at_most(key, tasks, why).for_stage(stage)])
    } else {
        let remedy = TinyTasksReason::CountOfItsOwn {
            neediest,
            tasks,
            stage: stage.key,
            own_tasks,
        };
        Err(remedy.into())
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct TinyTasks {
    place: Place,
    stage_count: usize,
    tasks: usize,
    mean_run_time_ms: f64,
    overhead_share: f64,
    #[serde(default)]
    larger_stage_count: usize,
}

#[typetag::serde]
impl Statement for TinyTasks {}

impl fmt::Display for TinyTasks {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} ran {} of {:.1} ms each, and launching them took {} of their time{}.",
            self.place.capitalized(),
            plural(self.tasks, "task"),
            self.mean_run_time_ms,
            percent(self.overhead_share),
            and_others(self.stage_count)
        )?;
        if self.larger_stage_count > 0 {
            let stages = plural(self.larger_stage_count, "larger stage");
            write!(f, " The same setting gave too many tasks to {stages}.")?;
        }
        Ok(())
    }
}

#[derive(Debug, Serialize, Deserialize)]
enum TinyTasksReason {
    Work {
        stage: StageKey,
        work: Millis,
        tasks: u32,
    },
    AqeMerges,
    AqeDidNotMerge {
        tasks: u64,
    },
    NeediestStage {
        neediest: StageKey,
        tasks: u64,
        slots: u32,
    },
    CountOfItsOwn {
        neediest: StageKey,
        tasks: u64,
        stage: StageKey,
        own_tasks: u64,
    },
}

#[typetag::serde]
impl Statement for TinyTasksReason {}

impl fmt::Display for TinyTasksReason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Work { stage, work, tasks } => write!(
                f,
                "Stage {stage} has {work} of work in {}.",
                plural(tasks, "task")
            ),
            Self::AqeMerges => write!(
                f,
                "AQE merges small partitions stage by stage, and leaves the large stages theirs."
            ),
            Self::AqeDidNotMerge { tasks } => write!(
                f,
                "AQE did not merge these partitions: its sizes are set low, or the query is cached or turned into an \
                 RDD. Set the partition count to {tasks} for this query alone."
            ),
            Self::NeediestStage {
                neediest,
                tasks,
                slots,
            } => write!(
                f,
                "Among the stages that use this setting, stage {neediest} needs the most tasks: {} give {WAVES} \
                 waves or more on {}, with no spill.",
                plural(tasks, "task"),
                plural(slots, "slot")
            ),
            Self::CountOfItsOwn {
                neediest,
                tasks,
                stage,
                own_tasks,
            } => write!(
                f,
                "Stage {neediest} needs {} under the same setting. Give the small shuffle before stage {stage} a count \
                 of its own, such as {own_tasks}.",
                plural(tasks, "task")
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use model::sample::{RunBuilder, StageBuilder};

    use crate::keys;
    use crate::testing::*;

    fn tiny(run_ms: u64) -> StageBuilder {
        let task = sample::task(10 + run_ms).with(metric::RUN_TIME, Millis(run_ms));
        shuffled(2000).tasks(2000, task.with(metric::SHUFFLE_READ_BYTES, Bytes(500)))
    }

    fn advice(run: RunBuilder) -> Vec<String> {
        changes(&check("tiny-tasks", &run.build()))
    }

    #[test]
    fn partitions_fall_to_two_waves() {
        assert_eq!(
            advice(cluster(2000).stage(tiny(1))),
            ["spark.sql.shuffle.partitions=8"]
        );
    }

    #[test]
    fn but_not_below_what_another_stage_needs_to_stay_in_memory() {
        let task = reading(2, 1).with(metric::PEAK_EXECUTION_MEMORY, Bytes::mib(10));
        let run = cluster(2000)
            .stage(tiny(1))
            .stage(shuffled(2000).tasks(2000, task));
        assert_eq!(advice(run), ["spark.sql.shuffle.partitions=152"]);
    }

    #[test]
    fn stages_that_want_opposite_things_get_aqe() {
        let run = cluster(2000)
            .executors(1, 4)
            .stage(tiny(1))
            .stage(shuffled(2000).tasks(2000, reading(10, 60)));
        assert_eq!(advice(run), [format!("{}=true", keys::ADAPTIVE)]);
    }

    #[test]
    fn the_price_has_every_stage_that_the_setting_merges() {
        let lost = |run: RunBuilder| check("tiny-tasks", &run.build()).findings[0].time_lost;
        let working = sample::task(210).with(metric::RUN_TIME, Millis(200));
        let alone = lost(cluster(2000).stage(tiny(1)));
        let both = cluster(2000)
            .stage(tiny(1))
            .stage(shuffled(2000).tasks(2000, working));
        // 1,800 launches of 10 ms are spared, on 4 slots.
        assert_eq!(lost(both) - alone, Millis(4500));
    }

    #[test]
    fn a_larger_stage_is_priced_at_the_count_that_it_would_get() {
        let lost_beside = |run_ms: &[u64]| {
            let stages = run_ms.iter().map(|&ms| {
                let task = sample::task(ms + 10).with(metric::RUN_TIME, Millis(ms));
                shuffled(2000).tasks(2000, task)
            });
            let run = stages.fold(
                cluster(2000).stage(tiny(1)).stage(tiny(1)),
                RunBuilder::stage,
            );
            check("tiny-tasks", &run.build()).findings[0].time_lost
        };
        // The needier stage keeps the count at 200, so each is spared 1,800 launches.
        assert_eq!(lost_beside(&[110, 200]) - lost_beside(&[]), Millis(9000));
    }

    #[test]
    fn short_tasks_that_launch_fast_are_fine() {
        assert_eq!(
            check("tiny-tasks", &cluster(2000).stage(tiny(60)).build()).findings,
            []
        );
    }
}
