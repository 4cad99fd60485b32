//! What a message is: a task's failure, an uncaught error, an exit code. Never why it happened.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use model::StageKey;

use crate::entry::{Kind, TaskId};
use crate::layout::Level;
use crate::process::word_at;
use crate::record::Record;
use crate::sift::search_for;
use crate::trace;

/// Lines that no logger wrote and that begin a message, by how they start.
const OPENERS: &[(&str, Kind)] = &[
    ("Exception in thread \"main\"", Kind::Uncaught),
    ("Exception in thread ", Kind::Logged),
    ("Error: Failed to load class", Kind::Uncaught),
    ("Error: Cannot load main class", Kind::Uncaught),
    ("Error: Could not find or load main class", Kind::Uncaught),
    ("Error: Missing application resource", Kind::Uncaught),
    ("Error: No main class set", Kind::Uncaught),
    ("Error: Unrecognized option", Kind::Uncaught),
    ("Error: Could not create the Java Virtual", Kind::Uncaught),
    ("Error: A JNI error has occurred", Kind::Logged),
    ("Error: LinkageError occurred", Kind::Uncaught),
    ("Error occurred during initialization of", Kind::Uncaught),
    ("JAVA_HOME is not set", Kind::Uncaught),
    ("# java.lang.OutOfMemoryError", Kind::Crash),
    ("# A fatal error has been detected", Kind::Crash),
    ("# There is insufficient memory for the Java", Kind::Crash),
    ("Terminating due to java.lang.OutOfMemoryError", Kind::Crash),
    ("Fatal Python error: ", Kind::Logged),
    ("diagnostics: ", Kind::Diagnostics),
];

/// Logged messages, by words in their first line. The first row that matches wins.
const MESSAGES: &[(&str, Kind)] = &[
    ("User class threw exception", Kind::Uncaught),
    ("Error from Python:", Kind::Uncaught),
    ("Exception in User Class", Kind::Uncaught),
    ("Application diagnostics message: ", Kind::Diagnostics),
    ("Final app status: FAILED", Kind::Diagnostics),
    ("Application has been killed. Reason", Kind::Diagnostics),
    ("Diagnostics message: ", Kind::Diagnostics),
    ("Uncaught exception in thread Thread[", Kind::Crash),
    ("uncaught error in thread", Kind::Crash),
    ("Executor self-exiting due to", Kind::Signal),
    ("RECEIVED SIGNAL", Kind::Signal),
    ("Job aborted due to stage failure", Kind::JobFailure),
    ("terminated with error", Kind::JobFailure),
    ("Error initializing SparkContext", Kind::JobFailure),
    ("Lost task ", Kind::TaskFailure),
    ("Exception in task ", Kind::TaskFailure),
    ("Lost executor ", Kind::ExecutorLoss),
    (" removed: Command exited", Kind::ExecutorLoss),
    ("Initial job has not accepted any resources", Kind::Logged),
];

/// What comes before the program's exit code, in the words of YARN, EMR and Airflow.
const EXIT_CODES: &[&str] = &[
    "Final app status: FAILED, exitCode: ",
    "User application exited with status ",
    "Command exiting with ret '",
    "Step failed with exitCode ",
    "Step succeeded with exitCode ",
    "Command exited with return code ",
    ". Error code is: ",
];

static MESSAGE_SEARCH: LazyLock<AhoCorasick> =
    LazyLock::new(|| search_for(MESSAGES.iter().map(|(words, _)| words)));
static EXIT_CODE_SEARCH: LazyLock<AhoCorasick> = LazyLock::new(|| search_for(EXIT_CODES));

/// The kind of the message that a line with no header begins, if it begins one.
pub fn opened_by(line: &str) -> Option<Kind> {
    let line = line.trim_start();
    if let Some((_, kind)) = OPENERS.iter().find(|(start, _)| line.starts_with(start)) {
        return Some(*kind);
    }
    let is_pod_status = ["termination reason:", "Reason:", "reason:"]
        .iter()
        .filter_map(|label| line.strip_prefix(label))
        .any(|reason| matches!(reason.trim(), "OOMKilled" | "Evicted"));
    let is_shells_notice =
        line == "Killed" || (line.contains(" Killed  ") && line.contains(": line "));
    if is_pod_status {
        Some(Kind::Diagnostics)
    } else if is_shells_notice {
        Some(Kind::Crash)
    } else {
        (line.contains("python") && line.contains(": can't open file ")).then_some(Kind::Uncaught)
    }
}

/// `None` for a routine message.
pub fn of(record: &Record) -> Option<Kind> {
    let (first, text) = (record.first_line(), &record.text);
    // Airflow's own traceback only repeats the command and its exit code.
    if text.contains("AirflowException") || first.contains("TaskKilled") {
        return None;
    }
    let Some(level) = record.level else {
        return match opened_by(first) {
            Some(Kind::Diagnostics) if is_routine_diagnostics(first) => None,
            Some(kind) => Some(kind),
            None if reached_the_top(text) => Some(Kind::Uncaught),
            None => of_message(first).or(trace::has_exception(text).then_some(Kind::Logged)),
        };
    };
    of_message(first).or_else(|| {
        let matters =
            level == Level::Error || (level == Level::Warning && trace::has_exception(text));
        matters.then_some(Kind::Logged)
    })
}

fn of_message(first_line: &str) -> Option<Kind> {
    let rows = MESSAGE_SEARCH
        .find_iter(first_line)
        .map(|found| found.pattern());
    rows.min().map(|row| MESSAGES[row.as_usize()].1)
}

/// YARN reports on an application that is still starting, too.
fn is_routine_diagnostics(line: &str) -> bool {
    [
        "N/A",
        "AM container is launched",
        "Application is Activated",
        "Application is added",
        "Scheduler has assigned",
    ]
    .iter()
    .any(|words| line.contains(words))
        || line.trim_end().ends_with(':')
}

/// A traceback starts at the frame that caught it, so one that nothing caught starts at the script itself.
fn reached_the_top(text: &str) -> bool {
    let is_top =
        |line: &str| line.ends_with("in <module>") || line.ends_with("in _run_module_as_main");
    let mut pairs = text.lines().zip(text.lines().skip(1));
    let is_syntax_error = text.trim_start().starts_with("File \"");
    let is_a_notebooks = text
        .lines()
        .next()
        .is_some_and(|line| line.ends_with("call last)"));
    is_syntax_error
        || is_a_notebooks
        || pairs.any(|(line, next)| trace::opens_traceback(line) && is_top(next))
}

/// The program's exit code, if this line gives it.
pub fn exit_code(line: &str) -> Option<i32> {
    let trimmed = line.trim();
    match trimmed {
        "final status: SUCCEEDED" => return Some(0),
        "final status: FAILED" => return Some(1),
        "final status: KILLED" => return Some(143),
        _ if trimmed.starts_with("Marking task as SUCCESS") => return Some(0),
        _ => {}
    }
    let of_a_pod = ["exit code:", "Exit Code:"]
        .iter()
        .find_map(|label| trimmed.strip_prefix(label));
    let after = of_a_pod.or_else(|| Some(&line[EXIT_CODE_SEARCH.find(line)?.end()..]))?;
    let code: i32 = word_at(after.trim_start()).parse().ok()?;
    // Python gives a signal as a negative code.
    Some(if (-64..0).contains(&code) {
        128 - code
    } else {
        code
    })
}

/// From `task 3.0 in stage 2.1`.
pub fn task(line: &str) -> Option<TaskId> {
    let (before, after) = line.rsplit_once(" in stage ")?;
    let (index, _) = before.rsplit_once("task ")?.1.split_once('.')?;
    let (id, attempt) = after.split_once('.')?;
    Some(TaskId {
        stage: StageKey {
            id: id.parse().ok()?,
            attempt: word_at(attempt).parse().ok()?,
        },
        index: index.parse().ok()?,
    })
}

/// From `Lost executor 3 on host`, `(host executor 3)` or `Executor app-1/3 removed`.
pub fn executor(line: &str) -> Option<&str> {
    if let Some((_, after_app)) = line
        .strip_prefix("Executor app-")
        .and_then(|rest| rest.split_once('/'))
    {
        return Some(word_at(after_app));
    }
    let mut ids = line.split("executor ").skip(1).map(word_at);
    ids.find(|id| *id == "driver" || id.parse::<u32>().is_ok())
}
