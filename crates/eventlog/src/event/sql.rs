//! SQL executions and streaming progress. A plan is only copied here, since a later one may replace it.

use model::run::StreamingBatch;
use model::{Count, Millis, Query};
use serde::Deserialize;
use serde::de::Error;

use super::{Event, RawSettings, text, time};
use crate::json::{self, Str, Strings, Whole, key};
use crate::plan::with_command_arguments;
use crate::texts;

/// Accumulator ids and their values.
pub type Accumulators = Vec<(u64, u64)>;

#[derive(Debug, PartialEq)]
pub struct QueryStart {
    pub query: Query,
    /// From the plan's first byte to the end of its line.
    pub plan: Vec<u8>,
    pub settings: RawSettings,
}

pub fn parse(name: &[u8], line: &[u8]) -> json::Result<Option<Event>> {
    let query = || json::required(line, key!("executionId")).map(|id: Whole| id.0);
    let plan = || {
        json::after_key(line, key!("sparkPlanInfo")).ok_or(Error::missing_field("sparkPlanInfo"))
    };
    Ok(Some(match name {
        b"SQLExecutionStart" => {
            let details: Str = json::member(line, key!("details"))?.unwrap_or_default();
            let plan = plan()?;
            // Spark writes the time and the settings last, so the plan is searched only once.
            let end = json::from_key(plan, key!("time")).unwrap_or(line);
            let settings: Strings = match json::member(end, key!("modifiedConfigs"))? {
                Some(settings) => settings,
                None => json::member(line, key!("modifiedConfigs"))?.unwrap_or_default(),
            };
            let id = query()?;
            let root_id = json::member::<Whole>(line, key!("rootExecutionId"))?.map(|root| root.0);
            let query = Query {
                id,
                root_id: root_id.filter(|&root| root != id),
                description: text(line, key!("description"))?.unwrap_or_default(),
                user_frame: texts::user_frame(&details),
                started: time(end, key!("time"))?.unwrap_or_default(),
                ..Query::default()
            };
            Event::QueryStart(QueryStart {
                query,
                plan: with_command_arguments(plan, line),
                settings: RawSettings::of_session(&settings),
            })
        }
        b"SQLAdaptiveExecutionUpdate" => Event::Replan {
            query: query()?,
            plan: plan()?.to_vec(),
        },
        b"DriverAccumUpdates" => {
            let values: Vec<(Whole, Whole)> = json::required(line, key!("accumUpdates"))?;
            let values = values
                .into_iter()
                .map(|(id, value)| (id.0, value.0))
                .collect();
            Event::DriverMetrics {
                query: query()?,
                values,
            }
        }
        b"SQLExecutionEnd" => Event::QueryEnd {
            query: query()?,
            at: time(line, key!("time"))?,
            error: text(line, key!("errorMessage"))?,
        },
        _ => return Ok(None),
    }))
}

pub fn progress(line: &[u8]) -> json::Result<Event> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
    struct Progress<'a> {
        id: Str<'a>,
        name: Option<Str<'a>>,
        timestamp: jiff::Timestamp,
        #[serde(default)]
        batch_id: Whole,
        duration_ms: Durations,
        #[serde(default)]
        sources: Vec<Source<'a>>,
    }
    #[derive(Deserialize, Default)]
    #[serde(rename_all = "camelCase", default)]
    struct Durations {
        trigger_execution: Whole,
    }
    #[derive(Deserialize, Default)]
    #[serde(rename_all = "camelCase", default, bound(deserialize = "'de: 'a"))]
    struct Source<'a> {
        description: Option<Str<'a>>,
        num_input_rows: Whole,
    }
    let progress: Progress = json::required(line, key!("progress"))?;
    let sources = progress.sources.iter();
    Ok(Event::Progress(StreamingBatch {
        query_id: texts::text(&progress.id),
        query_name: texts::optional(progress.name.as_deref()),
        batch_id: progress.batch_id.0,
        triggered: progress.timestamp.into(),
        duration: Millis(progress.duration_ms.trigger_execution.0),
        input_rows: sources
            .clone()
            .map(|source| Count(source.num_input_rows.0))
            .sum(),
        sources: sources
            .filter_map(|source| texts::optional(source.description.as_deref()))
            .collect(),
    }))
}
