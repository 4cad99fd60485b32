//! Takes off what a scheduler, a container runtime and log4j put before a message.

use std::borrow::Cow;

use memchr::{memchr, memmem};

/// A level word further into a line than this is part of a message.
const LONGEST_PREFIX: usize = 160;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Info,
    Warning,
    Error,
}

impl Level {
    pub fn named(word: &[u8]) -> Option<Self> {
        match word {
            b"INFO" | b"DEBUG" | b"TRACE" => Some(Self::Info),
            b"WARN" | b"WARNING" => Some(Self::Warning),
            b"ERROR" | b"FATAL" | b"SEVERE" | b"CRITICAL" => Some(Self::Error),
            _ => None,
        }
    }
}

/// The start of a logged message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub level: Level,
    /// Where the level word starts. The time is before it.
    pub level_at: usize,
    /// Where the logger's name, or else the message, starts.
    pub rest_at: usize,
}

/// Finds the level word of any layout that starts with a time, a bracket or the level.
pub fn header(line: &[u8]) -> Option<Header> {
    let first = *line.first()?;
    let has_prefix = first.is_ascii_digit() || first == b'[';
    let searched = if has_prefix { LONGEST_PREFIX } else { 1 };
    let mut at = 0;
    while at < line.len().min(searched) {
        let capitals = line[at..]
            .iter()
            .take_while(|byte| byte.is_ascii_uppercase());
        let end = at + capitals.count();
        let stands_alone = end > at
            && (at == 0 || matches!(line[at - 1], b' ' | b'[' | b'|' | b'\t'))
            && matches!(line.get(end), Some(b' ' | b']' | b':' | b'|' | b'\t'));
        if stands_alone && let Some(level) = Level::named(&line[at..end]) {
            let separators = line[end..].iter().take_while(|b| b" ]:|-\t".contains(b));
            return Some(Header {
                level,
                level_at: at,
                rest_at: end + separators.count(),
            });
        }
        at = end + 1;
    }
    None
}

/// A line of a file with no colours, and [`unwrapped`].
pub fn plain(line: &str) -> Cow<'_, str> {
    fn inner(line: &str) -> &str {
        let line = line.strip_prefix('\u{feff}').unwrap_or(line);
        &line[line.ceil_char_boundary(line.len() - unwrapped(line.as_bytes()).len())..]
    }
    match memchr(b'\x1b', line.as_bytes()) {
        None => inner(line).into(),
        Some(_) => inner(&anstream::adapter::strip_str(line).to_string())
            .to_owned()
            .into(),
    }
}

/// The line as its process wrote it, without what Airflow, `kubectl` or a container runtime added.
pub fn unwrapped(mut line: &[u8]) -> &[u8] {
    // Airflow may relay `kubectl`, which may add both a name and a time.
    for _ in 0..4 {
        let inner = match line.first() {
            Some(b'[') => after_airflow(line)
                .or_else(|| after_container_name(line))
                .or_else(|| after_progress_bar(line)),
            Some(b'\r') => after_progress_bar(line),
            Some(b'2') => after_container_time(line),
            _ => None,
        };
        match inner {
            Some(inner) => line = inner,
            None => break,
        }
    }
    line
}

/// `[2027-01-02, 08:34:20 UTC] {spark_submit.py:492} INFO - `. Airflow 3 leaves out the braces.
fn after_airflow(line: &[u8]) -> Option<&[u8]> {
    if !line.starts_with(b"[20") {
        return None;
    }
    let mut rest = line[memchr(b']', line)? + 1..].strip_prefix(b" ")?;
    if rest.starts_with(b"{") {
        rest = rest[memchr(b'}', rest)? + 1..].trim_ascii_start();
        rest = rest.strip_prefix(b"} ").unwrap_or(rest);
    }
    let rest = rest
        .strip_prefix(b"INFO -")
        .or_else(|| rest.strip_prefix(b"WARNING -"))?;
    Some(rest.strip_prefix(b" ").unwrap_or(rest))
}

/// `[pod/etl-driver/spark-kubernetes-driver] `, or Airflow's `[base] `.
fn after_container_name(line: &[u8]) -> Option<&[u8]> {
    let names: [&[u8]; 3] = [b"[pod/", b"[base]", b"[spark-kubernetes-"];
    if !names.iter().any(|name| line.starts_with(name)) {
        return None;
    }
    let rest = &line[memchr(b']', line)? + 1..];
    Some(rest.strip_prefix(b" ").unwrap_or(rest))
}

/// `2027-01-02T08:34:20.123456789Z `, then `stderr F ` on the node. log4j never prints nanoseconds.
fn after_container_time(line: &[u8]) -> Option<&[u8]> {
    let has_nanoseconds = line.get(10) == Some(&b'T')
        && line.get(19) == Some(&b'.')
        && line.get(20..27)?.iter().all(u8::is_ascii_digit);
    if !has_nanoseconds {
        return None;
    }
    let rest = memchr(b' ', line).map_or(&[][..], |space| &line[space + 1..]);
    let has_stream = rest.starts_with(b"stdout ") || rest.starts_with(b"stderr ");
    if has_stream {
        return Some(rest.get("stdout F ".len()..).unwrap_or_default());
    }
    Some(rest)
}

/// Spark's console draws `[Stage 3:==>   (1 + 2) / 8]` with no newline, and wipes it with spaces.
fn after_progress_bar(line: &[u8]) -> Option<&[u8]> {
    let mut rest = line;
    loop {
        let bar = rest.trim_ascii_start();
        match memchr(b']', bar).filter(|_| bar.starts_with(b"[Stage ")) {
            Some(end) => rest = &bar[end + 1..],
            None => return (bar.len() < line.len()).then_some(bar),
        }
    }
}

/// Whether a line begins a new logged message. It parses no JSON, since it runs on many lines.
pub fn starts_message(line: &[u8]) -> bool {
    let line = unwrapped(line);
    if !line.starts_with(b"{\"") {
        return header(line).is_some();
    }
    let start = &line[..line.len().min(LONGEST_PREFIX)];
    let relayed = [&b"\"log\":\""[..], b"\"event\":\""]
        .iter()
        .find_map(|key| Some(memmem::find(start, key)? + key.len()));
    relayed.is_none_or(|at| header(unwrapped(&line[at..])).is_some())
}

/// The message that follows `[thread] logger: `, and the logger's simple name.
pub fn logger_and_message(rest: &str) -> (&str, &str) {
    let after_thread = rest
        .strip_prefix('[')
        .and_then(|rest| rest.split_once("] "))
        .map_or(rest, |(_, after)| after.trim_start());
    let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '$' | '_');
    let end = after_thread
        .find(|c| !is_name(c))
        .unwrap_or(after_thread.len());
    let (name, after) = after_thread.split_at(end);
    let simple_name = name.rsplit('.').next().unwrap_or(name);
    // Layouts may add the line, the source file or the thread: `Executor:91 - `, `Executor (Logging.scala:94): `.
    let after = after.trim_start_matches(|c: char| c == ':' || c.is_ascii_digit());
    let has_colon = after.len() < after_thread.len() - end;
    let message = match after.get(..2) {
        Some(" (") => after.split_once("): ").map(|(_, message)| message),
        Some(" [") => after.split_once("]: ").map(|(_, message)| message),
        Some(" -") => after.get(3..),
        _ => after.strip_prefix(' ').filter(|_| has_colon),
    };
    let is_logger = simple_name.starts_with(|c: char| c.is_ascii_uppercase())
        && !simple_name.ends_with("Exception")
        && !simple_name.ends_with("Error");
    match message {
        Some(message) if is_logger => (simple_name, message),
        _ => ("", after_thread),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_layout_gives_the_same_logger_and_message() {
        for line in [
            "27/01/02 08:34:20 ERROR Executor: it broke",
            "2027-01-02 08:34:20,123 ERROR executor.Executor: it broke",
            "2027-01-02 08:34:20 ERROR Executor:91 - it broke",
            "2027-01-02 08:34:20,123 [task 1] ERROR org.apache.spark.executor.Executor - it broke",
            "2027-01-02 08:34:20,123 ERROR [main] executor.Executor (Logging.scala:logError(94)): it broke",
            "[task 1] ERROR org.apache.spark.executor.Executor - it broke",
            "[ERROR] Executor: it broke",
            "[Stage 3:=>   (1 + 2) / 8]\r\r     \r27/01/02 08:34:20 ERROR Executor: it broke",
            "[2027-01-02, 08:34:21 UTC] {spark_submit.py:492} INFO - 27/01/02 08:34:20 ERROR Executor: it broke",
            "[pod/a-exec-1/b] 2027-01-02T08:34:20.123456789Z 27/01/02 08:34:20 ERROR Executor: it broke",
            "2027-01-02T08:34:20.123456789Z stderr F 27/01/02 08:34:20 ERROR Executor: it broke",
        ] {
            let inner = unwrapped(line.as_bytes());
            let found = header(inner).expect(line);
            let rest = str::from_utf8(&inner[found.rest_at..]).unwrap();
            assert_eq!(found.level, Level::Error, "{line}");
            assert_eq!(logger_and_message(rest), ("Executor", "it broke"), "{line}");
        }
    }

    #[test]
    fn a_level_word_inside_a_message_starts_nothing() {
        for line in [
            "Caused by: PSQLException: ERROR: no",
            "[INTERNAL_ERROR] x",
            "\tat a.B.c(ERROR x)",
        ] {
            assert!(!starts_message(line.as_bytes()), "{line}");
        }
    }

    #[test]
    fn a_plain_line_has_no_mark_colour_or_prefix() {
        let coloured = "\u{feff}[base] \x1b[31mValueError: café\x1b[0m";
        assert_eq!(plain(coloured), "ValueError: café");
        // A damaged prefix ends in the middle of a character.
        assert_eq!(plain("2027-01-02T08:34:20.123456789Z stderr Fé!"), "!");
    }
}
