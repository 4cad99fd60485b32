//! Picks the lines that may matter out of one piece of a log, without looking at each line.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use memchr::{memchr, memchr_iter, memrchr};
use model::text::decode;

use crate::layout::{self, starts_message};
use crate::record;
use crate::trace::Frame;

/// A line without one of these is read only if it is next to one that has.
///
/// The search filters on the first bytes of each, so they start where routine lines differ:
/// `xception`, since `Exec` is on every other line.
const MARKERS: &[&str] = &[
    "xception",
    "RROR",
    "rror",
    "FATAL",
    "ceback (most",
    "Lost ",
    "xitCode",
    "xit code",
    "xit Code",
    "xit status",
    "xiting with ret",
    "xited with",
    "Killed",
    "Evicted",
    "gnostics:",
    "final status",
    "k as SUCCESS",
    "ner: container_",
    "gType:",
    "r ID ",
    "p ID ",
    "k version ",
    "ubmitted app",
    "user application",
    "g job: ",
    "job has not accepted",
    "k-submit",
    "k Command:",
    "xport ",
    "JAVA_HOME is not",
    "'t open file",
    "y for the Java Runtime",
];

static SEARCH: LazyLock<AhoCorasick> = LazyLock::new(|| search_for(MARKERS));

pub fn search_for(phrases: impl IntoIterator<Item: AsRef<[u8]>>) -> AhoCorasick {
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostFirst)
        .build(phrases)
        .expect("the phrases are few and short")
}

/// The message of an exception, or the place of a syntax error, is at most this far above it.
const LINES_BEFORE: usize = 4;
/// How far a stack is followed. Each `Caused by` has a marker of its own.
const BYTES_AFTER: usize = 24 << 10;
/// Other threads log this many lines in the midst of a Python traceback.
const INTERRUPTIONS: usize = 3;
/// The rest of a longer line is dropped.
pub const LONGEST_LINE: usize = 256 << 10;

/// What is left of a piece, which begins and ends anywhere in a line.
#[derive(Default)]
pub struct Sifted {
    /// What comes before the first newline, or everything if there is none.
    pub head: Vec<u8>,
    /// The lines that may matter, end to end.
    text: String,
    /// For each, the number of newlines in the piece before it, and its place in `text`.
    lines: Vec<(u64, Range<usize>)>,
    /// What comes after the last newline.
    pub tail: Vec<u8>,
    pub newlines: u64,
}

impl Sifted {
    /// Each with the number of newlines in the piece before it.
    pub fn lines(&self) -> impl Iterator<Item = (u64, &str)> {
        let lines = self.lines.iter();
        lines.map(|(newlines, place)| (*newlines, &self.text[place.clone()]))
    }

    /// `lines` are whole. Most frames of a stack would not be kept, and are dropped here, in parallel.
    fn add(&mut self, lines: &[u8]) {
        let (mut start, mut depth) = (0, 0);
        let lines = decode(lines);
        for end in memchr_iter(b'\n', lines.as_bytes()) {
            let line = layout::plain(&lines[start..end]);
            let frame = Frame::java(&line);
            depth = if frame.is_some() { depth + 1 } else { 0 };
            if frame.is_none_or(|frame| record::may_keep(frame, depth)) {
                let from = self.text.len();
                self.text.push_str(&line);
                self.lines.push((self.newlines, from..self.text.len()));
            }
            (start, self.newlines) = (end + 1, self.newlines + 1);
        }
    }
}

pub fn sift(text: &[u8]) -> Sifted {
    let clipped = |part: &[u8]| part[..part.len().min(LONGEST_LINE)].to_vec();
    let (Some(first), Some(last)) = (memchr(b'\n', text), memrchr(b'\n', text)) else {
        return Sifted {
            head: clipped(text),
            ..Sifted::default()
        };
    };
    let lines = &text[first + 1..=last];
    let mut sifted = Sifted {
        head: clipped(&text[..first]),
        tail: clipped(&text[last + 1..]),
        newlines: 1,
        ..Sifted::default()
    };
    let mut counted = 0;
    for range in ranges(lines) {
        sifted.newlines += memchr_iter(b'\n', &lines[counted..range.start]).count() as u64;
        counted = range.end;
        sifted.add(&lines[range]);
    }
    sifted.newlines += memchr_iter(b'\n', &lines[counted..]).count() as u64;
    sifted
}

/// `lines` is empty or ends with a newline. Both of its ends may be part of a neighbour's message.
fn ranges(lines: &[u8]) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut done = end_of_message(lines, 0, INTERRUPTIONS);
    ranges.push(0..done);
    while let Some(marker) = SEARCH.find(&lines[done..]) {
        let at = done + marker.start();
        let line = line_start(lines, done, at);
        let next_line = line_end(lines, at);
        let is_header = starts_message(&lines[line..next_line]);
        let (start, interruptions) = if is_header {
            (line, 0)
        } else {
            (start_of_message(lines, done, line), INTERRUPTIONS)
        };
        done = end_of_message(lines, next_line, interruptions);
        ranges.push(start..done);
    }
    ranges.push(start_of_message(lines, done, lines.len())..lines.len());
    ranges.retain(|range| !range.is_empty());
    ranges
}

fn line_start(lines: &[u8], floor: usize, at: usize) -> usize {
    memrchr(b'\n', &lines[floor..at]).map_or(floor, |newline| floor + newline + 1)
}

fn line_end(lines: &[u8], at: usize) -> usize {
    memchr(b'\n', &lines[at..]).map_or(lines.len(), |newline| at + newline + 1)
}

fn start_of_message(lines: &[u8], floor: usize, mut start: usize) -> usize {
    for _ in 0..LINES_BEFORE {
        if start == floor {
            break;
        }
        let end = start;
        start = line_start(lines, floor, end - 1);
        if starts_message(&lines[start..end]) {
            break;
        }
    }
    start
}

/// The end of the last line that may continue the message before `from`.
fn end_of_message(lines: &[u8], from: usize, interruptions: usize) -> usize {
    let (mut end, mut at, mut headers) = (from, from, 0);
    while at < lines.len() && headers <= interruptions {
        let next = line_end(lines, at);
        if lines[at] != b'\t' && starts_message(&lines[at..next]) {
            headers += 1;
        } else if at - from > BYTES_AFTER {
            break;
        } else {
            (end, headers) = (next, 0);
        }
        at = next;
    }
    end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_a_deep_stack_the_top_and_the_programs_own_frames_stay() {
        let library = "\tat scala.Option.map(Option.scala:1)\n".repeat(10);
        let text = format!("\njava.io.IOException: x\n{library}\tat shop.Etl.run(Etl.scala:2)\n");
        let sifted = sift(text.as_bytes());
        let kept: Vec<_> = sifted.lines().map(|(newlines, _)| newlines).collect();
        assert_eq!((kept, sifted.newlines), (vec![1, 2, 3, 4, 5, 6, 7, 12], 13));
    }
}
