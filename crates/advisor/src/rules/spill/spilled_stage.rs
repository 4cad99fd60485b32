//! One stage's spill, without that of its hot keys.

use facts::plan::operators::{self, Partitioning};
use facts::symptoms::SpillRecord;
use facts::symptoms::{DataPerTask, DataSide, HotPartitionSize};
use foldhash::HashMap;
use model::{Operator, OperatorKind, Task, Text};

use crate::prelude::*;
use crate::sizing::memory_demand::{self, MemoryDemand};

/// Cures in the lab saved 30-60% of a stage's time: 3-36 ms for each MiB in memory, 5-190 ms for each on disk.
const MS_PER_MIB_IN_MEMORY: f64 = 10.0;
const MS_PER_MIB_ON_DISK: f64 = 20.0;
const MOST_OF_A_TASK: f64 = 1.0 / 3.0;

pub struct SpilledStage<'c, 'a> {
    pub stage: &'c StageFacts<'a>,
    pub disk: Bytes,
    pub in_memory: Bytes,
    pub largest_in_memory: Bytes,
    /// Those that spilled.
    pub tasks: u64,
    /// `None` when the log does not give the size of the pool.
    pub demand: Option<MemoryDemand>,
    pub record: SpillRecord,
    /// Present where some partition is hot.
    hot_size: Option<HotPartitionSize>,
}

impl<'c, 'a> SpilledStage<'c, 'a> {
    /// `None` when it did not spill, or only in the tasks with hot keys.
    pub fn of(cx: &Context, stage: &'c StageFacts<'a>) -> Option<Self> {
        let record = SpillRecord::of(cx, stage)?;
        let read = DataPerTask::read_by(cx, stage);
        let hot_size = read.hot_partition_size(cx);
        let has_hot_keys = read.side == DataSide::ShuffleRead
            && stage.tasks.iter().any(|task| hot_size.is_reached_by(task));
        let mut spilled = Self {
            stage,
            disk: Bytes::ZERO,
            in_memory: Bytes::ZERO,
            largest_in_memory: Bytes::ZERO,
            tasks: 0,
            demand: None,
            record,
            hot_size: has_hot_keys.then_some(hot_size),
        };
        for task in stage.tasks.iter() {
            if let Some((disk, in_memory)) = spilled.spill_of(task) {
                spilled.disk += disk;
                spilled.in_memory += in_memory;
                spilled.largest_in_memory = spilled.largest_in_memory.max(in_memory);
                spilled.tasks += 1;
            }
        }
        spilled.demand = MemoryDemand::of(cx, stage, |task| !spilled.has_hot_key(task));
        (spilled.tasks > 0).then_some(spilled)
    }

    /// What it spilled to disk, and that as it was in memory. `None` if it did not, or has a hot key.
    #[inline(always)]
    fn spill_of(&self, task: Task) -> Option<(Bytes, Bytes)> {
        let (disk, in_memory) = (self.record.on_disk(task), self.record.in_memory(task));
        (!(disk + in_memory).is_zero() && !self.has_hot_key(task)).then_some((disk, in_memory))
    }

    #[inline]
    fn time_of(&self, task: Task) -> Millis {
        let Some((disk, in_memory)) = self.spill_of(task) else {
            return Millis::ZERO;
        };
        let mib = |bytes: Bytes| bytes.ratio(Bytes::mib(1));
        let time = MS_PER_MIB_IN_MEMORY * mib(in_memory) + MS_PER_MIB_ON_DISK * mib(disk);
        Millis(time as u64).min(task.get(metric::RUN_TIME).times(MOST_OF_A_TASK))
    }

    #[inline]
    fn has_hot_key(&self, task: Task) -> bool {
        self.hot_size
            .as_ref()
            .is_some_and(|size| size.is_reached_by(task))
    }

    /// PySpark's RDD operations spill in the Python worker, and take nothing from the pool.
    pub fn is_python(&self) -> bool {
        self.stage.peak_memory.is_zero()
            && self.stage.query.is_none()
            && self.stage.rdds.iter().any(|rdd| rdd.name == "PythonRDD")
    }

    pub fn uses_pool(&self, cx: &Context) -> bool {
        !self.is_python()
            && !memory_demand::is_off_heap(cx, self.stage)
            && !memory_demand::runs_natively(cx, self.stage)
    }

    /// The operator that spilled the most, where the plan says.
    pub fn operator(&self, cx: &Context) -> Option<Text> {
        let spilled = |operator: &Operator| {
            operator
                .memory_spill()
                .max(operator.disk_spill())
                .unwrap_or_default()
        };
        let spillers = cx
            .run
            .operators(self.stage)
            .filter(|operator| !spilled(operator).is_zero());
        spillers
            .max_by_key(|operator| spilled(operator))
            .map(|operator| operator.name.clone())
    }

    /// The partitions that it writes, if nothing but its shuffle writer holds memory.
    pub fn writer_partitions(&self, cx: &Context) -> Option<u64> {
        let holds_rows = |operator: &Operator| {
            matches!(
                operator.kind(),
                OperatorKind::Sort
                    | OperatorKind::Aggregate
                    | OperatorKind::Window
                    | OperatorKind::Join(_)
            )
        };
        if cx.run.operators(self.stage).any(holds_rows) {
            return None;
        }
        Partitioning::of(operators::shuffle_written(cx.run, self.stage)?)?.partitions
    }
}

pub fn price<'c, 'a: 'c>(
    cx: &Context<'a>,
    spilled: impl IntoIterator<Item = &'c SpilledStage<'c, 'a>>,
) -> Cost {
    let by_stage: HashMap<_, _> = spilled
        .into_iter()
        .map(|one| (one.stage.key, one))
        .collect();
    let stages: Vec<_> = by_stage.values().map(|one| one.stage).collect();
    cx.price_by_stage(&stages, &|stage| {
        let spilled = by_stage[&stage.key];
        stage
            .tasks
            .iter()
            .map(|task| spilled.time_of(task))
            .collect()
    })
}
