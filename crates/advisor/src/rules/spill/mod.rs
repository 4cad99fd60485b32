mod cure;
mod spilled_stage;
#[cfg(test)]
mod tests;
mod wording;

use std::cmp::Reverse;

use facts::symptoms::SpillRecord;

use self::cure::SpillCures;
use self::spilled_stage::{SpilledStage, price};
use self::wording::{Spill, SpillReason};
use crate::prelude::*;
use crate::sizing::{memory_demand, partition_count};

pub const DOC: Doc = Doc {
    title: "Tasks spill to disk",
    symptom: "A sort, an aggregation, a join or a shuffle writer outgrows its task's share of execution memory, \
              and writes its data to disk to read it back later.",
    cost: "Spark does not time spill, so this is an estimate: 10 ms for each MiB in memory and 20 ms for each MiB on \
           disk, up to a third of the task's run time.",
    remedy: "Use more and smaller tasks: 1.5 x the memory that the stage needs / the memory of one task. The advice \
             names the setting that controls that stage. A `spark.memory.fraction` below Spark's default is raised \
             first. Memory is added only where no setting splits the stage, and PySpark's own aggregation gets \
             `spark.python.worker.memory`. Under a native engine such as Photon, tasks record no peak memory, so the \
             demand is an estimate.",
    false_alarms: "Spill in the few tasks that hold a hot key is left out, since more partitions do not divide one \
                   key.",
};

thresholds! {
    /// The bytes on disk. Below this, the stage is not reported.
    min_disk_spill: Bytes = Bytes::mib(1),
    /// The most that the heap is multiplied by. Beyond it only the change to the code is given.
    max_memory_growth: f64 = 6.0,
    /// The most tasks that a stage is cut into. Beyond them it gets memory.
    max_tasks: u64 = 50_000,
}

/// The stages beyond these spill little, and are cured with them.
const MOST_STAGES_SIZED: usize = 200;
/// Each of these takes a look at every stage of the run.
const MOST_WRITERS_TRIED: usize = 3;

pub fn check(cx: &Context, limits: &Thresholds, out: &mut Findings) {
    out.needs(cx, metric::DISK_SPILL);
    let least = limits.min_disk_spill.max(Bytes(1));
    let stages = cx.stages_where(|stage| match SpillRecord::of(cx, stage) {
        Some(SpillRecord::Operators { disk_per_task, .. }) => {
            disk_per_task.times(stage.tasks.len() as f64) >= least
        }
        Some(_) if stage.sum(metric::DISK_SPILL).is_zero() => {
            stage.sum(metric::MEMORY_SPILL) >= least
        }
        Some(_) => stage.sum(metric::DISK_SPILL) >= least,
        None => false,
    });
    if let Some(heap) = cx.memory.heap.filter(|_| !stages.is_empty()) {
        out.guard(Proposal::at_least(
            cx.memory.heap_key,
            heap,
            SpillReason::RunSpills,
        ));
    }
    let spilled = cx.workers.map(&stages, |stage| SpilledStage::of(cx, stage));
    let mut spilled: Vec<_> = spilled.into_iter().flatten().collect();
    spilled.sort_by_key(|one| Reverse((one.disk, one.in_memory)));
    let cost = price(cx, &spilled);
    if !spilled.is_empty() && cx.matters(cost) {
        let draft = Draft::new(cost, summary(cx, &spilled))
            .stage_ids(spilled.iter().map(|one| one.stage.key.id));
        out.add(advise(cx, limits, &spilled, cost, draft));
    }
}

fn summary(cx: &Context, spilled: &[SpilledStage]) -> Spill {
    let worst = &spilled[0];
    // A size that was worked out from the one on disk is no evidence.
    let recorded_in_memory = |one: &SpilledStage| {
        if one.record == SpillRecord::Tasks {
            one.in_memory
        } else {
            Bytes::ZERO
        }
    };
    Spill {
        place: Place::of(cx.run, worst.stage),
        operator: worst.operator(cx),
        keys: facts::partition_count::shuffle_keys(cx, worst.stage),
        stage_disk_spill_bytes: worst.disk,
        stage_memory_spill_bytes: recorded_in_memory(worst),
        spilled_tasks: Count(worst.tasks),
        tasks: worst.stage.tasks.len(),
        stage_count: spilled.len(),
        disk_spill_bytes: spilled.iter().map(|one| one.disk).sum(),
        memory_spill_bytes: spilled.iter().map(recorded_in_memory).sum(),
        task_memory_bytes: memory_demand::share(cx, worst.stage),
        time_is_estimated: true,
    }
}

fn advise<'a>(
    cx: &Context<'a>,
    limits: &Thresholds,
    spilled: &[SpilledStage<'_, 'a>],
    cost: Cost,
    draft: Draft,
) -> Draft {
    let sized = &spilled[..spilled.len().min(MOST_STAGES_SIZED)];
    let cures = SpillCures::new(cx, limits, sized);
    let mut draft = draft.even_if_minor().propose_all(cures.fraction.clone());
    let (mut splits, mut uncured) = (Vec::new(), Vec::new());
    let mut writers_tried = 0;
    for one in sized {
        let remedy = match cures.smaller_tasks(one) {
            Ok(proposals) => {
                splits.extend(proposals);
                continue;
            }
            Err(remedy) => remedy,
        };
        if writers_tried < MOST_WRITERS_TRIED && one.writer_partitions(cx).is_some() {
            writers_tried += 1;
            if let Some(proposal) = cures.bypass_writer(one) {
                draft = draft.propose(proposal);
                continue;
            }
        }
        if uncured.is_empty() {
            draft = draft.remedy(remedy);
        }
        uncured.push(one);
    }
    splits.extend(partition_count::spare_small_stages(cx, &splits));
    draft = draft.propose_all(splits);

    // A price takes a replay, so the same stages are not priced twice.
    let mut cost_left = if uncured.len() == spilled.len() {
        cost
    } else {
        price(cx, uncured.iter().copied())
    };
    if cx.grade(cost_left) > Some(Severity::Info) {
        let count = uncured.len();
        for one in std::mem::take(&mut uncured) {
            match cures.more_memory(one) {
                Some(proposal) => draft = draft.propose(proposal),
                None => uncured.push(one),
            }
        }
        if uncured.len() < count {
            cost_left = price(cx, uncured);
        }
    }
    draft.cures(1.0 - cost_left.time.ratio(cost.time))
}
