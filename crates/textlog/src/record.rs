//! One message as it is gathered, line by line.

use model::Timestamp;

use crate::layout::Level;
use crate::trace::{self, Frame};

/// The rest of a longer line is dropped.
const LONGEST_LINE: usize = 4 << 10;
/// Past this, only the lines that name an exception are added.
const USUAL_BYTES: usize = 16 << 10;
const MOST_BYTES: usize = 32 << 10;
/// Of each Java stack: the top frames, and the first that are not a library's.
const TOP_FRAMES: usize = 6;
const OWN_FRAMES: usize = 3;
/// Of each exception's message. What follows is a query plan, or the program's own output.
const MESSAGE_LINES: usize = 24;

/// False for a frame that no record keeps. The top of a stack has a `depth` of 1.
pub fn may_keep(frame: Frame, depth: usize) -> bool {
    depth <= TOP_FRAMES || !frame.is_of_a_library()
}

/// Not yet masked, so it never leaves this crate and is deliberately not `Debug`.
#[derive(Default)]
pub struct Record {
    /// `None` for output that did not go through a logger.
    pub level: Option<Level>,
    /// The simple name of a JVM class, or empty.
    pub logger: String,
    pub at: Option<Timestamp>,
    pub text: String,
    pub line_numbers: Vec<u64>,
    /// A Python traceback has begun, and its last line has not come yet.
    pub is_in_traceback: bool,
    frames: usize,
    own_frames: usize,
    message_lines: usize,
}

impl Record {
    pub fn new(level: Option<Level>, logger: &str, at: Option<Timestamp>) -> Self {
        Self {
            level,
            logger: logger.into(),
            at,
            ..Self::default()
        }
    }

    pub fn first_line(&self) -> &str {
        self.text.lines().next().unwrap_or("")
    }

    pub fn last_line(&self) -> &str {
        self.text.trim_end().lines().next_back().unwrap_or("")
    }

    pub fn push(&mut self, number: u64, line: &str) {
        match Frame::java(line) {
            Some(frame) => self.push_frame(number, line, frame),
            None if self.wants(line) => self.keep(number, line),
            None => {}
        }
    }

    /// `frame` is the Java frame that `line` holds.
    pub fn push_frame(&mut self, number: u64, line: &str, frame: Frame) {
        (self.frames, self.message_lines) = (self.frames + 1, 0);
        let is_own = self.own_frames < OWN_FRAMES && !frame.is_of_a_library();
        self.own_frames += usize::from(is_own);
        let is_telling = self.frames <= TOP_FRAMES || is_own || frame.is_main();
        if is_telling && self.text.len() < USUAL_BYTES {
            self.keep(number, line);
        }
    }

    fn keep(&mut self, number: u64, line: &str) {
        let mut kept = line.trim_end();
        if kept.len() > LONGEST_LINE {
            // Half of a token would no longer be known for a secret.
            let start = &kept[..kept.floor_char_boundary(LONGEST_LINE)];
            kept = start.rsplit_once(' ').map_or("", |(words, _)| words);
        }
        self.text.extend([kept, "\n"]);
        self.line_numbers.push(number);
    }

    fn wants(&mut self, line: &str) -> bool {
        let has_room = self.text.len() < USUAL_BYTES;
        (self.frames, self.own_frames) = (0, 0);
        let ends_traceback = self.is_in_traceback && trace::is_python_error(line);
        if trace::opens_traceback(line) || Frame::python(line).is_some() {
            self.is_in_traceback = true;
        } else if ends_traceback {
            self.is_in_traceback = false;
        }
        let is_exception = ends_traceback || line.trim_start().starts_with("Caused by: ");
        if is_exception || self.is_in_traceback {
            self.message_lines = 0;
        }
        self.message_lines += 1;
        (has_room && self.message_lines <= MESSAGE_LINES)
            || (is_exception && self.text.len() < MOST_BYTES)
    }
}
