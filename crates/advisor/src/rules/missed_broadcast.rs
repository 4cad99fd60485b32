use facts::memory::round_up;
use facts::plan::nodes::{self, Node, share_of};
use foldhash::HashMap;
use model::{StageKey, Text};

use super::native_engine::note_unreadable;
use crate::prelude::*;
use crate::sizing::join_sides::{buildable, is_shuffled_join, largest_broadcast, shuffle_below};
use crate::sizing::operator_times::{OperatorTimes, PlanSavings};

pub const DOC: Doc = Doc {
    title: "A join shuffles a large table to meet a small one",
    symptom: "One side of a sort-merge or shuffled hash join turned out small enough to broadcast, the other is \
              many times larger, and the join type allows it.",
    cost: "The replay without the time that the log records for writing, fetching and sorting the large side.",
    remedy: "A broadcast hint saves the whole shuffle. A higher adaptive threshold needs no change to the code, \
             and saves the sort and the fetch.",
    false_alarms: "The small side may be large on other days. The adaptive threshold goes by measured sizes, so \
                   it is safe even then. A job that turned broadcasts off, with a threshold of -1, is left alone.",
};

thresholds! {
    /// The size up to which a side is small. It must also fit twenty times in the driver's and the executors' heaps.
    max_small_side: Bytes = Bytes::mib(100),
    /// The size from which the other side is large.
    min_large_side: Bytes = Bytes::mib(256),
    /// How many times larger it must be.
    min_ratio: f64 = 10.0,
}

const MARGIN: f64 = 1.25;

pub fn check(cx: &Context, limits: &Thresholds, out: &mut Findings) {
    let lacks_size =
        |input: Node| shuffle_below(input).is_some_and(|exchange| exchange.data_size().is_none());
    note_unreadable(cx, out, |node| {
        is_shuffled_join(node) && node.children().any(lacks_size)
    });
    let most = largest_broadcast(cx);
    let fits = |size: Bytes| most.is_none_or(|most| size <= most) && size <= limits.max_small_side;
    let lopsided = |join| {
        let mut choices = buildable(join)?;
        choices.find(|(small, large)| {
            large.size
                >= limits
                    .min_large_side
                    .max(small.size.times(limits.min_ratio))
                && fits(small.size.times(cx.growth))
        })
    };
    let find = |stage: &StageFacts, join| {
        let sides = lopsided(join).filter(|_| !has_broadcasts_off(stage))?;
        Some((join, sides))
    };
    let Some((joins, (join, (small, large)))) = nodes::stages_with(cx, Millis::seconds(2), find)
    else {
        return;
    };

    let mut saved: HashMap<StageKey, Millis> = HashMap::default();
    let mut without_sorts = PlanSavings::default();
    for stage in &joins {
        let times = OperatorTimes::of(cx, stage);
        for (small, large) in nodes::run_by(cx, stage).filter_map(lopsided) {
            for (step, time) in times.of_sorts([small, large]) {
                without_sorts.shorten(step, time, 0.0);
            }
            let sort = large
                .sort()
                .and_then(|sort| sort.time())
                .unwrap_or_default();
            *saved
                .entry(stage.key)
                .or_insert(stage.sum(metric::FETCH_WAIT)) += sort;
            let parents = stage.parents.iter().flat_map(|&id| cx.run.attempts(id));
            let writers = parents.filter(|parent| {
                parent.query == stage.query && parent.operators.writes == Some(large.exchange.at)
            });
            saved.extend(writers.map(|writer| {
                (
                    writer.key,
                    writer.tasks.sum(metric::SHUFFLE_WRITE_TIME).to_millis(),
                )
            }));
        }
    }
    let touched = cx.stages_where(|stage| saved.contains_key(&stage.key));
    let cost = cx.price(&touched, |stage, task| {
        share_of(saved[&stage.key], stage, task)
    });
    let stage = joins[0];
    let summary = LopsidedShuffleJoin {
        place: Place::of(cx.run, stage),
        operator: join.label(),
        small_side_bytes: small.size,
        large_side_bytes: large.size,
    };
    let draft = Draft::new(cost, summary)
        .shortens(without_sorts)
        .stages(&joins)
        .remedy(HintBroadcast);
    out.add(draft.propose_all(higher_threshold(cx, stage, small.size)));
}

/// Someone chose that, often because a broadcast once made the job fail.
fn has_broadcasts_off(stage: &StageFacts) -> bool {
    let is_negative = |key| {
        stage
            .settings
            .get(key)
            .is_some_and(|set| set.value.trim().starts_with('-'))
    };
    [
        keys::BROADCAST_THRESHOLD,
        keys::ADAPTIVE_BROADCAST_THRESHOLD,
    ]
    .into_iter()
    .any(is_negative)
}

/// `None` when the threshold already allows it, so that a hint or a poor estimate is the cause.
fn higher_threshold(cx: &Context, stage: &StageFacts, size: Bytes) -> Option<Proposal> {
    let settings = stage.settings;
    let is_adaptive = settings.flag(keys::ADAPTIVE) == Some(true)
        && settings
            .name_of(keys::ADAPTIVE_BROADCAST_THRESHOLD)
            .is_some();
    let today = settings
        .bytes(keys::ADAPTIVE_BROADCAST_THRESHOLD)
        .filter(|_| is_adaptive)
        .or(settings.bytes(keys::BROADCAST_THRESHOLD))?;
    let wanted = round_up(size.times(MARGIN * cx.growth));
    let proposal = if is_adaptive {
        let why = HigherBroadcastThreshold::ByMeasuredSize {
            size,
            threshold: wanted,
        };
        Proposal::at_least(keys::ADAPTIVE_BROADCAST_THRESHOLD, wanted, why)
    } else {
        let why = HigherBroadcastThreshold::ByEstimate { size };
        Proposal::at_least(keys::BROADCAST_THRESHOLD, wanted, why).estimated()
    };
    (size > today).then(|| proposal.for_stage(stage))
}

#[derive(Debug, Serialize, Deserialize)]
struct LopsidedShuffleJoin {
    place: Place,
    operator: Text,
    small_side_bytes: Bytes,
    large_side_bytes: Bytes,
}

#[typetag::serde]
impl Statement for LopsidedShuffleJoin {}

impl fmt::Display for LopsidedShuffleJoin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            place,
            operator,
            small_side_bytes,
            large_side_bytes,
        } = self;
        write!(
            f,
            "`{operator}` in {place} shuffled {large_side_bytes} to join it with \
                 {small_side_bytes}."
        )
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct HintBroadcast;

#[typetag::serde]
impl Statement for HintBroadcast {}

impl fmt::Display for HintBroadcast {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(
            "Wrap the small side in broadcast(), or give it a BROADCAST hint, so that \
                 neither side is shuffled.",
        )
    }
}

#[derive(Debug, Serialize, Deserialize)]
enum HigherBroadcastThreshold {
    ByMeasuredSize { size: Bytes, threshold: Bytes },
    ByEstimate { size: Bytes },
}

#[typetag::serde]
impl Statement for HigherBroadcastThreshold {}

impl fmt::Display for HigherBroadcastThreshold {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::ByMeasuredSize { size, threshold } => write!(
                f,
                "The small side measured {size}. Spark will broadcast any side that measures \
                 up to {threshold}."
            ),
            Self::ByEstimate { size } => write!(
                f,
                "The small side measured {size}. Spark goes by its own estimate, which may be \
                 higher."
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::recorded::*;
    use crate::testing::*;

    const RULE: &str = "missed-broadcast";

    #[test]
    fn the_threshold_is_sized_from_the_small_side() {
        let changed =
            |settings| changes(&check(RULE, &recorded_with("missed_broadcast", settings)));
        assert_eq!(
            changed(&[]),
            ["spark.sql.adaptive.autoBroadcastJoinThreshold=3m"]
        );
        assert_eq!(
            changed(&[("spark.sql.adaptive.enabled", "false")]),
            ["spark.sql.autoBroadcastJoinThreshold=3m"]
        );
        assert!(changed(&[("spark.sql.autoBroadcastJoinThreshold", "10m")]).is_empty());
        assert!(is_silent(RULE, &recorded("modest_queries")));
    }

    #[test]
    fn broadcasts_that_were_turned_off_stay_off() {
        for key in [
            "spark.sql.autoBroadcastJoinThreshold",
            "spark.sql.adaptive.autoBroadcastJoinThreshold",
        ] {
            assert!(
                is_silent(RULE, &recorded_with("missed_broadcast", &[(key, "-1")])),
                "{key}"
            );
        }
    }

    #[test]
    fn the_side_whose_rows_are_all_kept_cannot_be_broadcast() {
        for (kind, is_possible) in [
            ("LeftOuter", true),
            ("RightOuter", false),
            ("FullOuter", false),
        ] {
            let mut run = recorded("missed_broadcast");
            for operator in &mut run.queries[0].plan.operators {
                operator.description = operator.description.replace("Inner", kind).as_str().into();
            }
            assert_eq!(is_silent(RULE, &run), !is_possible, "{kind}");
        }
    }
}
