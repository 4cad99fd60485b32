//! The settings that give a stage more tasks, and those that must come with them.

use facts::memory::round_down;
use facts::partition_count::{PartitionSource, can_adapt, is_adaptive_switch_on, parents};
use facts::plan::operators;

use super::wording::PartitionSettingReason as Reason;
use crate::prelude::*;
use crate::proposal::Value;
use crate::sizing::RoundedSize;
use crate::sizing::memory_demand::{self, MemoryDemand};

/// After so many waves, a last one that is nearly empty costs little.
pub const EVEN_WAVES: u64 = 4;
/// The usual size of a Parquet row group or an ORC stripe, which a split cannot cut.
const ROW_GROUP: Bytes = Bytes::mib(128);
const SMALLEST_SPLIT: Bytes = Bytes::mib(1);
/// The bypass writer keeps a file open for each partition.
const MOST_OPEN_FILES: u64 = 1000;

/// What gives `stage` at least `tasks` tasks. Empty when no setting does.
pub fn at_least(
    cx: &Context,
    stage: &StageFacts,
    tasks: u64,
    why: impl Into<Explanation>,
) -> Vec<Proposal> {
    let why = why.into();
    let mut proposals = Vec::new();
    match PartitionSource::of(cx, stage) {
        PartitionSource::SqlShuffle {
            key,
            partitions,
            merges,
        } => {
            if tasks > partitions {
                proposals.push(Proposal::at_least(key, tasks, why.clone()));
            }
            if merges {
                proposals.extend(stop_merging(stage, tasks, why));
            }
            if tasks > partitions && uses_bypass_writer(cx, partitions) {
                let largest = parents(cx, stage).max_by_key(|writer| output_per_task(cx, writer));
                proposals.extend(largest.and_then(|writer| keep_bypass_writer(cx, writer, tasks)));
            }
        }
        PartitionSource::RddShuffle => {
            proposals.push(Proposal::at_least(keys::DEFAULT_PARALLELISM, tasks, why))
        }
        PartitionSource::FileScan { split } => {
            proposals.extend(smaller_splits(cx, stage, split, tasks, why))
        }
        PartitionSource::Fixed(_) => {}
    }
    proposals
        .into_iter()
        .map(|proposal| proposal.for_stage(stage))
        .collect()
}

/// `tasks`, raised so that the last wave fills the slots, unless that would lose the bypass writer.
pub fn whole_waves(cx: &Context, stage: &StageFacts, tasks: u64) -> u64 {
    let slots = u64::from(stage.slots.max(1));
    let filled = tasks.div_ceil(slots).saturating_mul(slots);
    if uses_bypass_writer(cx, tasks) {
        filled.min(bypass_threshold(cx))
    } else {
        filled
    }
}

/// AQE merges partitions up to max(minimum size, min(advisory size, shuffle bytes / parallelism)).
fn stop_merging(stage: &StageFacts, tasks: u64, why: Explanation) -> Vec<Proposal> {
    let bytes = stage.sum(metric::SHUFFLE_READ_BYTES);
    let exact = Bytes(bytes.0 / tasks.max(1));
    let given = round_down(exact).max(Bytes::kib(1));
    let why = why
        .and(Reason::MergedSize {
            bytes,
            tasks: Count(tasks),
            size: exact,
        })
        .and(RoundedSize { exact, given });
    let minimum = stage
        .settings
        .bytes(keys::MIN_PARTITION_SIZE)
        .unwrap_or_default();
    let minimum_alone_binds = tasks <= stage.slots.into()
        && bytes <= minimum.times(2.0 * f64::from(stage.planned_tasks))
        && is_adaptive_switch_on(stage.settings, keys::PARALLELISM_FIRST);
    let mut proposals = Vec::new();
    if !minimum_alone_binds {
        proposals.push(Proposal::at_most(keys::ADVISORY_SIZE, given, why.clone()));
    }
    if minimum > given {
        proposals.push(Proposal::at_most(keys::MIN_PARTITION_SIZE, given, why));
    }
    proposals
}

/// Spark cuts a scan into splits of min(largest split, bytes / parallelism).
fn smaller_splits(
    cx: &Context,
    stage: &StageFacts,
    split: Bytes,
    tasks: u64,
    why: Explanation,
) -> Option<Proposal> {
    const MIN_PARTITIONS: &str = "spark.sql.files.minPartitionNum";
    let set = [MIN_PARTITIONS, keys::DEFAULT_PARALLELISM]
        .into_iter()
        .find_map(|key| stage.settings.integer(key));
    let parallelism = set.map_or(cx.replay.slots_at(stage.start).into(), i64::unsigned_abs);
    if tasks <= parallelism {
        // Spark was already asked for as many, and the files did not yield them.
        return None;
    }
    // Unlike a smaller split, this leaves the large scans as they are.
    if tasks <= stage.slots.into() && stage.settings.name_of(MIN_PARTITIONS).is_some() {
        let why = why.and(Reason::ScanWasPlannedFor {
            tasks: Count(parallelism),
        });
        return Some(Proposal::at_least(MIN_PARTITIONS, tasks, why).estimated());
    }
    let today = Count(stage.planned_tasks.into());
    let exact = split.times(today.ratio(Count(tasks)));
    if exact < SMALLEST_SPLIT {
        return None;
    }
    let given = round_down(exact);
    let why = why
        .and(Reason::SplitSize {
            today,
            split,
            tasks: Count(tasks),
            size: exact,
        })
        .and(RoundedSize { exact, given });
    if exact < ROW_GROUP {
        return Some(
            Proposal::at_most(
                keys::MAX_PARTITION_BYTES,
                given,
                why.and(Reason::FilesMayNotSplit),
            )
            .estimated(),
        );
    }
    Some(Proposal::at_most(keys::MAX_PARTITION_BYTES, given, why))
}

/// The most partitions for which a map task writes straight to a file for each. Zero under another shuffle writer.
pub fn bypass_threshold(cx: &Context) -> u64 {
    if cx.settings.remote_shuffle().is_some() {
        return 0;
    }
    cx.settings
        .integer(keys::BYPASS_THRESHOLD)
        .and_then(|count| count.try_into().ok())
        .unwrap_or(0)
}

fn uses_bypass_writer(cx: &Context, partitions: u64) -> bool {
    partitions <= bypass_threshold(cx)
}

/// The rows that one of its tasks writes to the shuffle, as they are in memory.
fn output_per_task(cx: &Context, writer: &StageFacts) -> Bytes {
    let exchange = operators::shuffle_written(cx.run, writer);
    let rows = exchange.and_then(model::Operator::data_size);
    rows.unwrap_or(writer.sum(metric::SHUFFLE_WRITE_BYTES))
        .times(1.0 / writer.tasks.len() as f64)
}

/// Above the bypass threshold a map task sorts its output in memory, and spills what does not fit.
/// `None` when it fits, or when so many open files would be worse.
pub fn keep_bypass_writer(cx: &Context, writer: &StageFacts, partitions: u64) -> Option<Proposal> {
    if cx.settings.remote_shuffle().is_some()
        || memory_demand::runs_natively(cx, writer)
        || uses_bypass_writer(cx, partitions)
        || partitions > MOST_OPEN_FILES
    {
        return None;
    }
    // Each open file has the codec's two blocks beside its own buffer.
    let per_file = cx.settings.bytes(keys::FILE_BUFFER)? + Bytes::kib(64);
    let buffers = per_file.times(partitions as f64 * f64::from(cx.memory.slots));
    let (output, share) = (
        output_per_task(cx, writer),
        memory_demand::share(cx, writer)?,
    );
    if output <= share.times(0.8) || buffers > cx.memory.room_for_buffers()? {
        return None;
    }
    let why = Reason::BypassWriter {
        writer: writer.key,
        output,
        share,
        partitions: Count(partitions),
        buffers,
    };
    Some(Proposal::at_least(keys::BYPASS_THRESHOLD, partitions, why))
}

/// Goes with turning AQE on: keeps it from merging any stage's partitions until they spill.
pub fn limit_merging(cx: &Context) -> Vec<Proposal> {
    let largest_safe_size = |stage: &StageFacts| {
        let bytes = stage.sum(metric::SHUFFLE_READ_BYTES);
        if stage.query.is_none() || bytes.is_zero() {
            return None;
        }
        let tasks = MemoryDemand::of(cx, stage, |_| true)?.tasks();
        (tasks > stage.slots.into()).then(|| (Bytes(bytes.0 / tasks), tasks, stage.index))
    };
    let Some((_, tasks, index)) = cx.stages.iter().filter_map(largest_safe_size).min() else {
        return Vec::new();
    };
    let stage = &cx.stages[index];
    let why = Reason::WouldSpillIfMerged {
        stage: stage.key,
        tasks: Count(tasks),
    };
    stop_merging(stage, tasks, why.into())
        .into_iter()
        .map(|limit| limit.for_stage(stage))
        .collect()
}

/// Without AQE every shuffle gets the higher count that `proposals` ask for. Where the small ones
/// would pay much for that, this turns AQE on to merge their partitions again.
pub fn spare_small_stages(cx: &Context, proposals: &[Proposal]) -> Vec<Proposal> {
    /// What it takes to launch and finish a task that has nothing to do.
    const EMPTY_TASK: Millis = Millis(10);
    let raised = proposals
        .iter()
        .filter_map(|proposal| match proposal.value {
            Value::Count(count) if proposal.key == keys::SHUFFLE_PARTITIONS => {
                Some((count, proposal.stage?))
            }
            _ => None,
        });
    let Some((count, stage)) = raised
        .max()
        .and_then(|(count, key)| Some((count, cx.stage(key)?)))
    else {
        return Vec::new();
    };
    if is_adaptive_switch_on(stage.settings, keys::ADAPTIVE) || !can_adapt(cx, stage) {
        return Vec::new();
    }
    let source = PartitionSource::of(cx, stage);
    let others = cx
        .stages
        .iter()
        .filter(|other| !other.parents.is_empty() && other.key != stage.key);
    let small: Vec<_> = others
        .filter(|other| {
            other.run_time < EMPTY_TASK.times(count as f64)
                && PartitionSource::of(cx, other) == source
        })
        .collect();
    let added_waves = |other: &&StageFacts| {
        count.saturating_sub(other.planned_tasks.into()) as f64 / f64::from(other.slots.max(1))
    };
    let delay = EMPTY_TASK.times(small.iter().map(added_waves).sum());
    if delay < Millis::seconds(1) || cx.grade(cx.cost_of_delay(delay)) <= Some(Severity::Info) {
        return Vec::new();
    }
    let why = Reason::SmallStagesWouldPay {
        partitions: Count(count),
        delay,
        stages: small.len(),
    };
    let mut proposals = vec![Proposal::set(keys::ADAPTIVE, true, why).for_stage(stage)];
    proposals.extend(limit_merging(cx));
    proposals
}
