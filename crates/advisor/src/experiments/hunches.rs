//! Settings whose worth depends on the hardware or on Spark's estimates, which a log does not show.

use facts::memory::round_down;
use facts::partition_count::PartitionSource;
use facts::plan::nodes;
use foldhash::HashSet;

use super::Idea;
use crate::prelude::*;
use crate::sizing::collector::{Collector, CollectorKind};
use crate::sizing::join_sides::{self, Side};
use crate::sizing::partition_count::{self, EVEN_WAVES, fewest_partitions};

const CODEC: &str = "spark.io.compression.codec";
const DEFAULT_BROADCAST_THRESHOLD: Bytes = Bytes::mib(10);
/// Spark compares it with the size of files, and their rows can take ten times that in memory.
const LARGEST_BROADCAST_THRESHOLD: Bytes = Bytes::mib(128);
const DEFAULT_PARTITIONS: u64 = 200;
/// A lower partition count still suits this many times the data.
const ROOM_TO_GROW: u64 = 2;
const SHORTEST_TASK_TO_SPLIT: Millis = Millis::seconds(1);
/// A full collection of a larger heap can outlast the heartbeat.
const LARGEST_PARALLEL_HEAP: Bytes = Bytes::gib(16);

pub(super) fn all(cx: &Context) -> Vec<Idea> {
    [
        broadcasts_on,
        larger_broadcasts,
        fewer_partitions,
        fewer_partitions_than_the_default,
        smaller_partitions,
        parallel_collector,
        denser_codec,
    ]
    .into_iter()
    .filter_map(|hunch: fn(&Context) -> Option<Idea>| hunch(cx))
    .collect()
}

/// The run time that goes with so much task time.
fn as_run_time(cx: &Context, task_time: Millis) -> Millis {
    let whole = cx.stages.iter().map(|stage| stage.task_time).sum();
    cx.replay.busy_time().times(task_time.ratio(whole))
}

fn broadcasts_on(cx: &Context) -> Option<Idea> {
    let has_small_side = |join| {
        join_sides::buildable(join).is_some_and(|mut sides| {
            sides.any(|(side, _)| side.size <= DEFAULT_BROADCAST_THRESHOLD)
        })
    };
    let stages = cx.stages_where(|stage| {
        stage.settings.bytes(keys::BROADCAST_THRESHOLD) == Some(Bytes::ZERO)
            && nodes::run_by(cx, stage).any(has_small_side)
    });
    let turn_on = Proposal::set(
        keys::BROADCAST_THRESHOLD,
        DEFAULT_BROADCAST_THRESHOLD,
        Hunch::BroadcastsOn,
    );
    Some(Idea {
        name: "broadcasts-on",
        hoped: as_run_time(cx, stages.iter().map(|stage| stage.task_time).sum()),
        proposals: vec![
            turn_on
                .for_stage(stages.first()?)
                .risky(Hunch::BroadcastsWereTurnedOff),
        ],
    })
}

/// AQE can broadcast a side only after both have been shuffled. The planner spares the shuffle, but goes by estimates.
fn larger_broadcasts(cx: &Context) -> Option<Idea> {
    let limit = round_down(join_sides::largest_broadcast(cx)?.min(LARGEST_BROADCAST_THRESHOLD));
    let spares_a_shuffle = |small: Side, large: Side| {
        // Spark's estimate of anything more than a filtered table is far too high.
        let is_a_table = (small.exchange.chain()).any(|node| node.children().next().is_none());
        is_a_table && small.size <= limit && large.size >= small.size.times(2.0)
    };
    let (mut spared, mut first) = (HashSet::default(), None);
    for stage in cx.stages_where(|stage| {
        let today = stage.settings.bytes(keys::BROADCAST_THRESHOLD);
        today.is_some_and(|today| !today.is_zero() && today.times(2.0) <= limit)
    }) {
        let choices = nodes::run_by(cx, stage).filter_map(join_sides::shuffled_for);
        for (_, large) in choices.flatten().filter(|&(a, b)| spares_a_shuffle(a, b)) {
            spared.insert((stage.query, large.exchange.at));
            first.get_or_insert(stage);
        }
    }
    let writers = cx.stages.iter().filter(|stage| {
        let written = stage.operators.writes;
        written.is_some_and(|exchange| spared.contains(&(stage.query, exchange)))
    });
    let raise = Proposal::at_least(keys::BROADCAST_THRESHOLD, limit, Hunch::LargerBroadcasts);
    Some(Idea {
        name: "larger-broadcasts",
        hoped: as_run_time(cx, writers.map(|stage| stage.task_time).sum()).times(0.25),
        proposals: vec![raise.for_stage(first?)],
    })
}

fn fewer_partitions(cx: &Context) -> Option<Idea> {
    let (key, stage, wanted) = spare_partitions(cx, DEFAULT_PARTITIONS)?;
    Some(Idea {
        name: "fewer-partitions",
        hoped: time_of_shuffle_writers(cx).times(0.12),
        proposals: vec![Proposal::at_most(key, wanted, Hunch::FewerPartitions).for_stage(stage)],
    })
}

fn fewer_partitions_than_the_default(cx: &Context) -> Option<Idea> {
    let (key, stage, wanted) = spare_partitions(cx, 1)?;
    let lower = Proposal::at_most(key, wanted, Hunch::FewerPartitions).for_stage(stage);
    (wanted < DEFAULT_PARTITIONS).then(|| Idea {
        name: "fewer-partitions",
        hoped: time_of_shuffle_writers(cx).times(0.15),
        proposals: vec![lower.risky(Hunch::CountDoesNotGrow)],
    })
}

/// AQE merges small partitions for the tasks that read them, but the tasks that write still pay for each.
///
/// The key, a stage that it governs, and a count of `floor` or more that is at most half of today's.
fn spare_partitions<'c, 'a>(
    cx: &'c Context<'a>,
    floor: u64,
) -> Option<(&'static str, &'c StageFacts<'a>, u64)> {
    let count_of = |stage: &StageFacts| match PartitionSource::of(cx, stage) {
        PartitionSource::SqlShuffle {
            key, partitions, ..
        } => Some((key, partitions)),
        _ => None,
    };
    let readers = cx.stages_where(|stage| !stage.parents.is_empty() && count_of(stage).is_some());
    let stage = *readers.first()?;
    let (key, today) = count_of(stage)?;
    // AQE should still be able to give each stage the tasks that it has.
    let merged = readers.iter().filter(|stage| is_merged_by_aqe(cx, stage));
    let needed = merged
        .map(|stage| u64::from(stage.planned_tasks))
        .fold(fewest_partitions(cx, stage, key)?.0, u64::max);
    let wanted = (ROOM_TO_GROW * needed).max(floor);
    (2 * wanted <= today).then_some((key, stage, wanted))
}

fn is_merged_by_aqe(cx: &Context, stage: &StageFacts) -> bool {
    matches!(
        PartitionSource::of(cx, stage),
        PartitionSource::SqlShuffle { merges: true, .. }
    )
}

fn time_of_shuffle_writers(cx: &Context) -> Millis {
    let writers = cx.stages.iter().filter(|stage| stage.is_map);
    as_run_time(cx, writers.map(|stage| stage.task_time).sum())
}

/// AQE merges a shuffle into one or two waves of large tasks, which end unevenly and sort slowly.
fn smaller_partitions(cx: &Context) -> Option<Idea> {
    let wanted = |stage: &StageFacts| EVEN_WAVES * u64::from(stage.slots);
    let stages = cx.stages_where(|stage| {
        stage.mean_run_time() >= SHORTEST_TASK_TO_SPLIT
            && 2 * u64::from(stage.planned_tasks) <= wanted(stage)
            && is_merged_by_aqe(cx, stage)
    });
    let longest = stages.first()?;
    Some(Idea {
        name: "smaller-partitions",
        hoped: as_run_time(cx, stages.iter().map(|stage| stage.task_time).sum()).times(0.2),
        proposals: partition_count::at_least(
            cx,
            longest,
            wanted(longest),
            Hunch::SmallerPartitions,
        ),
    })
}

fn parallel_collector(cx: &Context) -> Option<Idea> {
    let own = cx.settings.own_java_options();
    let is_chosen = |options: &str| options.contains("GC");
    if Collector::of(cx).kind != CollectorKind::G1
        || is_chosen(&own)
        || is_chosen(cx.settings.default_java_options())
        || cx.memory.heap? > LARGEST_PARALLEL_HEAP
    {
        return None;
    }
    let options = format!("{own} -XX:+UseParallelGC");
    Some(Idea {
        name: "parallel-collector",
        hoped: cx.replay.busy_time().times(0.05),
        proposals: vec![Proposal::set(
            keys::EXECUTOR_JAVA_OPTIONS,
            options.trim(),
            Hunch::ParallelCollector,
        )],
    })
}

fn denser_codec(cx: &Context) -> Option<Idea> {
    let moving = |stage: &StageFacts| {
        stage.sum(metric::FETCH_WAIT) + stage.sum(metric::SHUFFLE_WRITE_TIME).to_millis()
    };
    let in_tasks: Millis = cx.stages.iter().map(|stage| stage.task_time).sum();
    // zstd saves about a third of the bytes, and costs a few percent of the task time.
    let gain = cx
        .stages
        .iter()
        .map(moving)
        .sum::<Millis>()
        .times(1.0 / 3.0)
        - in_tasks.times(0.04);
    (cx.settings.get(CODEC)?.value != "zstd").then(|| Idea {
        name: "denser-codec",
        hoped: as_run_time(cx, gain),
        proposals: vec![Proposal::set(CODEC, "zstd", Hunch::DenserCodec)],
    })
}

#[derive(Debug, Serialize, Deserialize)]
enum Hunch {
    BroadcastsOn,
    BroadcastsWereTurnedOff,
    LargerBroadcasts,
    FewerPartitions,
    CountDoesNotGrow,
    SmallerPartitions,
    ParallelCollector,
    DenserCodec,
}

#[typetag::serde]
impl Statement for Hunch {}

impl fmt::Display for Hunch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::BroadcastsOn => "Broadcast joins are off, and joins shuffle a large side to meet one under Spark's default threshold.",
            Self::BroadcastsWereTurnedOff => "Someone turned broadcast joins off, perhaps after one made the job fail.",
            Self::LargerBroadcasts => "Joins shuffle a large side to meet a table that would fit in a broadcast.",
            Self::FewerPartitions => "The shuffles have far more partitions than their data needs, and each costs the tasks that write it.",
            Self::CountDoesNotGrow => "The count suits up to twice as much data as this run had. Beyond that, tasks can spill or run out of memory.",
            Self::SmallerPartitions => "AQE merges a shuffle into a few large tasks, and slots wait for the last of them.",
            Self::ParallelCollector => "The parallel collector takes less processor time than G1, and pauses for longer.",
            Self::DenserCodec => "Tasks spend long on moving shuffle data, and zstd makes it smaller.",
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::Config;
    use crate::testing::recorded::recorded_with;
    use crate::testing::*;

    fn tried(run: &Run) -> Vec<String> {
        let config = Config::default();
        let (_, experiments) = crate::diagnose_for_tuning(&facts_of(run, &config), &config);
        let changes = experiments
            .iter()
            .flat_map(|experiment| &experiment.changes);
        changes
            .map(|change| format!("{}={} {}", change.key, change.to, change.risk().is_some()))
            .collect()
    }

    #[test]
    fn broadcasts_that_were_turned_off_are_a_risky_experiment() {
        let run = recorded_with(
            "missed_broadcast",
            &[("spark.sql.autoBroadcastJoinThreshold", "-1")],
        );
        assert_eq!(
            tried(&run)[0],
            "spark.sql.autoBroadcastJoinThreshold=10m true"
        );
    }

    #[test]
    fn a_higher_threshold_is_tried_up_to_what_the_heaps_hold() {
        let thresholds = |settings| {
            let mut tried = tried(&recorded_with("missed_broadcast", settings));
            tried.retain(|change| change.starts_with("spark.sql.autoBroadcast"));
            tried
        };
        assert_eq!(
            thresholds(&[("spark.driver.memory", "400m")]),
            ["spark.sql.autoBroadcastJoinThreshold=20m true"]
        );
        assert!(thresholds(&[("spark.driver.memory", "20m")]).is_empty());
    }

    #[test]
    fn partitions_fall_to_twice_what_aqe_merges_them_into() {
        let counts = |partitions, tasks| {
            let run = cluster(partitions).set("spark.sql.adaptive.enabled", "true");
            let writer = sample::stage().rdd("MapPartitionsRDD", "Exchange");
            let merged = sample::stage().rdd("ShuffledRowRDD", "AQEShuffleRead");
            let run = run.stage(writer.tasks(8, sample::task(9000)));
            let mut run = run.stage(merged.tasks(tasks, reading(500, 1))).build();
            (run.stages[0].is_map, run.stages[1].parents) = (true, vec![0]);
            let mut tried = tried(&run);
            tried.retain(|change| change.contains("shuffle.partitions"));
            tried
        };
        let (few, default) = (
            "spark.sql.shuffle.partitions=24 true",
            "spark.sql.shuffle.partitions=200 false",
        );
        assert_eq!(counts(200, 12), [few]);
        assert_eq!(counts(2000, 12), [few, default]);
        assert!(counts(200, 60).is_empty());
    }

    #[test]
    fn a_collector_that_someone_chose_stays() {
        let on = |options| {
            let run = cluster(200).set("spark.executor.extraJavaOptions", options);
            tried(
                &run.stage(shuffled(200).tasks(200, reading(1000, 1)))
                    .build(),
            )
        };
        assert_eq!(
            on("-Da=b"),
            ["spark.executor.extraJavaOptions=-Da=b -XX:+UseParallelGC true"]
        );
        assert!(on("-XX:+UseG1GC").is_empty());
    }

    #[test]
    fn a_few_large_tasks_are_cut_into_four_waves() {
        let sizes = |tasks| {
            let run = cluster(200).set("spark.sql.adaptive.enabled", "true");
            let merged = sample::stage().rdd("ShuffledRowRDD", "AQEShuffleRead");
            let run = run.stage(merged.tasks(tasks, reading(4000, 64)));
            let mut tried = tried(&run.build());
            tried.retain(|change| change.contains("advisory"));
            tried
        };
        assert_eq!(
            sizes(4),
            ["spark.sql.adaptive.advisoryPartitionSizeInBytes=16m false"]
        );
        assert!(sizes(16).is_empty());
    }

    #[test]
    fn zstd_is_tried_where_tasks_wait_for_the_shuffle() {
        let waiting = |ms| {
            let task = reading(1000, 1).with(metric::FETCH_WAIT, Millis(ms));
            let tried = tried(&cluster(200).stage(shuffled(200).tasks(200, task)).build());
            tried.contains(&"spark.io.compression.codec=zstd false".into())
        };
        assert_eq!((waiting(400), waiting(50)), (true, false));
    }
}
