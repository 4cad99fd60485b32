//! Adds up what findings cost, without promising more than the run could give.

use facts::{CorePart, Cost, RunFacts};
use model::Millis;

use crate::context::Context;
use crate::findings::Graded;
use crate::overlap;
use crate::sizing::operator_times::PlanSavings;

/// How far a computed saving may be off, as a share of itself. A guess may save nothing, or twice as much.
const ERROR_OF_COMPUTED: f64 = 1.0 / 3.0;

/// What acting on all of `findings` would save.
pub fn recoverable<'f>(cx: &Context, findings: impl Iterator<Item = &'f Graded>) -> Cost {
    together(
        cx,
        separate_costs(cx, findings, |found| found.cost)
            .into_iter()
            .map(|(found, cost)| (found.finding.rule, cost)),
    )
}

/// The run time that the changes for `cured` should save, and the least and the most to expect.
pub fn expected<'f>(
    cx: &Context,
    cured: impl Iterator<Item = &'f Graded>,
) -> (Millis, [Millis; 2]) {
    let savings = separate_costs(cx, cured, |found| found.saving);
    let when_off_by = |direction: f64| {
        let moved = savings.iter().map(|&(found, saving)| {
            let error = if found.is_a_guess {
                1.0
            } else {
                ERROR_OF_COMPUTED
            };
            (found.finding.rule, saving.times(1.0 + direction * error))
        });
        together(cx, moved).time.min(cx.whole.time)
    };
    (when_off_by(0.0), [when_off_by(-1.0), when_off_by(1.0)])
}

/// The cost of each. Those that change the plan are priced as one, under the first of them.
fn separate_costs<'f>(
    cx: &Context,
    findings: impl Iterator<Item = &'f Graded>,
    cost: fn(&Graded) -> Cost,
) -> Vec<(&'f Graded, Cost)> {
    let (mut others, plans): (Vec<_>, Vec<_>) = findings
        .map(|found| (found, cost(found)))
        .partition(|(found, _)| found.plan_savings.is_empty());
    match of_plans(cx, plans.iter().map(|(found, _)| &found.plan_savings)) {
        Some(joint) => others.push((plans[0].0, joint)),
        None => others.extend(plans),
    }
    others
}

/// What several changes to the plan save together. `None` for fewer than two, since each has its own price.
pub fn of_plans<'p>(cx: &Context, plans: impl Iterator<Item = &'p PlanSavings>) -> Option<Cost> {
    let (mut joint, mut count) = (PlanSavings::default(), 0);
    for plan in plans {
        joint.add(plan);
        count += 1;
    }
    (count > 1).then(|| joint.price(cx))
}

/// `costs` are by rule. Findings overlap, so each saves its share of what the others leave.
fn together<'r>(facts: &RunFacts, costs: impl Iterator<Item = (&'r str, Cost)>) -> Cost {
    let (mut of_idle_slots, mut of_work) = (Vec::new(), Vec::new());
    for (rule, cost) in costs {
        if overlap::leaves_the_work(rule) {
            of_idle_slots.push(cost)
        } else {
            of_work.push(cost)
        }
    }
    of_work.push(within_waste(facts, combine(facts.whole, &of_idle_slots)));
    combine(facts.whole, &of_work)
}

/// A cure that only moves tasks about cannot save what the successful ones need.
pub fn within_waste(facts: &RunFacts, cost: Cost) -> Cost {
    let work = facts.account.core_time(CorePart::Work);
    let waste = facts.whole.times(1.0 - work.ratio(facts.whole.core_time));
    Cost {
        core_time: cost.core_time.min(waste.core_time),
        gib_time: cost.gib_time.min(waste.gib_time),
        ..cost
    }
}

fn combine(whole: Cost, costs: &[Cost]) -> Cost {
    let combine = |part: fn(&Cost) -> Millis| {
        let whole = costs.iter().map(part).fold(part(&whole), Millis::max);
        let left = costs
            .iter()
            .map(part)
            .fold(whole, |left, cost| left.times(1.0 - cost.ratio(whole)));
        whole - left
    };
    Cost {
        time: combine(|cost| cost.time),
        core_time: combine(|cost| cost.core_time),
        gib_time: combine(|cost| cost.gib_time),
    }
}
