//! Turns drafts into findings: grades each by its cost, and drops those that another explains.

use std::cmp::Reverse;

use diagnosis::{Basis, Finding, Severity};
use facts::{Cost, Part};
use itertools::Itertools;

use super::Draft;
use crate::context::Context;
use crate::experiments::Idea;
use crate::overlap::{self, Overlap};
use crate::proposal::Proposal;
use crate::savings;
use crate::sizing::operator_times::PlanSavings;

const SHARE_CURED_BY_A_GUESS: f64 = 0.5;

impl Draft {
    fn changes_the_plan(&self) -> bool {
        !self.plan_savings.is_empty()
    }

    fn has_sure_cure(&self) -> bool {
        let is_sure = |change: &Proposal| change.basis == Basis::Computed && change.risk.is_none();
        !self.proposals.is_empty() && self.proposals.iter().all(is_sure)
    }

    /// Grades it against the share of the run that other changes leave. It is no more critical for that.
    ///
    /// `of_all_plans` is what all the changes to the plan save, since they are made together.
    fn within(self, share_left: f64, of_all_plans: Cost, cx: &Context) -> Self {
        let in_what_is_left = |cost: Cost| cx.grade(cost.times(1.0 / share_left));
        let alone = in_what_is_left(self.cost);
        let together = alone
            .and(in_what_is_left(of_all_plans))
            .filter(|_| self.has_sure_cure());
        Self {
            severity: alone
                .max(together)
                .min(Some(Severity::Warning))
                .max(cx.grade(self.cost)),
            ..self
        }
    }

    /// Leaves it with no proposals.
    pub(super) fn take_idea(&mut self, name: &'static str) -> Idea {
        Idea {
            name,
            hoped: self.cost.time.times(self.cured_share),
            proposals: std::mem::take(&mut self.proposals),
        }
    }

    /// `None` when it costs too little to mention.
    fn severity_in(&self, cx: &Context) -> Option<Severity> {
        let has_free_cure = self.even_if_minor && !self.proposals.is_empty();
        let floor = if has_free_cure {
            Severity::Warning
        } else {
            Severity::Info
        };
        let by_cost = self.severity.or_else(|| cx.grade(self.cost))?;
        Some(by_cost.max(floor).min(self.ceiling))
    }

    /// `None` when it costs too little to mention, or rests on a stage that the log has only in part.
    ///
    /// Proposals that are too minor to advise go to `ideas`.
    fn grade(mut self, rule: &'static str, cx: &Context, ideas: &mut Vec<Idea>) -> Option<Graded> {
        let attempts = self
            .stages
            .first()
            .map_or(&[][..], |&id| cx.run.attempts(id));
        if attempts
            .iter()
            .filter_map(|attempt| cx.stage(attempt.key))
            .any(|stage| !stage.is_whole)
        {
            return None;
        }
        let explaining = self.unexplained.map_or(&[][..], overlap::rules_explaining);
        if explaining.iter().any(|rule| cx.config.mute.contains(rule)) {
            return None;
        }
        if overlap::leaves_the_work(rule) {
            self.cost = savings::within_waste(cx, self.cost);
        }
        let severity = self.severity_in(cx);
        let is_a_guess = (self.proposals.iter()).all(|proposal| proposal.basis == Basis::Estimated);
        if severity <= Some(Severity::Info) && !self.proposals.is_empty() {
            ideas.push(self.take_idea(rule));
        }
        let severity = severity?;

        let Self {
            cost,
            summary,
            stages,
            remedy,
            proposals,
            ..
        } = self;
        let saving = cost.times(
            self.cured_share
                * if is_a_guess {
                    SHARE_CURED_BY_A_GUESS
                } else {
                    1.0
                },
        );
        let (time_lost, core_time_lost) = (cost.time, cost.core_time);
        let mut evidence = summary.figures();
        if let Some(money) = cx.config.prices.of(cost) {
            evidence.insert(
                "money_lost".into(),
                ((money.amount * 1000.0).round() / 1000.0).into(),
            );
        }
        let of_stages = stages
            .iter()
            .filter_map(|&id| cx.run.attempts(id).first()?.query);
        let queries = self
            .queries
            .into_iter()
            .chain(of_stages.map(|at| cx.run.queries[at].id))
            .unique()
            .collect();
        let finding = Finding {
            queries,
            rule,
            severity,
            stages,
            summary,
            remedy,
            time_lost,
            core_time_lost,
            evidence,
        };
        Some(Graded {
            unexplained: self.unexplained,
            finding,
            cost,
            saving,
            is_a_guess,
            plan_savings: self.plan_savings,
            proposals,
        })
    }
}

pub(crate) struct Graded {
    pub finding: Finding,
    pub cost: Cost,
    /// What its proposals should save.
    pub saving: Cost,
    /// The log gave nothing to size its proposals from.
    pub is_a_guess: bool,
    pub plan_savings: PlanSavings,
    /// Empty for a finding that is too minor to change anything for.
    pub proposals: Vec<Proposal>,
    pub unexplained: Option<Part>,
}

impl Graded {
    fn gives_way_to(&self, other: &Self) -> bool {
        let (own, others) = (&self.finding, &other.finding);
        if let Some(part) = self.unexplained {
            return others.severity > Severity::Info
                && overlap::rules_explaining(part).contains(&others.rule);
        }
        let is_about_its_stage = match own.stages.first() {
            Some(stage) => others.stages.contains(stage),
            None => own
                .queries
                .first()
                .is_some_and(|query| others.queries.contains(query)),
        };
        // A small cause does not explain a large effect.
        let is_large_enough = other.cost.time >= self.cost.time.times(0.5);
        // A critical finding will be cured, if not by a setting then in the code.
        let will_be_cured = !other.proposals.is_empty() || others.severity == Severity::Critical;
        overlap::holds(others.rule, Overlap::Causes, own.rule)
            && is_about_its_stage
            && is_large_enough
            || overlap::holds(others.rule, Overlap::MustBeCuredBefore, own.rule) && will_be_cured
    }
}

/// A better plan is judged by what it saves once the symptoms are cured, since those can dwarf it.
pub(crate) fn grade_all(
    cx: &Context,
    drafts: Vec<(&'static str, Draft)>,
    ideas: &mut Vec<Idea>,
) -> Vec<Graded> {
    const LEAST_SHARE_LEFT: f64 = 0.1;
    let (of_plans, of_symptoms): (Vec<_>, Vec<_>) = drafts
        .into_iter()
        .partition(|(_, draft)| draft.changes_the_plan());
    let mut graded: Vec<_> = of_symptoms
        .into_iter()
        .filter_map(|(rule, draft)| draft.grade(rule, cx, ideas))
        .collect();
    if !of_plans.is_empty() {
        let (saving, _) = savings::expected(
            cx,
            graded.iter().filter(|found| !found.proposals.is_empty()),
        );
        let share_left = (1.0 - saving.ratio(cx.whole.time)).max(LEAST_SHARE_LEFT);
        let curable = of_plans.iter().filter(|(_, draft)| draft.has_sure_cure());
        let of_all = savings::of_plans(cx, curable.map(|(_, draft)| &draft.plan_savings));
        let grade = |(rule, draft): (_, Draft)| {
            draft
                .within(share_left, of_all.unwrap_or_default(), cx)
                .grade(rule, cx, ideas)
        };
        graded.extend(of_plans.into_iter().filter_map(grade));
    }
    graded
}

/// Drops the findings that give way to another, and puts the most severe first, then the costliest.
pub(crate) fn rank(graded: &mut Vec<Graded>) {
    let stays: Vec<_> = graded
        .iter()
        .map(|found| !graded.iter().any(|other| found.gives_way_to(other)))
        .collect();
    let mut stays = stays.into_iter();
    graded.retain(|_| stays.next() == Some(true));
    graded.sort_by_key(|found| {
        Reverse((
            found.finding.severity,
            found.unexplained.is_none(),
            found.cost.time,
            found.cost.core_time,
        ))
    });
}
