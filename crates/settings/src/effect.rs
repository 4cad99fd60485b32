//! Valid keys that do nothing where the job runs. `check` and the resolver share this list.

use std::fmt;

use model::SparkVersion;
use serde::{Deserialize, Serialize};

use crate::{Key, Manager, RemoteShuffle, Settings, keys};

/// Keys that only one cluster manager reads.
const OWN_KEYS: [(&str, Manager); 3] = [
    ("spark.yarn.", Manager::Yarn),
    ("spark.kubernetes.", Manager::Kubernetes),
    ("spark.mesos.", Manager::Mesos),
];

/// Prefixes of keys that wait for a switch.
const SWITCHED: [(&str, &str); 9] = [
    ("spark.dynamicAllocation.", keys::DYNAMIC_ALLOCATION),
    ("spark.speculation.", keys::SPECULATION),
    ("spark.sql.adaptive.", keys::ADAPTIVE),
    ("spark.sql.adaptive.coalescePartitions.", keys::COALESCE),
    (
        "spark.sql.adaptive.skewJoin.",
        "spark.sql.adaptive.skewJoin.enabled",
    ),
    (
        "spark.streaming.backpressure.",
        "spark.streaming.backpressure.enabled",
    ),
    ("spark.eventLog.", "spark.eventLog.enabled"),
    ("spark.task.reaper.", "spark.task.reaper.enabled"),
    (keys::OFF_HEAP_SIZE, keys::OFF_HEAP_ENABLED),
];

/// Prefixes of the keys of Spark's own shuffle writer and client.
const OF_LOCAL_SHUFFLE: [&str; 4] = [
    "spark.reducer.",
    "spark.shuffle.io.",
    keys::FILE_BUFFER,
    keys::BYPASS_THRESHOLD,
];

const OF_SEPARATE_EXECUTORS: [&str; 3] = [
    keys::EXECUTOR_JAVA_OPTIONS,
    keys::PYSPARK_MEMORY,
    keys::EXCLUSION,
];

/// Displays as the end of "KEY does nothing ...".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum NoEffect {
    UnderManager {
        manager: Manager,
        instead: Option<Key>,
    },
    CoresOfLocalMaster,
    WithoutExecutors,
    WithoutContainer(Manager),
    UntilOn(Key),
    WhileSet(Key),
    UnderRemoteShuffle(RemoteShuffle),
    UnderStaticAllocation(SparkVersion),
}

impl fmt::Display for NoEffect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::UnderManager {
                manager,
                instead: None,
            } => write!(f, "{manager}"),
            Self::UnderManager {
                manager,
                instead: Some(key),
            } => write!(f, "{manager}: set {key}"),
            Self::CoresOfLocalMaster => {
                write!(f, "in local mode: the N of local[N] sets the cores")
            }
            Self::WithoutExecutors => write!(f, "in local mode, where the driver runs the tasks"),
            Self::WithoutContainer(manager) => {
                write!(f, "{manager}: only YARN and Kubernetes limit a container")
            }
            Self::UntilOn(switch) => write!(f, "until {switch} is true"),
            Self::WhileSet(other) => write!(f, "while {other} is set"),
            Self::UnderRemoteShuffle(service) => {
                write!(f, "under {service}, which has a shuffle client of its own")
            }
            Self::UnderStaticAllocation(until) => {
                write!(f, "without dynamic allocation before Spark {until}")
            }
        }
    }
}

impl Settings<'_> {
    /// `key` goes by its newest name.
    pub fn why_unused(self, key: &str) -> Option<NoEffect> {
        self.unread_by_manager(key)
            .or_else(|| self.overridden(key))
            .or_else(|| self.waits_for_switch(key))
    }

    fn unread_by_manager(self, key: &str) -> Option<NoEffect> {
        use Manager::{Kubernetes, Local, Standalone, Unknown, Yarn};
        /// SPARK-41585.
        const EXCLUDES_STATICALLY: SparkVersion = SparkVersion::new(3, 5);
        let manager = self.manager();
        let unread = |instead: Option<&'static str>| NoEffect::UnderManager {
            manager,
            instead: instead.map(Key::from),
        };
        let is_overhead = key.contains("emoryOverhead") && !key.starts_with("spark.kubernetes.");
        let is_foreign =
            |(prefix, owner): &(&str, Manager)| key.starts_with(prefix) && *owner != manager;
        Some(match (manager, key) {
            (Unknown, _) => return None,
            (Local, keys::EXECUTOR_MEMORY) => unread(Some(keys::DRIVER_MEMORY)),
            (Local, keys::EXECUTOR_CORES | keys::EXECUTOR_INSTANCES | keys::CORES_MAX) => {
                NoEffect::CoresOfLocalMaster
            }
            (Local, keys::DYNAMIC_ALLOCATION | keys::SPECULATION)
                if self.flag(key) == Some(true) =>
            {
                unread(None)
            }
            (Local, _) if OF_SEPARATE_EXECUTORS.contains(&key) => NoEffect::WithoutExecutors,
            (Local | Standalone, _) if is_overhead => NoEffect::WithoutContainer(manager),
            (Standalone, keys::EXECUTOR_INSTANCES)
                if !self.scales_itself() && self.platform().nodes.is_none() =>
            {
                unread(Some(keys::CORES_MAX))
            }
            (Yarn | Kubernetes, keys::CORES_MAX) => unread(Some(keys::EXECUTOR_INSTANCES)),
            (Yarn, keys::EXCLUDE_NODES)
                if self.version() < EXCLUDES_STATICALLY && !self.scales_itself() =>
            {
                NoEffect::UnderStaticAllocation(EXCLUDES_STATICALLY)
            }
            // The web UI reads it under every manager.
            (_, "spark.yarn.historyServer.address") => return None,
            _ if OWN_KEYS.iter().any(is_foreign) => unread(None),
            _ => return None,
        })
    }

    fn overridden(self, key: &str) -> Option<NoEffect> {
        if OF_LOCAL_SHUFFLE
            .iter()
            .any(|prefix| key.starts_with(prefix))
        {
            return self.remote_shuffle().map(NoEffect::UnderRemoteShuffle);
        }
        let fixed = match key {
            keys::EXECUTOR_OVERHEAD_FACTOR => keys::EXECUTOR_OVERHEAD,
            "spark.driver.memoryOverheadFactor" => keys::DRIVER_OVERHEAD,
            _ => return None,
        };
        self.is_set(fixed).then(|| NoEffect::WhileSet(fixed.into()))
    }

    fn waits_for_switch(self, key: &str) -> Option<NoEffect> {
        // The History Server reads the folder whatever the switch says.
        if key == "spark.eventLog.dir" {
            return None;
        }
        let is_off = |switch| {
            // Vendors turned adaptive execution on before Apache did.
            let may_be_on =
                switch == keys::ADAPTIVE && self.platform().is_vendor_build && !self.is_set(switch);
            let is_ignored = switch != keys::ADAPTIVE && self.unread_by_manager(switch).is_some();
            is_ignored || (self.flag(switch) == Some(false) && !may_be_on)
        };
        let (_, switch) = SWITCHED
            .into_iter()
            .find(|&(prefix, switch)| key.starts_with(prefix) && key != switch && is_off(switch))?;
        (self.flag(key) != Some(false)).then(|| NoEffect::UntilOn(switch.into()))
    }
}
