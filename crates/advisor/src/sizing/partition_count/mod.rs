//! How many tasks a stage should have, and the settings that give it them.

mod fewer_tasks;
mod more_tasks;
mod wording;

pub use self::fewer_tasks::{WAVES, fewest_partitions, fewest_tasks};
pub use self::more_tasks::{
    EVEN_WAVES, at_least, bypass_threshold, keep_bypass_writer, limit_merging, spare_small_stages,
    whole_waves,
};
pub use self::wording::{ChangeCountInCode, RoundedToWaves};
