//! Whole lines to events, chosen by the name that each line gives.

use std::ops::Range;

use memchr::{memchr, memchr2};

use crate::event::{self, Event};
use crate::json::{self, Str, key};
use crate::task::{self, Layouts, TaskEnd, TaskStart};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const USUAL_TASK_BYTES: usize = 3000;
const USUAL_NAME_BYTES: usize = 100;
const MOST_TASKS_RESERVED: usize = 512;

#[derive(Debug, PartialEq)]
pub enum Entry {
    /// Index into [`Lines::starts`].
    TaskStart(usize),
    /// Index into [`Lines::ends`].
    TaskEnd(usize),
    Other(Box<Event>),
    Unreadable(Unreadable),
}

/// One or more lines that are not events, with no event between them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unreadable {
    pub lines: u64,
    /// The first of them opens a JSON document that spans lines.
    pub opens_document: bool,
    pub names_an_event: bool,
}

impl Unreadable {
    pub fn of(line: &[u8]) -> Self {
        Self {
            lines: 1,
            opens_document: line == b"{" || line == b"[" || line.starts_with(b"[{"),
            names_an_event: json::after_key(line, key!("Event")).is_some(),
        }
    }
}

/// The events of consecutive whole lines.
#[derive(Debug, Default, PartialEq)]
pub struct Lines {
    /// Each with its line, from 0.
    pub list: Vec<(u64, Entry)>,
    pub count: u64,
    /// The tasks are apart from the list, so that no entry is as large as the largest.
    pub starts: Vec<TaskStart>,
    pub ends: Vec<TaskEnd>,
    /// The executor ids and hosts of the tasks, end to end.
    pub names: Vec<u8>,
}

impl Lines {
    /// With room for the tasks that so much text usually holds.
    pub fn for_text(bytes: usize) -> Self {
        let tasks = (bytes / USUAL_TASK_BYTES).min(MOST_TASKS_RESERVED);
        Self {
            list: Vec::with_capacity(2 * tasks),
            count: 0,
            starts: Vec::with_capacity(tasks),
            ends: Vec::with_capacity(tasks),
            names: Vec::with_capacity(tasks * USUAL_NAME_BYTES),
        }
    }

    #[inline]
    pub fn push(&mut self, entry: Entry) {
        self.list.push((self.count, entry));
    }

    #[inline]
    pub fn keep_name(&mut self, name: &[u8]) -> Range<usize> {
        self.names.extend_from_slice(name);
        self.names.len() - name.len()..self.names.len()
    }

    /// `text` ends with a newline.
    pub fn read(&mut self, mut text: &[u8], layouts: &mut Layouts) {
        while !text.is_empty() {
            let length = task::read_known(layouts, text, self).unwrap_or_else(|| {
                // A crash leaves stretches of zeros. They must not hide in the parts of a line that are passed over.
                let stop = memchr2(b'\n', 0, text).unwrap_or(text.len());
                let is_zeroed = text.get(stop) == Some(&0);
                let length = memchr(b'\n', &text[stop..]).map_or(text.len(), |end| stop + end + 1);
                let line = trimmed(&text[..length]);
                if !line.is_empty() && (is_zeroed || self.read_line(line, layouts).is_none()) {
                    self.note_unreadable(line);
                }
                length
            });
            self.count += 1;
            text = &text[length..];
        }
    }

    fn read_line(&mut self, line: &[u8], layouts: &mut Layouts) -> Option<()> {
        if !line.starts_with(b"{") || !line.ends_with(b"}") {
            return None;
        }
        let name: Str = json::required(line, key!("Event")).ok()?;
        match &*name {
            b"SparkListenerTaskStart" => task::read_new(layouts, line, false, self).ok(),
            b"SparkListenerTaskEnd" => task::read_new(layouts, line, true, self).ok(),
            name => {
                if let Some(event) = event::parse(name, line).ok()? {
                    self.push(Entry::Other(Box::new(event)));
                }
                Some(())
            }
        }
    }

    fn note_unreadable(&mut self, line: &[u8]) {
        let unreadable = Unreadable::of(line);
        match self.list.last_mut() {
            Some((_, Entry::Unreadable(earlier))) => {
                earlier.lines += 1;
                earlier.names_an_event |= unreadable.names_an_event;
            }
            _ => self.push(Entry::Unreadable(unreadable)),
        }
    }
}

pub fn trimmed(line: &[u8]) -> &[u8] {
    line.strip_prefix(BYTE_ORDER_MARK)
        .unwrap_or(line)
        .trim_ascii()
}
