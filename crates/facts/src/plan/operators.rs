//! Reads what a plan operator's line in `explain` says.

use model::plan::Engine;
use model::{Bytes, Operator, OperatorKind, Run, Stage};

use super::cut_to;
use super::syntax::{end_of_list, without_ids};

/// How a shuffle exchange deals out its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partitioning<'a> {
    /// As logged, with column ids. Empty for a round robin.
    keys: &'a str,
    pub partitions: Option<u64>,
    pub is_single: bool,
    /// Whether the code gave the count, as in `repartition(8)`.
    pub is_explicit: bool,
    /// Whether the code asked for the shuffle, as opposed to the planner.
    pub is_repartition: bool,
}

impl<'a> Partitioning<'a> {
    /// Reads `Exchange hashpartitioning(k#5L, 32), ENSURE_REQUIREMENTS, [plan_id=41]`. `None` for a broadcast.
    pub fn of(exchange: &'a Operator) -> Option<Self> {
        let text = &*exchange.description;
        if !is_shuffle(exchange) {
            return None;
        }
        let opening = memchr::memchr_iter(b'(', text.as_bytes())
            .find(|&at| text[..at].ends_with("artitioning"));
        let arguments = opening.and_then(|at| {
            let rest = &text[at + 1..];
            // The brackets of a line that lost its middle may not pair.
            let end = end_of_list(rest)
                .filter(|_| !rest.contains('…'))
                .or(rest.rfind(')'))?;
            Some((&rest[..end], &rest[end + 1..]))
        });
        let (arguments, origin) = arguments.unwrap_or(("", text));
        let scheme = &text[..opening.unwrap_or(text.len())];
        let names = |spellings: [&str; 2]| spellings.iter().any(|name| scheme.contains(name));
        let (keys, count) = arguments.rsplit_once(',').unwrap_or(("", arguments));
        // Spark 3.0 says `false` for a count that AQE may not change.
        let is_explicit = origin.contains("_NUM") || origin.starts_with(", false");
        Some(Self {
            keys,
            partitions: count.trim_start().parse().ok(),
            // A repartition by columns is logged so too, when the partition count is set to 1.
            is_single: names(["SinglePartition", "singlepartitioning"])
                && !origin.contains("REPARTITION"),
            is_explicit: is_explicit
                || names(["RoundRobin", "roundrobin"]) && !origin.contains("REBALANCE"),
            is_repartition: is_explicit
                || origin.contains("REPARTITION")
                || origin.contains("REBALANCE"),
        })
    }

    /// As the query names them: `customer_id, day`.
    pub fn keys(&self) -> Option<String> {
        const LONGEST: usize = 120;
        let keys = cut_to(without_ids(self.keys), LONGEST);
        (!keys.is_empty()).then_some(keys)
    }
}

/// Photon gives its broadcasts the name of a shuffle.
fn is_shuffle(exchange: &Operator) -> bool {
    exchange.kind() != OperatorKind::Broadcast
        && !exchange.description.contains("EXECUTOR_BROADCAST")
}

/// The shuffle exchanges that feed a stage. Of a join's two, the left comes first.
pub fn shuffles_read<'a>(run: &'a Run, stage: &'a Stage) -> impl Iterator<Item = &'a Operator> {
    let reads = run
        .plan(stage)
        .into_iter()
        .flat_map(|plan| stage.operators.reads.iter().map(|&at| &plan[at]));
    reads.filter(|exchange| is_shuffle(exchange))
}

fn scans<'a>(run: &'a Run, stage: &'a Stage) -> impl Iterator<Item = &'a Operator> {
    run.operators(stage)
        .filter(|operator| operator.kind() == OperatorKind::Scan)
}

/// A bucketed table has a task for each bucket, whatever the size of a split.
pub fn scans_buckets(run: &Run, stage: &Stage) -> bool {
    scans(run, stage).any(|scan| scan.description.contains("SelectedBucketsCount"))
}

/// The bytes of files behind the average task, or zero where the plan does not say.
///
/// A task's own count leaves out the columns that it skipped, and from Spark 4.1 most of a Parquet file.
pub fn mean_split(run: &Run, stage: &Stage) -> Bytes {
    let files: Bytes = scans(run, stage).filter_map(Operator::file_bytes).sum();
    files.times(1.0 / f64::from(stage.planned_tasks.max(1)))
}

pub fn shuffle_written<'a>(run: &'a Run, stage: &Stage) -> Option<&'a Operator> {
    Some(&run.plan(stage)?[stage.operators.writes?])
}

/// The sum of a figure, such as [`Operator::disk_spill`], over all that a stage's tasks ran and wrote.
///
/// Native engines record spill and memory here, and not in the task metrics.
pub fn total_of(run: &Run, stage: &Stage, figure: fn(&Operator) -> Option<Bytes>) -> Option<Bytes> {
    let operators = run.operators(stage).chain(shuffle_written(run, stage));
    operators
        .filter_map(figure)
        .reduce(|sum, bytes| sum + bytes)
}

/// The engine that ran part of a stage in Spark's place.
pub fn native_engine(run: &Run, stage: &Stage) -> Option<Engine> {
    run.operators(stage)
        .map(Operator::engine)
        .find(|&engine| engine != Engine::Spark)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exchange(description: &str) -> Operator {
        Operator {
            description: description.into(),
            ..Operator::named("Exchange")
        }
    }

    #[test]
    fn keys_and_count_are_read_in_every_release() {
        for tail in [
            "",
            ", true, [id=#41]",
            ", ENSURE_REQUIREMENTS, [plan_id=41]",
        ] {
            let exchange = exchange(&format!(
                "Exchange hashpartitioning(k#5L, lower(day#77), 32){tail}"
            ));
            let partitioning = Partitioning::of(&exchange).unwrap();
            assert_eq!(partitioning.keys().unwrap(), "k, lower(day)");
            assert_eq!(
                (partitioning.partitions, partitioning.is_explicit),
                (Some(32), false)
            );
        }
    }

    #[test]
    fn the_name_of_a_column_is_not_a_kind_of_partitioning() {
        let exchange =
            exchange("Exchange hashpartitioning(isRoundRobin#5, 8), ENSURE_REQUIREMENTS");
        assert!(!Partitioning::of(&exchange).unwrap().is_explicit);
    }

    #[test]
    fn native_engines_spell_it_their_own_way() {
        let of = |description| {
            let exchange = exchange(description);
            Partitioning::of(&exchange).map(|found| (found.partitions, found.is_single))
        };
        assert_eq!(
            of("GpuColumnarExchange gpusinglepartitioning$(), ENSURE_REQUIREMENTS"),
            Some((None, true))
        );
        assert_eq!(
            of("ColumnarExchange hashpartitioning(k#1, 8), [OUTPUT] List(k:LongType)"),
            Some((Some(8), false))
        );
        assert_eq!(
            of("PhotonShuffleExchangeSink SinglePartition, EXECUTOR_BROADCAST"),
            None
        );
    }

    #[test]
    fn a_count_from_the_code_is_explicit() {
        for description in [
            "Exchange hashpartitioning(k#5, 8), REPARTITION_BY_NUM, [plan_id=4]",
            "Exchange hashpartitioning(k#5, 8), false, [id=#4]",
            "Exchange RoundRobinPartitioning(8)",
        ] {
            assert!(
                Partitioning::of(&exchange(description))
                    .unwrap()
                    .is_explicit,
                "{description}"
            );
        }
    }
}
