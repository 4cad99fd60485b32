//! Changes that may pay on a run, though one log cannot show that they do. Only a re-run can tell.

mod hunches;

use diagnosis::{Change, Experiment};

use crate::context::Context;
use crate::resolver::{self, Bid};

/// Less could not be told from the noise between two runs.
const LEAST_HOPED_SHARE: f64 = 0.02;

/// The rules' `ideas` and the hunches, best first. Each is resolved against the run alone.
pub(crate) fn resolve(cx: &Context, mut ideas: Vec<Idea>, advice: &[Change]) -> Vec<Experiment> {
    ideas.extend(hunches::all(cx));
    let is_advised = |change: &Change| {
        (advice.iter()).any(|advised| (advised.key, &advised.to) == (change.key, &change.to))
    };
    let experiment = |idea: Idea| {
        let hoped_share = idea.hoped.ratio(cx.whole.time);
        let bids = idea
            .proposals
            .into_iter()
            .map(|proposal| Bid::new(idea.name, proposal));
        let changes = resolver::resolve(cx, bids.collect()).changes;
        (hoped_share >= LEAST_HOPED_SHARE && !changes.iter().all(is_advised)).then_some(
            Experiment {
                changes,
                hoped_share,
            },
        )
    };
    let mut experiments: Vec<_> = ideas.into_iter().filter_map(experiment).collect();
    experiments.sort_by(|a, b| b.hoped_share.total_cmp(&a.hoped_share));
    experiments
}

#[derive(Debug)]
pub(crate) struct Idea {
    /// The rule that it comes from, or a name of its own.
    pub name: &'static str,
    /// The run time that it may save.
    pub hoped: model::Millis,
    pub proposals: Vec<crate::proposal::Proposal>,
}
