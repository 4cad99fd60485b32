//! What every rule starts from: the run's facts, the configuration, and the means to price a symptom.

use std::ops::Deref;

use diagnosis::{FailureCause, Severity, SpillRisk};
pub use facts::StageFacts;
use facts::replay::Work;
use facts::{Cost, Footprint, RunFacts};
use model::{Millis, Task, metric};

use crate::config::Config;

/// A heavier run than this is another kind of run, and sizing for it would harm the usual one.
const MOST_GROWTH: f64 = 4.0;

/// Derefs to the run's facts.
pub struct Context<'a> {
    facts: &'a RunFacts<'a>,
    pub config: &'a Config,
    /// The most of this run and the job's recent ones.
    pub heaviest: Footprint,
    /// How many times more the heaviest recent run shuffled. At least 1.
    pub growth: f64,
    pub failure: Option<FailureCause>,
}

impl<'a> Deref for Context<'a> {
    type Target = RunFacts<'a>;
    fn deref(&self) -> &RunFacts<'a> {
        self.facts
    }
}

impl<'a> Context<'a> {
    pub fn new(facts: &'a RunFacts<'a>, config: &'a Config, recent: &Footprint) -> Self {
        let heaviest = facts.footprint.max(*recent);
        let shuffled = |footprint: Footprint| footprint.shuffle_bytes.unwrap_or_default();
        let growth = shuffled(heaviest)
            .ratio(shuffled(facts.footprint))
            .clamp(1.0, MOST_GROWTH);
        Self {
            facts,
            config,
            heaviest,
            growth,
            failure: None,
        }
    }

    pub fn ran_out_of_memory(&self) -> bool {
        use FailureCause::{ContainerKill, ExecutionOom, HeapOom, PythonWorker};
        matches!(
            self.failure,
            Some(HeapOom | ExecutionOom | ContainerKill | PythonWorker)
        )
    }

    /// What the run would save if each task of `stages` were shorter by `saved`.
    pub fn price(
        &self,
        stages: &[&StageFacts<'a>],
        saved: impl Fn(&StageFacts<'a>, Task) -> Millis + Sync,
    ) -> Cost {
        self.price_by_stage(stages, &|stage| {
            stage.tasks.iter().map(|task| saved(stage, task)).collect()
        })
    }

    /// The same, where `saved` gives the time for each task of a stage, by row.
    pub fn price_by_stage(
        &self,
        stages: &[&StageFacts<'a>],
        saved: &(dyn Fn(&StageFacts<'a>) -> Vec<Millis> + Sync),
    ) -> Cost {
        let mut savings = Vec::new();
        let (mut if_even, mut at_most) = (Millis::ZERO, Millis::ZERO);
        for (&stage, by_row) in stages
            .iter()
            .zip(self.workers.map(stages, |stage| saved(stage)))
        {
            let Some(largest) = by_row.iter().copied().max().filter(|most| !most.is_zero()) else {
                continue;
            };
            let share = by_row
                .iter()
                .copied()
                .sum::<Millis>()
                .ratio(stage.task_time)
                .min(1.0);
            if_even += stage.elapsed().times(share);
            at_most += (stage.elapsed().times(share) + largest).min(stage.elapsed());
            savings.push((stage.index, by_row));
        }
        // Most prices are of symptoms that cannot matter, and those are not worth a replay.
        if !self.matters(self.cost_of_delay(at_most)) {
            return self.cost_of_delay(if_even);
        }
        let shorten = |(index, by_row): &(usize, Vec<Millis>)| {
            (*index, self.replay.shortened(*index, by_row))
        };
        self.replay.price(self.workers.map(&savings, shorten))
    }

    /// What the run would save if each of `stages` ran these tasks instead. With none, the stage goes.
    pub fn price_tasks(
        &self,
        stages: &[&StageFacts<'a>],
        tasks: impl Fn(&StageFacts<'a>) -> Vec<Millis>,
    ) -> Cost {
        self.replay.price(
            stages
                .iter()
                .map(|stage| (stage.index, Work::of(tasks(stage))))
                .collect(),
        )
    }

    /// The cost of holding the run's average size for `delay`.
    pub fn cost_of_delay(&self, delay: Millis) -> Cost {
        Cost {
            time: delay,
            ..self.whole.times(delay.ratio(self.whole.time))
        }
    }

    /// `None` when a finding of this cost is not worth reporting.
    pub fn grade(&self, cost: Cost) -> Option<Severity> {
        self.config
            .severity
            .grade(cost, self.whole, self.replay.busy_time())
    }

    pub fn matters(&self, cost: Cost) -> bool {
        self.grade(cost).is_some()
    }

    pub(crate) fn spill_risk(&self) -> Option<SpillRisk> {
        let unspilled = self
            .stages
            .iter()
            .filter(|stage| stage.sum(metric::DISK_SPILL).is_zero());
        let fullest = unspilled
            .max_by_key(|stage| stage.peak_memory)
            .filter(|stage| !stage.peak_memory.is_zero())?;
        Some(SpillRisk {
            stage: fullest.key.id,
            pool_share: fullest.peak_memory.ratio(self.memory.per_task()?),
        })
    }
}
