//! Holds a bounded number of messages: one of each wording, the first and the last of each kind.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use model::Text;

use crate::entry::{Entry, Kind, Process};
use crate::kind;
use crate::record::Record;

/// Of each kind, for the driver and for the executors.
const FIRST_KEPT: usize = 48;
const LAST_KEPT: usize = 16;
/// How much of a message tells it from others.
const TELLING_BYTES: usize = 600;

pub struct Kept {
    pub kind: Kind,
    pub record: Record,
    pub process: Process,
    pub attempt: Option<u32>,
    /// Index of the file.
    pub file: usize,
    pub count: u64,
    /// The line of its last repeat.
    pub last_line: u64,
    pub was_survived: bool,
    wording: u64,
}

#[derive(Default)]
pub struct Keeper {
    /// By kind, and by whether the driver logged them.
    shelves: HashMap<(Kind, bool), VecDeque<Kept>>,
}

impl Kept {
    pub fn new(kind: Kind, record: Record) -> Self {
        let mut words = record.text.as_bytes()[..record.text.len().min(TELLING_BYTES)].to_vec();
        words.retain(|byte| !byte.is_ascii_digit());
        // The loss of each executor is kept, with its exit code.
        let lost = (kind == Kind::ExecutorLoss).then(|| kind::executor(record.first_line()));
        Self {
            kind,
            wording: FixedState::default().hash_one((words, lost)),
            last_line: record.line_numbers[0],
            record,
            process: Process::Driver,
            attempt: None,
            file: 0,
            count: 1,
            was_survived: false,
        }
    }

    pub fn into_entry(self, file: Text) -> Entry {
        let first_line = self.record.first_line();
        let text = Text::message(self.record.text.trim_end(), usize::MAX);
        let mut line_numbers = self.record.line_numbers.clone();
        // A masked key may have spanned lines.
        if text.lines().count() < self.record.text.trim_end().lines().count() {
            line_numbers.truncate(1);
        }
        Entry {
            kind: self.kind,
            task: kind::task(first_line),
            executor: kind::executor(first_line).map(Text::new),
            process: self.process,
            attempt: self.attempt,
            file,
            text,
            line_numbers,
            at: self.record.at,
            count: self.count,
            was_survived: self.was_survived,
        }
    }
}

impl Keeper {
    pub fn add(&mut self, new: Kept) {
        let key = (new.kind, new.process == Process::Driver);
        let shelf = self.shelves.entry(key).or_default();
        // What ends a process is kept for each process.
        let is_own = matches!(new.kind, Kind::Crash | Kind::Uncaught);
        let is_repeat = |old: &&mut Kept| {
            (old.wording, old.attempt) == (new.wording, new.attempt)
                && (!is_own || old.process == new.process)
        };
        if let Some(old) = shelf.iter_mut().find(is_repeat) {
            old.count += new.count;
            (old.last_line, old.was_survived) = (new.last_line, new.was_survived);
            return;
        }
        if shelf.len() == FIRST_KEPT + LAST_KEPT {
            shelf.remove(FIRST_KEPT);
        }
        shelf.push_back(new);
    }

    /// Empties it, in order of file and line.
    pub fn take(&mut self) -> Vec<Kept> {
        let mut all: Vec<_> = self.shelves.drain().flat_map(|(_, shelf)| shelf).collect();
        all.sort_by_key(|kept| (kept.file, kept.record.line_numbers[0]));
        all
    }
}
