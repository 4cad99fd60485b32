//! An operator's metrics in their units, whatever its engine calls them. `None` is "not recorded".

use super::{MetricUnit, Operator, OperatorMetric};
use crate::units::{Bytes, Count, Millis, Nanos};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Figure {
    Rows,
    DataSize,
    ShuffleBytes,
    Files,
    FileBytes,
    Partitions,
    Time,
    BuildTime,
    SendTime,
    MetadataTime,
    CommitTime,
    MemorySpill,
    DiskSpill,
    PeakMemory,
}

impl Operator {
    pub fn output_rows(&self) -> Option<Count> {
        self.value_of(Figure::Rows).map(Count)
    }

    /// Of an exchange, before compression.
    pub fn data_size(&self) -> Option<Bytes> {
        self.value_of(Figure::DataSize).map(Bytes)
    }

    /// Of a shuffle, as written.
    pub fn shuffle_bytes(&self) -> Option<Bytes> {
        self.value_of(Figure::ShuffleBytes).map(Bytes)
    }

    /// That a scan read or a write made.
    pub fn files(&self) -> Option<u64> {
        self.value_of(Figure::Files)
    }

    /// The whole size of [`Self::files`], with the columns that a scan skipped.
    pub fn file_bytes(&self) -> Option<Bytes> {
        self.value_of(Figure::FileBytes).map(Bytes)
    }

    /// The table partitions that a scan read or a write filled.
    pub fn table_partitions(&self) -> Option<u64> {
        self.value_of(Figure::Partitions)
    }

    /// Summed over its tasks. Photon's includes the operators below it in the stage.
    pub fn time(&self) -> Option<Millis> {
        self.time_of(Figure::Time)
    }

    /// What the driver took to build a broadcast and to send it.
    pub fn broadcast_time(&self) -> Option<Millis> {
        Some(self.time_of(Figure::BuildTime)? + self.time_of(Figure::SendTime).unwrap_or_default())
    }

    /// What the driver took to choose a scan's files.
    pub fn metadata_time(&self) -> Option<Millis> {
        self.time_of(Figure::MetadataTime)
    }

    /// What the driver took to commit a write. Recorded from Spark 3.2.
    pub fn commit_time(&self) -> Option<Millis> {
        self.time_of(Figure::CommitTime)
    }

    /// The spilled data as it was in memory.
    pub fn memory_spill(&self) -> Option<Bytes> {
        self.value_of(Figure::MemorySpill).map(Bytes)
    }

    /// The spilled data as it was on disk. Only native engines record it here.
    pub fn disk_spill(&self) -> Option<Bytes> {
        self.value_of(Figure::DiskSpill).map(Bytes)
    }

    /// Summed over its tasks.
    pub fn peak_memory(&self) -> Option<Bytes> {
        self.value_of(Figure::PeakMemory).map(Bytes)
    }

    fn value_of(&self, figure: Figure) -> Option<u64> {
        self.metric_for(figure).map(|metric| metric.value)
    }

    fn time_of(&self, figure: Figure) -> Option<Millis> {
        self.metric_for(figure).map(|metric| match metric.unit {
            MetricUnit::Nanos => Nanos(metric.value).to_millis(),
            _ => Millis(metric.value),
        })
    }

    fn metric_for(&self, figure: Figure) -> Option<&OperatorMetric> {
        let named = |name| self.metrics.iter().find(|metric| is_named(metric, name));
        self.engine().metric_names(figure).find_map(named)
    }
}

/// Before Spark 3, a name also gives its unit or lists its statistics: `data size total (min, med, max)`.
fn is_named(metric: &OperatorMetric, name: &str) -> bool {
    metric
        .name
        .split_at_checked(name.len())
        .is_some_and(|(start, rest)| {
            (rest.is_empty() || rest.starts_with(" (") || rest.starts_with(" total ("))
                && (start == name || start.eq_ignore_ascii_case(name))
        })
}
