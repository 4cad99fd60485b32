mod short_stages;
#[cfg(test)]
mod tests;
mod wording;

use std::cmp::Reverse;

use facts::partition_count::{FixedBy, PartitionSource};
use facts::symptoms::SpillRecord;
use foldhash::HashMap;

use self::wording::{FewTasks, FewTasksReason};
use crate::prelude::*;
use crate::sizing::memory_demand::MemoryDemand;
use crate::sizing::partition_count::{self, ChangeCountInCode};

pub const DOC: Doc = Doc {
    title: "A stage has too few tasks for the slots",
    symptom: "A stage runs long in so few tasks that many slots stand idle, or its last wave of long tasks is nearly \
              empty. Dynamic allocation releases idle slots, so there the rule counts the slots that the run could \
              have had. Hundreds of short stages of a few tasks count too.",
    cost: "The time saved if the stage's work is spread over all the slots. Where dynamic allocation must first add \
           them, 30 s are allowed for that, and no core time is saved.",
    remedy: "Use more tasks. The advice names the setting that controls the stage: the partition count, the size up \
             to which AQE merges partitions, or the split size of a file scan. Where the code fixes the count, the \
             finding says where.",
    false_alarms: "A short last stage of one task is normal, and so is a narrow stage beside others that fill the \
                   slots. Work on a handful of rows cannot be divided, and is left out. Where tasks share a GPU, only \
                   an idle GPU counts as an idle slot.",
};

thresholds! {
    /// The share of the slots that a stage can fill. Above this, nothing is reported.
    max_slot_share: f64 = 0.5,
    /// The same for a stage of long tasks, over all of its waves.
    max_slot_share_of_long_tasks: f64 = 0.7,
    /// The run time from which a task is long.
    long_task_time: Millis = Millis::seconds(20),
    /// The run time of the average task. Below this, the stage is not reported.
    min_task_time: Millis = Millis::seconds(2),
    /// The same for a stage that reads no shuffle, which is often the first to load classes and open connections.
    min_input_task_time: Millis = Millis::seconds(15),
    /// How many stages that are too short to count by themselves it takes to count together.
    min_short_stages: u64 = 100,
}

/// No piece is made shorter than this.
const SHORTEST_PIECE: Millis = Millis(500);
const MOST_PIECES: u64 = 50_000;
const LEAST_RECORDS_PER_PIECE: u64 = 10;
/// What dynamic allocation takes to ask for executors and start them.
const TIME_TO_ADD_EXECUTORS: Millis = Millis::seconds(30);
const MOST_STAGES_ADVISED: usize = 20;

pub fn check(cx: &Context, limits: &Thresholds, out: &mut Findings) {
    out.needs(cx, metric::RUN_TIME);
    for draft in long_stages(cx, limits)
        .into_iter()
        .chain(short_stages::check(cx, limits))
    {
        out.add(draft);
    }
}

fn long_stages(cx: &Context, limits: &Thresholds) -> Option<Draft> {
    let allowed = cx
        .config
        .limits
        .executors
        .and_then(|executors| u32::try_from(executors).ok());
    let allowed = allowed.map_or(u32::MAX, |executors| {
        executors.saturating_mul(cx.memory.slots)
    });
    let attainable = cx
        .attainable_slots()
        .filter(|_| !cx.uses_resource_profiles())
        .unwrap_or(0)
        .min(allowed);
    let gpu_per_task = cx.shared_gpu_per_task();
    let supply = SlotSupply {
        attainable,
        usable_share: gpu_per_task.unwrap_or(1.0),
    };
    let candidates = cx.stages_where(|stage| is_long_and_whole(stage, limits));
    let mut narrow: Vec<_> = candidates
        .into_iter()
        .filter_map(|stage| NarrowStage::of(cx, stage, supply, limits))
        .collect();
    // Forty stages with one cause outweigh a longer one with another.
    let mut lost_by_cause = HashMap::<_, Millis>::default();
    for one in &narrow {
        *lost_by_cause.entry(one.cause()).or_default() += one.time_lost();
    }
    narrow.sort_by_key(|one| Reverse((lost_by_cause[&one.cause()], one.time_lost())));
    let worst = narrow.first()?;
    let cost = price(cx, &narrow);
    if !cx.matters(cost) {
        return None;
    }

    let summary = FewTasks {
        place: Place::of(cx.run, worst.stage),
        stage_count: narrow.len(),
        duration_ms: worst.stage.elapsed(),
        tasks: worst.stage.planned_tasks,
        slots: worst.slots,
        held_slots: worst.held_slots,
        bytes_per_task: worst.bytes_per_task(),
        slots_are_gpus: gpu_per_task.is_some(),
    };
    let mut draft = Draft::new(cost, summary).stage_ids(narrow.iter().map(|one| one.stage.key.id));
    let mut cures = Vec::new();
    let (mut cured, mut uncured) = (Millis::ZERO, Millis::ZERO);
    let significant = narrow
        .iter()
        .filter(|one| one.time_lost() >= worst.time_lost().times(0.1));
    for one in significant.take(MOST_STAGES_ADVISED) {
        match one.more_tasks(cx, limits) {
            Ok(proposals) => {
                cures.extend(proposals);
                cured += one.time_lost();
            }
            Err(remedy) => {
                if uncured.is_zero() {
                    draft = draft.remedy(remedy);
                }
                uncured += one.time_lost();
            }
        }
    }
    cures.extend(partition_count::spare_small_stages(cx, &cures));
    Some(draft.propose_all(cures).cures(cured.ratio(cured + uncured)))
}

/// A retry, or a `take`, runs only some of the partitions.
fn is_long_and_whole(stage: &StageFacts, limits: &Thresholds) -> bool {
    let reads_shuffle = !stage.sum(metric::SHUFFLE_READ_BYTES).is_zero();
    let floor = if reads_shuffle {
        limits.min_task_time
    } else {
        limits.min_input_task_time
    };
    stage.run_time >= floor.times(stage.planned_tasks.max(1).into())
        && stage.key.attempt == 0
        && stage.tasks.failures().len() * 10 <= stage.tasks.len()
        && stage
            .rdds
            .first()
            .is_none_or(|last| last.partitions <= stage.planned_tasks)
}

#[derive(Clone, Copy)]
struct SlotSupply {
    /// What dynamic allocation would give. Zero without it.
    attainable: u32,
    /// Below 1 where tasks share a GPU, since more tasks on one GPU do not make it faster.
    usable_share: f64,
}

struct NarrowStage<'c, 'a> {
    stage: &'c StageFacts<'a>,
    source: PartitionSource,
    held_slots: u32,
    /// Those that it held, or that dynamic allocation would have added.
    slots: u32,
    /// How many of them its work is worth spreading over.
    pieces: u64,
}

impl<'c, 'a> NarrowStage<'c, 'a> {
    fn of(
        cx: &Context,
        stage: &'c StageFacts<'a>,
        supply: SlotSupply,
        limits: &Thresholds,
    ) -> Option<Self> {
        let usable = |slots: u32| (f64::from(slots) * supply.usable_share).round().max(1.0) as u32;
        let held_slots = usable(cx.slots_for(stage));
        // A stage that did not get a slot for each of its tasks would not have got more.
        let could_have_grown = stage.planned_tasks <= stage.slots
            && stage.mean_run_time() >= TIME_TO_ADD_EXECUTORS.times(2.0);
        let slots = if could_have_grown {
            usable(supply.attainable).max(held_slots)
        } else {
            held_slots
        };
        let worth_waiting_for = (stage.run_time.0 / TIME_TO_ADD_EXECUTORS.0).max(held_slots.into());
        let pieces = most_pieces(stage).min(slots.into()).min(worth_waiting_for);

        if pieces < 2 {
            return None;
        }

        let tasks = u64::from(stage.planned_tasks.max(1));
        let waves = tasks.div_ceil(slots.into());
        let filled_share = tasks as f64 / (waves * pieces) as f64;
        let has_long_tasks = stage.mean_run_time() >= limits.long_task_time;
        let is_narrow = if waves == 1 {
            filled_share <= limits.max_slot_share
                || has_long_tasks && filled_share <= limits.max_slot_share_of_long_tasks
        } else {
            // Only even tasks run in waves. Short ones fill the gaps that long ones leave.
            let runs_in_waves = stage.elapsed() >= stage.mean_task_time().times(waves as f64 - 0.5)
                && stage.longest <= stage.mean_task_time().times(1.5);
            has_long_tasks && runs_in_waves && filled_share <= limits.max_slot_share_of_long_tasks
        };
        if !is_narrow {
            return None;
        }
        let source = PartitionSource::of(cx, stage);
        (source != PartitionSource::Fixed(FixedBy::SinglePartition)).then_some(Self {
            stage,
            source,
            held_slots,
            slots,
            pieces,
        })
    }

    /// `None` where a setting gives the count.
    fn cause(&self) -> Option<FixedBy> {
        match self.source {
            PartitionSource::Fixed(fixed_by) => Some(fixed_by),
            _ => None,
        }
    }

    /// Roughly, for putting stages in order.
    fn time_lost(&self) -> Millis {
        (self.stage.elapsed() - self.piece_time()).max(Millis(1))
    }

    fn needs_new_executors(&self) -> bool {
        self.pieces > self.held_slots.into()
    }

    fn piece_time(&self) -> Millis {
        // Every piece pays for its own launch.
        let launch = self.stage.mean_task_time() - self.stage.mean_run_time();
        self.stage.run_time.times(1.0 / self.pieces as f64) + launch
    }

    fn bytes_per_task(&self) -> Bytes {
        let read = self.stage.sum(metric::SHUFFLE_READ_BYTES) + self.stage.sum(metric::INPUT_BYTES);
        read.times(1.0 / self.stage.tasks.len() as f64)
    }

    fn waves_wanted(&self, limits: &Thresholds) -> u64 {
        let has_long_pieces = self.piece_time() >= limits.long_task_time;
        let is_approximate = matches!(
            self.source,
            PartitionSource::SqlShuffle { merges: true, .. } | PartitionSource::FileScan { .. }
        );
        let is_hashed = matches!(
            self.source,
            PartitionSource::RddShuffle
                | PartitionSource::SqlShuffle { merges: false, .. }
                | PartitionSource::Fixed(FixedBy::Code)
        );
        let today = u64::from(self.stage.planned_tasks).div_ceil(self.pieces);
        if is_approximate && has_long_pieces {
            // A size gives only about so many tasks.
            today.max(partition_count::EVEN_WAVES)
        } else if is_hashed && self.pieces == u64::from(self.slots) {
            // Hashing leaves partitions uneven, which a second wave evens out.
            today.max(2)
        } else {
            today
        }
    }

    /// The settings that give it enough tasks, else what to do instead.
    fn more_tasks(&self, cx: &Context, limits: &Thresholds) -> Result<Vec<Proposal>, Explanation> {
        let stage = self.stage;
        let mut waves = self.waves_wanted(limits);
        if SpillRecord::of(cx, stage).is_some() {
            let for_memory =
                MemoryDemand::of(cx, stage, |_| true).map_or(0, |demand| demand.tasks());
            waves = waves.max(for_memory.min(MOST_PIECES).div_ceil(self.pieces));
        }
        let tasks = waves * self.pieces;
        let why = FewTasksReason::Waves {
            stage: stage.key,
            work: stage.run_time,
            today: stage.planned_tasks,
            slots: self.pieces,
            waves,
        };
        let proposals = partition_count::at_least(cx, stage, tasks, why);
        if proposals
            .iter()
            .any(|proposal| proposal.would_change(stage.settings))
        {
            return Ok(proposals);
        }
        Err(match self.source {
            PartitionSource::Fixed(fixed_by) => {
                ChangeCountInCode::new(stage, fixed_by, tasks).into()
            }
            PartitionSource::FileScan { .. } => {
                ChangeCountInCode::new(stage, FixedBy::UnsplittableFiles, tasks).into()
            }
            PartitionSource::SqlShuffle { .. } | PartitionSource::RddShuffle => {
                FewTasksReason::FewKeys { stage: stage.key }.into()
            }
        })
    }
}

/// How many tasks its work is worth cutting into.
fn most_pieces(stage: &StageFacts) -> u64 {
    let read = stage.sum(metric::SHUFFLE_READ_RECORDS) + stage.sum(metric::INPUT_RECORDS);
    let records = if read.is_zero() {
        stage.sum(metric::SHUFFLE_WRITE_RECORDS) + stage.sum(metric::OUTPUT_RECORDS)
    } else {
        read
    };
    // A cache counts blocks or batches as records.
    let is_cached = stage.rdds.iter().any(|rdd| rdd.cache.is_some()) && !records.is_zero();
    let by_records = if is_cached {
        u64::MAX
    } else {
        records.0 / LEAST_RECORDS_PER_PIECE
    };
    (stage.run_time.0 / SHORTEST_PIECE.0)
        .min(by_records)
        .min(MOST_PIECES)
}

fn price<'a>(cx: &Context<'a>, narrow: &[NarrowStage<'_, 'a>]) -> Cost {
    let by_stage: HashMap<_, _> = narrow.iter().map(|one| (one.stage.key, one)).collect();
    let stages_where = |needs_new_executors: bool| {
        let chosen = narrow
            .iter()
            .filter(|one| one.needs_new_executors() == needs_new_executors);
        chosen.map(|one| one.stage).collect::<Vec<_>>()
    };
    let on_held_slots = cx.price_tasks(&stages_where(false), |stage| {
        let one = by_stage[&stage.key];
        vec![one.piece_time(); one.pieces as usize]
    });
    // The replay cannot add executors, so one wave on today's slots stands for the wider one.
    let on_new_slots = cx.price_tasks(&stages_where(true), |stage| {
        let one = by_stage[&stage.key];
        vec![
            TIME_TO_ADD_EXECUTORS + one.piece_time();
            stage.planned_tasks.min(one.held_slots) as usize
        ]
    });
    on_held_slots
        + Cost {
            time: on_new_slots.time,
            ..Cost::default()
        }
}
