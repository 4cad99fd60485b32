//! A damaged log yields what is readable, and says where and what was lost.

use std::fs;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use source::ReadError;
use tempfile::tempdir;

use crate::support::*;

const CODECS: &[&str] = &["plain", "lz4", "zstd", "snappy", "lzf", "zip"];

#[test]
fn pitfall_05_a_compressed_log_that_is_being_written_yields_its_stages() {
    for codec in CODECS.iter().filter(|codec| **codec != "zip") {
        let bytes = stored(codec);
        let run = read(&bytes[..bytes.len() * 2 / 3]);
        assert!(!run.app.has_end, "{codec}");
        assert!(
            total_run_time(&run) > 0 && run.warnings[0].contains(", line "),
            "{codec}: {:?}",
            run.warnings
        );
    }
}

#[test]
fn jobs_that_left_no_event_are_a_hole() {
    let mut script = Script::real();
    assert_eq!(script.read().holes, []);
    let starts_job = |id: u32| {
        script
            .0
            .iter()
            .position(|event| event["Job ID"] == id)
            .unwrap()
    };
    let second_job = starts_job(1)..starts_job(2);
    script.0.drain(second_job);
    let run = script.read();
    let (from, to) = (
        run.jobs[0].completed.unwrap(),
        run.jobs[1].submitted.unwrap(),
    );
    assert_eq!(run.holes, [model::Hole { from, to }]);
    assert!(
        run.warnings[0].contains("1 whole job"),
        "{:?}",
        run.warnings
    );
}

#[test]
fn a_cut_download_yields_the_parts_that_arrived() {
    let bytes = stored("zip");
    // Its index is the last of it.
    assert!(content(read(&bytes[..bytes.len() - 100])) == content(read(plain())));
    let run = read(&bytes[..bytes.len() * 2 / 3]);
    assert!(
        run.warnings
            .iter()
            .any(|warning| warning.contains("cut short")),
        "{:?}",
        run.warnings
    );
}

#[test]
fn a_broken_line_is_named_and_the_rest_is_read() {
    let mut lines: Vec<_> = plain().lines().map(String::from).collect();
    let at = Script::real().position("TaskEnd");
    lines[at].truncate(700);
    let run = read(lines.join("\n"));
    assert_eq!(
        run.warnings[0],
        format!(
            "log, line {}: this line is not a whole event, and was left out",
            at + 1
        )
    );
    assert!(
        run.warnings[1].contains("1 task end (first in stage 0)"),
        "{:?}",
        run.warnings
    );
    assert!(run.app.has_end && run.stages[1..] == read(plain()).stages[1..]);
}

#[test]
fn zeros_from_a_crash_do_not_join_two_tasks() {
    let (mut bytes, text) = (stored("plain"), plain());
    let lists: Vec<_> = text
        .match_indices("\"Accumulables\":[{")
        .map(|(at, _)| at + 100)
        .collect();
    bytes[lists[1]..lists[2]].fill(0);
    let run = read(bytes);
    assert_eq!(
        run.stages[0].counts.succeeded,
        read(text).stages[0].counts.succeeded - 2
    );
}

#[test]
fn reading_goes_on_after_a_corrupt_block() {
    for codec in ["lz4", "zstd", "snappy", "lzf"] {
        let mut bytes = stored(codec);
        let middle = bytes.len() * 3 / 5;
        bytes.drain(middle..middle + 50);
        let run = read(bytes);
        assert!(
            run.warnings[0].contains("corrupt"),
            "{codec}: {:?}",
            run.warnings
        );
        assert!(run.app.has_end, "{codec}");
    }
}

#[test]
fn a_missing_part_is_named() {
    let copy = tempdir().unwrap();
    for part in logs_at(&testdata("formats/3.5/rolling"))[0]
        .parts
        .iter()
        .filter(|part| !part.path.contains("events_4_"))
    {
        fs::copy(&part.path, copy.path().join(part.split().1)).unwrap();
    }
    assert_eq!(
        read_path(copy.path()).warnings[0],
        "part 4 of the log is missing, with its events"
    );
}

#[test]
fn a_missing_databricks_part_is_named_and_leaves_a_hole() {
    let parts = logs_at(&testdata("formats/3.5/databricks")).remove(0).parts;
    let without = |missing: usize| {
        let copy = tempdir().unwrap();
        for part in parts.iter().filter(|&part| *part != parts[missing]) {
            fs::copy(&part.path, copy.path().join(part.split().1)).unwrap();
        }
        read_path(copy.path())
    };
    for missing in [0, 1] {
        let run = without(missing);
        assert_eq!(
            run.warnings[0],
            format!("part {missing} of the log is missing, with its events")
        );
        assert!(!run.holes.is_empty());
    }
    assert!(without(2).warnings[0].starts_with("the newest part of the log"));
    let whole = read_path(&testdata("formats/3.5/databricks"));
    assert!(whole.holes.is_empty());
    // Stage 2 ran wholly in the second part.
    let lost = whole.stages.iter().find(|stage| stage.key.id == 2).unwrap();
    let (from, to) = lost.span().unwrap();
    let holes = without(1).holes;
    assert!(holes.iter().any(|hole| hole.from <= from && to <= hole.to));
}

#[test]
fn two_logs_in_one_file_are_not_mixed() {
    let run = read(plain().repeat(2));
    assert!(
        run.stages == read(plain()).stages && run.warnings[0].contains("a second log starts here")
    );
}

fn is_our_fault(error: &ReadError) -> bool {
    error.to_string().contains("fault of its own")
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_cut_log_is_never_passed_off_as_whole(codec in select(CODECS), at in any::<Index>()) {
        let bytes = stored(codec);
        match read_in_pieces(&bytes[..at.index(bytes.len())], 30_000) {
            Ok(run) => prop_assert!(!run.warnings.is_empty() || content(run) == content(read(&bytes))),
            Err(error) => prop_assert!(!is_our_fault(&error)),
        }
    }

    #[test]
    fn a_flipped_byte_gives_a_result_or_an_error(codec in select(CODECS), at in any::<Index>(), flip in 1..=255u8) {
        let mut bytes = stored(codec);
        *at.get_mut(&mut bytes) ^= flip;
        match (read_in_pieces(&bytes, 30_000), read_in_pieces(&bytes, 7_777)) {
            (Ok(run), Ok(again)) => {
                prop_assert_eq!(total_run_time(&run), total_run_time(&again));
                // Of Spark's codecs, only lz4 has a checksum.
                if codec == "lz4" && run.warnings.is_empty() {
                    prop_assert!(run == read(plain()));
                }
            }
            (Err(error), _) | (_, Err(error)) => prop_assert!(!is_our_fault(&error)),
        }
    }

    #[test]
    fn learned_layouts_agree_with_serde_json_on_damaged_lines(
        edits in prop::collection::vec((any::<Index>(), select(&b"019-.e\"\\[]{},: tx\n\r\0\xff"[..]), any::<bool>()), 0..12),
    ) {
        let tasks: String = plain().split_inclusive('\n').filter(|line| line.contains("ListenerTask")).collect();
        let mut edited = tasks.clone().into_bytes();
        for (at, byte, replaces) in edits {
            // Values are what a layout reads, so edits go just after a colon.
            let colons: Vec<_> = memchr::memchr_iter(b':', &edited).collect();
            let at = at.get(&colons) + 1;
            edited.splice(at..at + usize::from(replaces), [byte]);
        }
        prop_assert!(eventlog::layouts_agree(&[tasks.as_bytes(), &edited].concat()));
    }
}
