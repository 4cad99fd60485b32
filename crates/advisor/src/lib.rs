//! Turns a run into findings, a failure cause and one set of changes.
//!
//! Rules look at a [`context::Context`], price what they find with the replay and propose changes.
//! The resolver makes one consistent set of those. Nothing here does I/O or reads the clock.

mod config;
mod context;
mod experiments;
mod failure;
mod findings;
mod overlap;
mod proposal;
mod resolver;
mod rules;
mod savings;
mod sizing;
#[cfg(test)]
mod testing;
pub mod thresholds;
mod words;

use diagnosis::{Diagnosis, Experiment};
use facts::Footprint;
use facts::RunFacts;
use settings::keys;

pub use crate::config::{Config, Grading, Limits, Muted, Prices};
use crate::context::Context;
use crate::experiments::Idea;
pub use crate::failure::Signature;
use crate::findings::{Findings, Graded};
use crate::resolver::Bid;
pub use crate::resolver::review_stored;
pub use crate::rules::{Doc, RULES, Rule, RuleThresholds, rule};

/// What a rule's file needs.
mod prelude {
    pub use std::fmt;

    pub use diagnosis::Severity;
    pub use diagnosis::{Explanation, Statement};
    pub use facts::Place;
    pub use model::{Bytes, Count, Millis, metric};
    pub use serde::{Deserialize, Serialize};

    pub use crate::context::{Context, StageFacts};
    pub use crate::findings::{Draft, Findings};
    pub(crate) use crate::keys;
    pub use crate::proposal::Proposal;
    pub use crate::rules::Doc;
    pub use crate::thresholds;
    pub use crate::words::{and_others, percent, plural};
    pub use facts::replay::Cost;
}

/// The name under which the remedy of a failure appears in a change's `rules`.
pub const FAILURE_RULE: &str = "failure";

pub fn diagnose(facts: &RunFacts, config: &Config) -> Diagnosis {
    diagnose_with(facts, config, &Footprint::default())
}

/// Sizes its advice for `heaviest`, the most that the job's recent runs needed.
pub fn diagnose_with(facts: &RunFacts, config: &Config, heaviest: &Footprint) -> Diagnosis {
    judge(&mut Context::new(facts, config, heaviest)).0
}

/// Also the changes that only a re-run can prove, best first.
pub fn diagnose_for_tuning(facts: &RunFacts, config: &Config) -> (Diagnosis, Vec<Experiment>) {
    let mut cx = Context::new(facts, config, &Footprint::default());
    let (diagnosis, ideas) = judge(&mut cx);
    let experiments = experiments::resolve(&cx, ideas, &diagnosis.changes);
    (diagnosis, experiments)
}

/// The diagnosis, and what the rules proposed that is not worth advising or not sure enough.
fn judge(cx: &mut Context) -> (Diagnosis, Vec<Idea>) {
    let (mut failure, remedies) = failure::trace(cx).unzip();
    cx.failure = failure.as_ref().map(|failure| failure.cause);
    let cx = &*cx;

    let (what_if, reports) = cx.workers.both(|| cx.what_if(), || check_rules(cx));
    let (mut drafts, mut ideas, mut not_checked) = (Vec::new(), Vec::new(), Vec::new());
    let mut bids: Vec<_> = remedies
        .into_iter()
        .flatten()
        .map(|remedy| Bid::new(FAILURE_RULE, remedy))
        .collect();
    for report in reports {
        bids.extend(
            report
                .guards
                .into_iter()
                .map(|guard| Bid::guard(report.rule, guard)),
        );
        drafts.extend(report.drafts.into_iter().map(|draft| (report.rule, draft)));
        ideas.extend(report.experiments);
        not_checked.extend(report.not_checked);
    }
    let mut graded = findings::grade_all(cx, drafts, &mut ideas);
    findings::rank(&mut graded);
    for found in &mut graded {
        bids.extend(
            found
                .proposals
                .drain(..)
                .map(|proposal| Bid::new(found.finding.rule, proposal)),
        );
    }
    let resolved = resolver::resolve(cx, bids);
    for (rule, obstacle) in resolved.obstacles {
        if let Some(failure) = failure.as_mut().filter(|_| rule == FAILURE_RULE) {
            failure.remedy.push(obstacle);
        } else if let Some(found) = graded.iter_mut().find(|found| found.finding.rule == rule) {
            let remedy = found.finding.remedy.take();
            found.finding.remedy = Some(obstacle.and(remedy.unwrap_or_default()));
        }
    }

    let is_cured = |found: &&Graded| {
        resolved
            .changes
            .iter()
            .any(|change| change.rules.contains(&found.finding.rule))
    };
    let curable = graded.iter().filter(|found| found.unexplained.is_none());
    let recoverable = savings::recoverable(cx, curable);
    let (expected_saving, saving_range) = savings::expected(cx, graded.iter().filter(is_cured));
    let diagnosis = Diagnosis {
        outcome: cx.outcome,
        ending: cx.ending,
        exit_code: cx.exit_code,
        account: cx.account,
        open_work: cx.open_work(),
        expected_saving,
        saving_range,
        recoverable_core_time: recoverable.core_time,
        recoverable_money: cx.config.prices.of(recoverable),
        findings: graded.into_iter().map(|found| found.finding).collect(),
        changes: resolved.changes,
        failure,
        output: failure::output_read(cx),
        what_if,
        not_checked,
        critical_path: cx.replay.critical_path(),
        holes: cx.run.holes.clone(),
        footprint: cx.footprint,
        spill_risk: cx.spill_risk(),
    };
    (diagnosis, ideas)
}

fn check_rules(cx: &Context) -> Vec<Findings> {
    cx.workers.map(RULES, |rule| {
        let mut out = Findings::new(rule.name);
        if cx.config.mute.contains(rule.name) {
            return out;
        }
        if !cx.run.holes.is_empty() && overlap::needs_the_whole_log(rule.name) {
            out.not_checked(findings::Unchecked::LogHasHoles);
        } else {
            (rule.check)(cx, &mut out);
        }
        out
    })
}
