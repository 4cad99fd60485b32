//! Runs the job once, and diagnoses its log.

use std::collections::HashSet;
use std::sync::Arc;
use std::thread::sleep;

use anyhow::{Context, Result};
use diagnosis::Diagnosis;
use facts::{Evidence, RunFacts};
use model::{Millis, Run, Text};
use report::tune::progress;
use tuner::{
    Effects, End, Ideas, Journal, Measure, Patience, Plan, SideEffect, Started, Trial, Usage,
};

use super::TuneRequest;
use super::logs::{LogFolder, Wanted};
use super::process::{Process, TICK};
use super::submission::Submission;
use crate::program::share_secrets;
use crate::session::Session;

const LAST_LINES_SHOWN: usize = 4;
const LONGEST_REASON: usize = 1000;

pub struct Runner<'a> {
    pub session: &'a Session<'a>,
    pub request: &'a TuneRequest,
    pub submission: &'a Submission,
    pub logs: LogFolder,
}

enum Exit {
    Code(i32),
    Stopped(End),
}

impl Runner<'_> {
    pub fn run(&self, plan: Plan, wanted: &Wanted, patience: Option<Patience>) -> Result<Trial> {
        let line = &self.submission.line;
        let settings: Vec<_> = (plan.settings.iter())
            .map(|setting| (setting.key.clone(), line.whole_value(setting)))
            .chain(self.logs.settings(wanted.started))
            .collect();
        let words = line.with(&settings);
        let mut process =
            Process::start(&words).with_context(|| format!("cannot run {}", words[0]))?;
        let exit = self.wait(&mut process, wanted, patience)?;
        let mut trial = Trial {
            plan,
            elapsed: process.elapsed(),
            ..Trial::default()
        };
        let output = process.finish()?;

        match (exit, self.read(wanted)?) {
            (Exit::Stopped(end), run) => {
                trial.end = end;
                if let Some(run) = &run {
                    describe(&mut trial, &self.session.facts(run));
                }
            }
            (Exit::Code(0), None) => {
                trial.end = End::Failed(Text::new(&progress::no_log(&self.logs.shown())));
                trial.effects.side_effects.insert(SideEffect::NotLogged);
            }
            (Exit::Code(code), None) => trial.end = self.failure(code, None, &output),
            (Exit::Code(code), Some(run)) => self.diagnose(&mut trial, run, code, &output),
        }
        Ok(trial)
    }

    /// What a run had done when the search was interrupted.
    pub fn effects_of(&self, started: &Started, journal: &Journal) -> Result<Effects> {
        // Its folder may have been deleted since.
        self.logs.prepare(started)?;
        let wanted = Wanted {
            started,
            earlier_logs: HashSet::new(),
            user: None,
        };
        let mut effects = Effects::default();
        match self.read(&wanted)? {
            Some(run) => effects = Effects::of(&self.session.facts(&run)),
            None if journal.trials.is_empty() && self.logs.may_hide_open_logs() => {
                effects.side_effects.insert(SideEffect::NotLogged);
            }
            None => {}
        }
        Ok(effects)
    }

    fn wait(
        &self,
        process: &mut Process,
        wanted: &Wanted,
        patience: Option<Patience>,
    ) -> Result<Exit> {
        let mut next_look = patience.as_ref().map_or(Millis::ZERO, |it| it.limit);
        loop {
            self.session.ensure_not_cancelled()?;
            if let Some(code) = process.exit_code()? {
                return Ok(Exit::Code(code));
            }
            if let Some(patience) = patience.as_ref().filter(|_| process.elapsed() >= next_look) {
                let elapsed = process.elapsed();
                // A log that cannot be read just now is no reason to end the search.
                let run = self.logs.read(wanted).ok().flatten();
                let so_far = run.map(|run| Usage::of(&self.session.facts(&run)));
                match patience.check(elapsed, so_far) {
                    Ok(wait) => next_look = elapsed + wait,
                    Err(end) if process.exit_code()?.is_none() => return Ok(Exit::Stopped(end)),
                    Err(_) => {}
                }
            }
            sleep(TICK);
        }
    }

    /// Spark may have hidden a secret in the settings, and logged it in an error.
    fn read(&self, wanted: &Wanted) -> Result<Option<Run>> {
        let mut run = self.logs.read(wanted)?;
        if let Some(run) = &mut run {
            self.submission.secrets.mask_in(run);
            run.secrets.merge(self.submission.secrets.clone());
        }
        Ok(run)
    }

    fn diagnose(&self, trial: &mut Trial, mut run: Run, code: i32, output: &[u8]) {
        let mut text_logs = (code != 0).then(|| textlog::read_text("spark-submit", output));
        if let Some(text_logs) = &mut text_logs {
            share_secrets(&mut run, text_logs);
        }
        let evidence = Evidence {
            exit_code: Some(code),
            text_logs: text_logs.map(Arc::new),
            ..self.session.evidence()
        };
        let facts = self.session.facts_with(&run, &evidence);
        let (diagnosis, experiments) =
            advisor::diagnose_for_tuning(&facts, &self.session.config.advisor);
        describe(trial, &facts);
        let (line, request) = (&self.submission.line, self.request);
        trial.ideas = Ideas::of(
            &diagnosis,
            &experiments,
            facts.whole,
            line,
            request.goal,
            request.include_risky,
        );
        if diagnosis.outcome.is_good() {
            trial.measure = Some(Measure::of(&facts));
        } else {
            trial.end = self.failure(code, Some(&diagnosis), output);
        }
    }

    fn failure(&self, code: i32, diagnosis: Option<&Diagnosis>, output: &[u8]) -> End {
        let failure = diagnosis.and_then(|diagnosis| diagnosis.failure.as_ref());
        let reason = match failure.filter(|failure| failure.is_explained) {
            Some(failure) => failure.summary.to_string(),
            None => progress::exited(code, &self.last_lines(output)),
        };
        End::Failed(Text::message(&reason, LONGEST_REASON))
    }

    fn last_lines(&self, output: &[u8]) -> String {
        // All of it is masked, since a secret may span lines.
        let mut text = Text::new(&String::from_utf8_lossy(output));
        self.submission.secrets.mask(&mut text);
        let is_telling =
            |line: &&str| !line.is_empty() && !line.starts_with("at ") && !line.contains(" INFO ");
        let lines: Vec<_> = text.lines().map(str::trim).filter(is_telling).collect();
        lines[lines.len().saturating_sub(LAST_LINES_SHOWN)..].join(" ")
    }
}

/// What any log shows, however its run ended.
fn describe(trial: &mut Trial, facts: &RunFacts) {
    let app = &facts.run.app;
    trial.app_id.clone_from(&app.id);
    trial.user = Some(app.user.clone());
    trial.log = Some(app.source.clone());
    trial.effects = Effects::of(facts);
    trial.overridden = (trial.plan.settings.iter())
        .filter_map(|setting| setting.overridden_in(facts))
        .collect();
}
