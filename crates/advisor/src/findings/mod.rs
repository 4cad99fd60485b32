//! What a rule hands back.

mod grading;

use diagnosis::{Explanation, NotChecked, Severity};
use facts::{Cost, Part};
use itertools::Itertools;
use model::metric::Metric;
use serde::Serialize;

pub(crate) use self::grading::{Graded, grade_all, rank};
use crate::context::{Context, StageFacts};
use crate::experiments::Idea;
use crate::proposal::Proposal;
use crate::sizing::operator_times::PlanSavings;

/// A run of 200,000 stages must not list them all.
const MOST_STAGES_LISTED: usize = 100;

#[derive(Debug)]
pub struct Findings {
    pub(crate) rule: &'static str,
    pub(crate) drafts: Vec<Draft>,
    pub(crate) experiments: Vec<Idea>,
    pub(crate) guards: Vec<Proposal>,
    pub(crate) not_checked: Option<NotChecked>,
}

impl Findings {
    pub(crate) fn new(rule: &'static str) -> Self {
        Self {
            rule,
            drafts: Vec::new(),
            experiments: Vec::new(),
            guards: Vec::new(),
            not_checked: None,
        }
    }

    pub fn add(&mut self, draft: Draft) {
        self.drafts.push(draft);
    }

    /// Changes that only a re-run can prove. They are no finding, and `tune` tries them.
    pub fn experiment(&mut self, mut draft: Draft) {
        self.experiments.push(draft.take_idea(self.rule));
    }

    /// A bound that other rules' changes may not cross. It asks for no change itself.
    pub fn guard(&mut self, bound: Proposal) {
        self.guards.push(bound);
    }

    /// Lists the rule as not checked when tasks ran and none of them recorded `metric`.
    pub fn needs<U>(&mut self, cx: &Context, metric: Metric<U>) {
        if !cx.stages.is_empty() && !cx.stages.iter().any(|stage| stage.tasks.records(metric)) {
            self.not_checked(Unchecked::NoTaskMetrics);
        }
    }

    /// Says what the log lacks, and how to record it.
    pub fn not_checked(&mut self, reason: impl Into<Explanation>) {
        self.not_checked = Some(NotChecked {
            rule: self.rule,
            reason: reason.into(),
        });
    }
}

#[derive(Debug, Serialize, serde::Deserialize)]
pub enum Unchecked {
    NoTaskMetrics,
    LogHasHoles,
}

#[typetag::serde]
impl diagnosis::Statement for Unchecked {}

impl std::fmt::Display for Unchecked {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::NoTaskMetrics => {
                "No task in the log has the metrics that this rule needs. Spark logs them when a task ends."
            }
            Self::LogHasHoles => "This rule needs the whole run, and part of the log is missing.",
        })
    }
}

/// A finding that is yet to be graded by its cost.
#[derive(Debug)]
pub struct Draft {
    cost: Cost,
    summary: Explanation,
    stages: Vec<u32>,
    queries: Vec<u64>,
    remedy: Option<Explanation>,
    proposals: Vec<Proposal>,
    severity: Option<Severity>,
    ceiling: Severity,
    even_if_minor: bool,
    cured_share: f64,
    unexplained: Option<Part>,
    plan_savings: PlanSavings,
}

impl Draft {
    pub fn new(cost: Cost, summary: impl Into<Explanation>) -> Self {
        Self {
            cost,
            summary: summary.into(),
            stages: Vec::new(),
            queries: Vec::new(),
            remedy: None,
            proposals: Vec::new(),
            severity: None,
            ceiling: Severity::Critical,
            even_if_minor: false,
            cured_share: 1.0,
            unexplained: None,
            plan_savings: PlanSavings::default(),
        }
    }

    /// It costs what those steps of the plan could save.
    pub fn for_better_plan(
        cx: &Context,
        savings: PlanSavings,
        summary: impl Into<Explanation>,
    ) -> Self {
        Self::new(savings.price(cx), summary).shortens(savings)
    }

    /// Findings may shorten the same steps of a plan, so their savings are added up step by step.
    pub fn shortens(self, plan_savings: PlanSavings) -> Self {
        Self {
            plan_savings,
            ..self
        }
    }

    /// Costliest first.
    pub fn stages(self, stages: &[&StageFacts]) -> Self {
        self.stage_ids(stages.iter().map(|stage| stage.key.id))
    }

    pub fn stage_ids(mut self, ids: impl IntoIterator<Item = u32>) -> Self {
        self.stages = itertools::Itertools::unique(ids.into_iter())
            .take(MOST_STAGES_LISTED)
            .collect();
        self
    }

    /// The queries that it is about, by id. Those of its stages are added to them.
    pub fn queries(mut self, ids: impl IntoIterator<Item = u64>) -> Self {
        self.queries = ids.into_iter().unique().take(MOST_STAGES_LISTED).collect();
        self
    }

    /// Adds to what should be done besides the settings.
    pub fn remedy(mut self, step: impl Into<Explanation>) -> Self {
        self.remedy.get_or_insert_default().push(step);
        self
    }

    pub fn propose(self, proposal: Proposal) -> Self {
        self.propose_all([proposal])
    }

    pub fn propose_all(mut self, proposals: impl IntoIterator<Item = Proposal>) -> Self {
        self.proposals.extend(proposals);
        self
    }

    /// Reports it at this severity, whatever it costs.
    pub fn severity(self, severity: Severity) -> Self {
        Self {
            severity: Some(severity),
            ..self
        }
    }

    pub fn at_most(self, ceiling: Severity) -> Self {
        Self { ceiling, ..self }
    }

    /// Makes it a warning whenever it is reported with a change. For a sure symptom with a free cure.
    pub fn even_if_minor(self) -> Self {
        Self {
            even_if_minor: true,
            ..self
        }
    }

    /// The share of its cost that its proposals remove, where that is not all.
    pub fn cures(self, share: f64) -> Self {
        Self {
            cured_share: share.clamp(0.0, 1.0),
            ..self
        }
    }

    /// It only says that this part of the account is large, so it saves nothing and gives way to an explanation.
    pub fn unless_explained(self, part: Part) -> Self {
        Self {
            unexplained: Some(part),
            ..self
        }
    }
}
