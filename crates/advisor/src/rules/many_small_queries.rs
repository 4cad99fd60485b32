use std::hash::{BuildHasher, Hash, Hasher};

use facts::{QueryFacts, QueryName, app_kind};
use foldhash::fast::FixedState;
use itertools::Itertools;
use model::{Query, Timestamp};

use crate::prelude::*;

pub const DOC: Doc = Doc {
    title: "A loop runs many small queries",
    symptom: "The same query runs again and again, one after another, and each is so short that planning and \
              scheduling take longer than its tasks.",
    cost: "The time of those queries, less what their tasks would take if they filled the slots.",
    remedy: "Do the work in one query: group by the value that the loop changes, or compute all the aggregates in \
             one `select`. If the rounds cannot be combined, submit them from several threads.",
    false_alarms: "An algorithm whose rounds depend on each other cannot be written as one query. Shells, servers \
                   and streams run many small queries by design, and are left out.",
};

thresholds! {
    /// How often one query must repeat.
    min_repeats: u64 = 20,
    /// The time up to which a query is small.
    max_query_time: Millis = Millis::seconds(10),
    /// The time that the loop must lose.
    min_time: Millis = Millis::seconds(3),
    /// The share of the run that it must lose.
    min_share: f64 = 0.2,
}

pub fn check(cx: &Context, limits: &Thresholds, out: &mut Findings) {
    let floor = limits.min_time.max(cx.whole.time.times(limits.min_share));
    if (cx.run.queries.len() as u64) < limits.min_repeats
        || app_kind::is_session(cx.run, cx.settings)
        || app_kind::is_streaming(cx)
    {
        return;
    }
    let is_small = |query: &Query| {
        query
            .ended
            .is_some_and(|ended| ended - query.started <= limits.max_query_time)
    };
    let small: Vec<_> = cx.run.queries.iter().positions(is_small).collect();
    let rounds = small
        .iter()
        .map(|&at| (form(&cx.run.queries[at]), at))
        .into_group_map();
    let mut loops: Vec<_> = rounds
        .into_values()
        .filter(|rounds| rounds.len() as u64 >= limits.min_repeats)
        .collect();
    if loops.is_empty() {
        return;
    }
    let queries = cx.queries();
    let time_in = |rounds: &[usize]| {
        rounds
            .iter()
            .map(|&at| queries[at].duration)
            .sum::<Millis>()
    };
    loops.sort_by_cached_key(|rounds| (std::cmp::Reverse(time_in(rounds)), rounds[0]));
    let all: Vec<_> = loops
        .iter()
        .flatten()
        .sorted()
        .map(|&at| &queries[at])
        .collect();
    let held = held_by(cx, &all);
    let busy: Millis = all.iter().map(|query| query.core_time).sum();
    let cost = held.times(1.0 - busy.ratio(held.core_time).min(1.0));
    if cost.time < floor {
        return;
    }
    let longest = &loops[0];
    let first = &queries[longest[0]];
    let found = ManySmallQueries {
        first: first.name.clone(),
        repeats: longest.len(),
        mean_ms: time_in(longest).times(1.0 / longest.len() as f64),
        queries_in_loops: all.len(),
        total_ms: held.time,
        busy_share: busy.ratio(held.core_time).min(1.0),
    };
    let rewrite = if first.writes.is_empty() {
        JoinTheRounds::Aggregate
    } else {
        JoinTheRounds::Write
    };
    let in_order = || loops.iter().flatten().map(|&at| &queries[at]);
    let stages = in_order().flat_map(|query| query.stages.iter().copied());
    out.add(
        Draft::new(cost, found)
            .queries(in_order().map(|query| query.id))
            .stage_ids(stages)
            .remedy(rewrite),
    );
}

/// The same for the rounds of one loop, whatever values they filter by.
fn form(query: &Query) -> impl Hash + Eq {
    let mut kinds = FixedState::default().build_hasher();
    (query.plan.operators.iter()).for_each(|operator| operator.kind().hash(&mut kinds));
    (
        &query.user_frame,
        query.description.replace(|c: char| c.is_ascii_digit(), ""),
        kinds.finish(),
    )
}

/// What the run held while any of `queries`, which are in order, was running, and in the short pauses between them.
fn held_by(cx: &Context, queries: &[&QueryFacts]) -> Cost {
    /// Spark plans a query before it logs its start.
    const PLANNING: Millis = Millis(500);
    let mut counted_until = Timestamp(0);
    let mut held = Cost::default();
    for query in queries {
        let follows_closely = query.started - counted_until <= PLANNING;
        let from = if follows_closely {
            counted_until
        } else {
            query.started
        };
        counted_until = counted_until.max(query.ended());
        held = held + cx.replay.cost_between(from, counted_until);
    }
    held
}

#[derive(Debug, Serialize, Deserialize)]
struct ManySmallQueries {
    first: QueryName,
    repeats: usize,
    mean_ms: Millis,
    queries_in_loops: usize,
    total_ms: Millis,
    busy_share: f64,
}

#[typetag::serde]
impl Statement for ManySmallQueries {}

impl fmt::Display for ManySmallQueries {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} is the first of {} similar queries, which took {} each. ",
            self.first.capitalized(),
            Count(self.repeats as u64),
            self.mean_ms
        )?;
        if self.queries_in_loops > self.repeats {
            write!(
                f,
                "With those of other loops, {} small queries took ",
                Count(self.queries_in_loops as u64)
            )?;
        } else {
            f.write_str("They took ")?;
        }
        write!(
            f,
            "{}, in which tasks filled {} of the cores.",
            self.total_ms,
            percent(self.busy_share)
        )
    }
}

#[derive(Debug, Serialize, Deserialize)]
enum JoinTheRounds {
    Aggregate,
    Write,
}

#[typetag::serde]
impl Statement for JoinTheRounds {}

impl fmt::Display for JoinTheRounds {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Aggregate => "Use one query. For a loop over values: df.groupBy(\"key\").count().collect(). For a \
                loop over columns: df.select([F.count(c) for c in df.columns]).first().",
            Self::Write => "Write once: df.write.partitionBy(\"key\").save(path). If the rounds write different tables, submit them \
                from several threads.",
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::recorded::*;

    const RULE: &str = "many-small-queries";

    #[test]
    fn a_count_in_a_loop_is_found_and_one_group_by_is_not() {
        let found = finding(RULE, &recorded("many_small_queries"));
        assert!(
            found.summary.contains("the first of 100 similar queries"),
            "{}",
            found.summary
        );
        assert!(is_silent(RULE, &recorded("many_small_queries_fixed")));
        assert!(is_silent(RULE, &recorded("stream_steady")));
    }
}
