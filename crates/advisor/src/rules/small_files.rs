use facts::plan::nodes::{self, Node, share_of};
use facts::queries::{Write, source_of};
use foldhash::HashMap;
use model::{OperatorKind, SparkVersion, Text};

use super::native_engine::note_unreadable;
use crate::prelude::*;

pub const DOC: Doc = Doc {
    title: "The job reads or writes many small files",
    symptom: "A scan or a write handles hundreds of files whose mean size is a few MiB or less.",
    cost: "Estimated as a fixed time for each extra file, up to half of the stage. One file for each 128 MiB, or one \
           for each slot, is not extra.",
    remedy: "No setting merges files. Compact the source, or have the writer bring each output partition's rows \
             together first.",
    false_alarms: "The time per file depends on the file system: less on a local disk, more on an object store. \
                   Only SQL plans count files, so RDDs are left out. Spark 2 does not record the size of the \
                   files that a scan reads.",
};

thresholds! {
    /// The files from which a scan or a write counts.
    min_files: u64 = 500,
    /// The mean size up to which files are small.
    max_mean_size: Bytes = Bytes::mib(4),
    /// The time taken to open a file. Creating and committing one counts twice.
    time_per_file: Millis = Millis(10),
}

const GOOD_SIZE: Bytes = Bytes::mib(128);
const MOST_OF_A_STAGE: f64 = 0.5;

/// Creating and committing a file takes this many times as long as opening one.
const WRITE_WEIGHT: f64 = 2.0;

struct Files<'a> {
    count: u64,
    size: Bytes,
    /// `None` for files that were written.
    scan: Option<Node<'a>>,
}

/// The stages that handle small files, longest first, and the files of the first.
struct Found<'c, 'a> {
    stages: Vec<&'c StageFacts<'a>>,
    files: Files<'a>,
    cost: Cost,
}

pub fn check(cx: &Context, limits: &Thresholds, out: &mut Findings) {
    note_unreadable(cx, out, |node| {
        node.kind() == OperatorKind::Scan && node.files().and(node.file_bytes()).is_none()
    });
    if let Some(found) = find(cx, limits, 1.0, read_by) {
        let remedy = FewerFiles::Compact {
            source: found.files.scan.map(|scan| source_of(&scan)),
            size: GOOD_SIZE,
        };
        out.add(draft(cx, found, false).remedy(remedy));
    }
    if let Some(found) = find(cx, limits, WRITE_WEIGHT, written_by) {
        let has_rebalance = cx.settings.version() >= SparkVersion::new(3, 2);
        out.add(draft(cx, found, true).remedy(FewerFiles::Repartition { has_rebalance }));
    }
}

fn find<'c, 'a>(
    cx: &'c Context<'a>,
    limits: &Thresholds,
    weight: f64,
    files_of: fn(&Context<'a>, &StageFacts<'a>) -> Option<Files<'a>>,
) -> Option<Found<'c, 'a>> {
    let least_time = limits.time_per_file.times(limits.min_files as f64 / 2.0);
    let mut saved = HashMap::default();
    for stage in cx
        .stages
        .iter()
        .filter(|stage| stage.task_time >= least_time)
    {
        let Some(files) = files_of(cx, stage) else {
            continue;
        };
        let needed = (files.size.0 / GOOD_SIZE.0).max(stage.slots.into());
        if files.count >= limits.min_files
            && files.count > needed
            && files.mean() <= limits.max_mean_size
        {
            let time = limits
                .time_per_file
                .times((files.count - needed) as f64 * weight);
            saved.insert(stage.key, time.min(stage.run_time.times(MOST_OF_A_STAGE)));
        }
    }
    let stages = cx.stages_where(|stage| saved.contains_key(&stage.key));
    let files = files_of(cx, stages.first()?)?;
    let cost = cx.price(&stages, |stage, task| {
        share_of(saved[&stage.key], stage, task)
    });
    Some(Found {
        stages,
        files,
        cost,
    })
}

fn draft(cx: &Context, found: Found, is_write: bool) -> Draft {
    let summary = SmallFiles {
        place: Place::of(cx.run, found.stages[0]),
        is_write,
        files: found.files.count,
        mean_file_bytes: found.files.mean(),
    };
    Draft::new(found.cost, summary)
        .stages(&found.stages)
        .at_most(Severity::Warning)
}

impl Files<'_> {
    fn mean(&self) -> Bytes {
        Bytes(self.size.0 / self.count.max(1))
    }
}

fn read_by<'a>(cx: &Context<'a>, stage: &StageFacts<'a>) -> Option<Files<'a>> {
    let scans = nodes::run_by(cx, stage).filter(|node| node.kind() == OperatorKind::Scan);
    let scan = scans.max_by_key(|scan| scan.files())?;
    Some(Files {
        count: scan.files()?,
        size: scan.file_bytes()?,
        scan: Some(scan),
    })
}

fn written_by<'a>(cx: &Context<'a>, stage: &StageFacts<'a>) -> Option<Files<'a>> {
    if stage.sum(metric::OUTPUT_BYTES).is_zero() {
        return None;
    }
    let write = Write::of(cx.run.plan(stage)?, &[stage])?;
    Some(Files {
        count: write.files?,
        size: write.bytes?,
        scan: None,
    })
}

#[derive(Debug, Serialize, Deserialize)]
struct SmallFiles {
    place: Place,
    is_write: bool,
    files: u64,
    mean_file_bytes: Bytes,
}

#[typetag::serde]
impl Statement for SmallFiles {}

impl fmt::Display for SmallFiles {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            place,
            is_write,
            files,
            mean_file_bytes,
        } = self;
        let verb = if *is_write { "wrote" } else { "read" };
        write!(
            f,
            "The tasks of {place} {verb} {} of {mean_file_bytes} on average.",
            plural(*files, "file")
        )
    }
}

#[derive(Debug, Serialize, Deserialize)]
enum FewerFiles {
    Compact { source: Option<Text>, size: Bytes },
    Repartition { has_rebalance: bool },
}

#[typetag::serde]
impl Statement for FewerFiles {}

impl fmt::Display for FewerFiles {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Compact { source, size } => write!(
                f,
                "Compact {} into files of about {size}, or have its writer make fewer.",
                source.as_deref().unwrap_or("the source")
            ),
            Self::Repartition { has_rebalance } => write!(
                f,
                "Each task writes a file into every partition that it has rows for. Before \
                 the write, use repartition on the partition columns{}. Every reader gains \
                 too.",
                if *has_rebalance {
                    " or a REBALANCE hint"
                } else {
                    ""
                }
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::recorded::*;
    use crate::testing::*;

    const RULE: &str = "small-files";

    #[test]
    fn both_the_writer_and_the_reader_are_reported() {
        let findings = check(RULE, &recorded("small_files")).findings;
        assert!(
            findings[0].summary.contains("wrote 600 files")
                && findings[1].summary.contains("read 600 files")
        );
        assert!(is_silent(RULE, &recorded("modest_queries")));
    }

    #[test]
    fn tasks_are_not_counted_as_files() {
        let task = sample::task(30)
            .with(metric::INPUT_BYTES, Bytes::kib(20))
            .with(metric::OUTPUT_BYTES, Bytes::kib(20));
        let run = sample::run()
            .stage(sample::stage().rdd("/in", "textFile").tasks(2000, task))
            .build();
        assert!(is_silent(RULE, &run));
    }
}
