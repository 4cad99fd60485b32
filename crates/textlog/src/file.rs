//! Follows the sifted lines of one file, in order, and gathers them into messages.

use model::secrets::Known;
use model::text::decode;
use model::{Text, Timestamp};

use crate::entry::{AppHints, Exit, Kind, Place, Process};
use crate::json::{self, JsonLine};
use crate::keep::{Keeper, Kept};
use crate::layout::{self, Level};
use crate::process::{self, word_at};
use crate::record::Record;
use crate::sift::{LONGEST_LINE, Sifted};
use crate::trace::{self, Frame};
use crate::{clock, kind};

/// Parts of `yarn logs` that hold scripts and listings, whose words prove nothing.
const NOT_OUTPUT: [&str; 2] = ["launch_container.sh", "directory.info"];

/// What one file held.
#[derive(Default)]
pub struct Contents {
    pub kept: Keeper,
    pub app: AppHints,
    pub secrets: Known,
    /// Its place has no file yet.
    pub exit: Option<Exit>,
}

#[derive(Default)]
pub struct FileReader {
    contents: Contents,
    /// The lines that have ended so far.
    lines: u64,
    /// The start of a line that the next piece ends.
    unfinished: Vec<u8>,
    last_time: Option<Timestamp>,
    open: Option<Record>,
    section: Section,
    is_skipping: bool,
}

/// The output of one process. `yarn logs` puts many in one file.
#[derive(Default)]
struct Section {
    process: Process,
    attempt: Option<u32>,
    kept: Keeper,
    last_job_start: u64,
    /// In client mode, YARN's application master reports success whatever the driver does.
    runs_the_program: bool,
}

impl FileReader {
    pub fn new(path: &str) -> Self {
        let mut reader = Self {
            is_skipping: NOT_OUTPUT.iter().any(|name| path.contains(name)),
            ..Self::default()
        };
        reader.section.process = process::of_path(path);
        reader.note_container(process::container_in(path));
        reader
    }

    pub fn take(&mut self, sifted: Sifted) {
        let room = LONGEST_LINE.saturating_sub(self.unfinished.len());
        let head = &sifted.head[..sifted.head.len().min(room)];
        self.unfinished.extend_from_slice(head);
        if sifted.newlines == 0 {
            return;
        }
        let first = std::mem::take(&mut self.unfinished);
        self.line(self.lines + 1, &layout::plain(&decode(&first)));
        for (newlines_before, line) in sifted.lines() {
            self.line(self.lines + newlines_before + 1, line);
        }
        self.unfinished = sifted.tail;
        self.lines += sifted.newlines;
    }

    pub fn finish(mut self) -> Contents {
        let last = std::mem::take(&mut self.unfinished);
        self.line(self.lines + 1, &layout::plain(&decode(&last)));
        self.start_section(Process::Driver);
        self.contents
    }

    fn line(&mut self, number: u64, line: &str) {
        let parsed = line
            .starts_with("{\"")
            .then(|| json::parse(line.as_bytes()));
        match parsed.flatten() {
            Some(JsonLine::Relayed(text)) => {
                for line in text.lines() {
                    self.plain_line(number, &layout::plain(line));
                }
            }
            Some(JsonLine::Message {
                level,
                at,
                logger,
                text,
            }) => {
                self.message(number, Record::new(Some(level), &logger, at), &text);
            }
            None => self.plain_line(number, line),
        }
    }

    fn plain_line(&mut self, number: u64, line: &str) {
        let Some(header) = layout::header(line.as_bytes()) else {
            return self.unlogged_line(number, line.trim_end());
        };
        let at = clock::parse(&line[..header.level_at]);
        let (logger, text) = layout::logger_and_message(&line[header.rest_at..]);
        self.message(number, Record::new(Some(header.level), logger, at), text);
    }

    fn message(&mut self, number: u64, mut record: Record, text: &str) {
        if let Some(at) = record.at {
            self.last_time = record.at;
            let (first, last) = self.contents.app.span.unwrap_or((at, at));
            self.contents.app.span = Some((first.min(at), last.max(at)));
        }
        self.learn_secrets(text);
        self.note_progress(number, text);
        self.note_exit(number, text);
        let is_interruption = record.level == Some(Level::Info)
            && self
                .open
                .as_ref()
                .is_some_and(|open| open.is_in_traceback && open.level.is_none());
        if !is_interruption {
            record.push(number, text.lines().next().unwrap_or(""));
            text.lines()
                .skip(1)
                .for_each(|line| record.push(number, line));
            self.start(Some(record));
        }
    }

    fn unlogged_line(&mut self, number: u64, line: &str) {
        if let Some(frame) = Frame::java(line) {
            if let Some(open) = &mut self.open {
                open.push_frame(number, line, frame);
            }
            return;
        }
        self.learn_secrets(line);
        if self.is_yarn_heading(line) || self.is_skipping {
            return;
        }
        self.note_exit(number, line);
        if self.begins_message(line) {
            self.start(Some(Record::new(None, "", self.last_time)));
        }
        if let Some(open) = &mut self.open {
            open.push(number, line);
        }
    }

    fn begins_message(&self, line: &str) -> bool {
        let is_python = trace::opens_traceback(line) || Frame::python(line).is_some();
        let open = self.open.as_ref();
        let Some(open) =
            open.filter(|open| open.level != Some(Level::Info) || kind::of(open).is_some())
        else {
            return is_python
                || kind::opened_by(line).is_some()
                || trace::starts_with_exception(line);
        };
        if !is_python {
            // YARN's diagnostics quote the end of the container's output.
            return kind::opened_by(line).is_some() && !open.text.contains("Last 4096 bytes of");
        }
        let before = open.last_line();
        let is_quoted = !line.trim_start().starts_with(['T', 'F'])
            || ["Python worker", "PythonException", "above exception"]
                .iter()
                .any(|words| before.contains(words));
        let is_of_python_logging =
            open.level.is_some() && open.logger.is_empty() && open.line_numbers.len() == 1;
        let is_continued = open.is_in_traceback && !trace::opens_traceback(line);
        !(is_quoted || is_of_python_logging || is_continued)
    }

    fn is_yarn_heading(&mut self, line: &str) -> bool {
        if line.starts_with("Container: ")
            && let Some(container) = process::container_in(line)
        {
            let process = process::of_container(container);
            self.start_section(process);
            self.note_container(Some(container));
        } else if line.starts_with("LogType:") || line.starts_with("End of LogType:") {
            self.start(None);
            self.is_skipping =
                line.starts_with('L') && NOT_OUTPUT.iter().any(|name| line.contains(name));
        } else {
            return false;
        }
        true
    }

    /// Ends the open message.
    fn start(&mut self, next: Option<Record>) {
        if let Some(record) = std::mem::replace(&mut self.open, next)
            && !record.line_numbers.is_empty()
            && !self.is_skipping
            && let Some(kind) = kind::of(&record)
        {
            self.section.kept.add(Kept::new(kind, record));
        }
    }

    fn start_section(&mut self, process: Process) {
        self.start(None);
        // `yarn logs` repeats the heading for each of a container's files.
        let container = |process: &Process| match process {
            Process::Executor { container, .. } => container.clone(),
            Process::Driver => None,
        };
        let is_same = container(&process).is_some()
            && container(&process) == container(&self.section.process);
        if is_same {
            return;
        }
        let next = Section {
            process,
            ..Section::default()
        };
        let mut ended = std::mem::replace(&mut self.section, next);
        for mut kept in ended.kept.take() {
            (kept.process, kept.attempt) = (ended.process.clone(), ended.attempt);
            kept.was_survived =
                ended.last_job_start > kept.last_line && kept.kind != Kind::Diagnostics;
            self.contents.kept.add(kept);
        }
    }

    /// An error may repeat a password from the command, with nothing to show that it is one.
    fn learn_secrets(&mut self, line: &str) {
        if line.starts_with("export ")
            || line.contains("spark-submit")
            || line.starts_with("Spark Command:")
        {
            self.contents.secrets.learn_line(line);
        }
    }

    fn note_progress(&mut self, number: u64, message: &str) {
        let app = &mut self.contents.app;
        if message.starts_with("Starting job: ") {
            self.section.last_job_start = number;
        } else if message.starts_with("Starting the user application") {
            self.section.runs_the_program = true;
        } else if let Some(version) = message.strip_prefix("Running Spark version ") {
            (app.spark_version, app.started) = (Some(Text::new(version.trim())), self.last_time);
        } else if let Some(name) = message.strip_prefix("Submitted application: ") {
            app.name = Some(Text::abridged(name.trim(), 200));
        } else if let Some(id) = [
            "Submitted application ",
            "Connected to Spark cluster with app ID ",
        ]
        .iter()
        .find_map(|intro| message.strip_prefix(intro))
        {
            self.note_app(word_at(id));
        } else if let Some(id) = message.strip_prefix("Starting executor ID ").map(word_at) {
            self.note_executor(id);
        }
    }

    fn note_executor(&mut self, new: &str) {
        // In local mode the driver is the executor, and a cluster's launcher may relay both.
        if new == "driver"
            || self.contents.app.spark_version.is_some() && self.section.process == Process::Driver
        {
            return;
        }
        let container = match std::mem::take(&mut self.section.process) {
            Process::Executor { container, .. } => container,
            Process::Driver => None,
        };
        let id = Some(Text::new(new));
        self.section.process = Process::Executor { id, container };
    }

    fn note_exit(&mut self, number: u64, line: &str) {
        let is_success =
            self.section.runs_the_program && line.starts_with("Final app status: SUCCEEDED");
        let code = if is_success {
            Some(0)
        } else {
            kind::exit_code(line)
        };
        // The report on a lost executor has an exit code too.
        let is_quoted = line.trim_start().starts_with(['e', 'E'])
            && self
                .open
                .as_ref()
                .is_some_and(|open| open.level > Some(Level::Info));
        if let Some(code) = code
            && !is_quoted
            && self.section.process == Process::Driver
        {
            let place = Place {
                file: Text::default(),
                line: number,
            };
            Exit {
                code,
                attempt: self.section.attempt,
                place,
            }
            .replace_if_better(&mut self.contents.exit);
        }
    }

    fn note_container(&mut self, container: Option<&str>) {
        self.section.attempt = container.and_then(process::attempt_of_container);
        if let Some(id) = container.and_then(process::app_of_container) {
            self.note_app(&id);
        }
    }

    fn note_app(&mut self, id: &str) {
        self.contents.app.add_id(Text::abridged(id, 200));
    }
}
