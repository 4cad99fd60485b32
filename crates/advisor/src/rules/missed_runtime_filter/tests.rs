use model::{OperatorKind, SparkVersion};

use super::{CREATION_THRESHOLD, ENABLED, SCAN_THRESHOLD};
use crate::testing::recorded::*;
use crate::testing::*;

const RULE: &str = "missed-runtime-filter";
const LOG: &str = "late_filter";

fn changed_keys(run: &Run) -> Vec<&'static str> {
    check(RULE, run)
        .changes
        .iter()
        .map(|change| change.key)
        .collect()
}

#[test]
fn the_threshold_falls_below_the_scan() {
    assert_eq!(
        changes(&check(RULE, &recorded(LOG))),
        [format!("{SCAN_THRESHOLD}=24m")]
    );
}

#[test]
fn each_version_gets_the_settings_that_it_has() {
    let on = |minor| Run {
        version: Some(SparkVersion::new(3, minor)),
        ..recorded(LOG)
    };
    assert_eq!(changed_keys(&on(3)), [SCAN_THRESHOLD, ENABLED]);
    assert!(is_silent(RULE, &on(2)));
}

#[test]
fn a_threshold_that_allowed_it_is_not_the_cause() {
    assert!(is_silent(
        RULE,
        &recorded_with(LOG, &[(SCAN_THRESHOLD, "1m")])
    ));
}

#[test]
fn a_condition_that_spark_will_not_repeat_gives_no_filter() {
    let mut run = recorded(LOG);
    let operators = run
        .queries
        .iter_mut()
        .flat_map(|query| &mut query.plan.operators);
    for filter in operators.filter(|operator| operator.kind() == OperatorKind::Filter) {
        filter.description = "Filter (name#3 LIKE %a%b AND (k#2L > 0))".into();
    }
    assert!(is_silent(RULE, &run));
}

#[test]
fn a_larger_table_is_an_experiment_and_not_advice() {
    let run = recorded_with(LOG, &[(CREATION_THRESHOLD, "1b")]);
    assert!(is_silent(RULE, &run));
    let config = crate::Config::default();
    let (_, experiments) = crate::diagnose_for_tuning(&facts_of(&run, &config), &config);
    let changes = experiments
        .iter()
        .flat_map(|experiment| &experiment.changes);
    assert!(
        changes
            .map(|change| change.key)
            .any(|key| key == CREATION_THRESHOLD)
    );
}

#[test]
fn plan_changes_that_are_minor_apart_are_advised_together() {
    let (run, mut config) = (recorded(LOG), crate::Config::default());
    let largest = diagnose(&run, &config).findings[0].time_lost;
    let busy = facts_of(&run, &config).replay.busy_time();
    config.severity.warning_share = largest.ratio(busy) + 0.02;
    assert!(changes(&diagnose(&run, &config)).contains(&format!("{SCAN_THRESHOLD}=24m")));
    config.mute = vec!["missed-hash-join".to_owned()].try_into().unwrap();
    assert_eq!(diagnose(&run, &config).changes, []);
}
