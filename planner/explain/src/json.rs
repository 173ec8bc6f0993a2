//! EXPLAIN FORMATTED.

use serde_json::{Map, Value, json};
use skep_plan::physical::ViewNote;

use super::{Explained, Figures, Profile, ProfileStep};
use crate::Finding;

impl Explained {
    /// With the profile of a run, the root also says where the time went, and has the advice.
    pub fn to_json(&self, profile: Option<&Profile>) -> String {
        let Some(profile) = profile else { return self.as_value(Figures::Estimated).to_string() };
        let time = |(step, share): (&ProfileStep, f64)| json!({"operator": step.title, "summary": step.summary, "seconds": step.time.as_secs_f64(), "share": share});
        let advice = |Finding { kind, fact, remedy, sql, saves, share, .. }: &Finding| {
            let saves = saves.as_secs_f64();
            json!({"kind": kind, "finding": fact, "remedy": remedy, "sql": sql, "saves_seconds": saves, "share": share})
        };
        let mut root = self.as_value(Figures::Measured);
        root["elapsed_seconds"] = json!(profile.elapsed.as_secs_f64());
        root["time"] = profile.slowest_steps().into_iter().map(time).collect();
        root["advice"] = profile.advice.iter().map(advice).collect();
        root.to_string()
    }

    fn as_value(&self, figures: Figures) -> Value {
        let mut node = Map::new();
        let mut set = |field: &str, value: Value| node.insert(field.into(), value);
        set("operator", json!(self.kind.to_string()));
        set("summary", json!(self.notes.summary));
        set("estimated_rows", json!(self.shown_estimate().map(|rows| rows.round() as u64)));
        if let Some(mode) = self.kind.group_stage() {
            set("mode", json!(mode.to_string()));
        }
        if let Some(snapshot) = self.snapshot() {
            set("table", json!(snapshot.table.name));
            set("partitions_read", json!(self.partitions_read()));
            set("buckets_read", json!(snapshot.buckets_read()));
        }
        if let Some(why) = self.shown_why() {
            set("why", json!(why));
        }
        if let Some(local) = &self.notes.local {
            set("local", json!(local));
        }
        if !self.notes.views.is_empty() {
            let note = |ViewNote { view, declined }: &ViewNote| json!({"view": view, "used": declined.is_none(), "reason": declined});
            set("materialized_views", self.notes.views.iter().map(note).collect());
        }
        if let Some(join) = &self.notes.join {
            set("streamed", json!(join.probe));
            set(
                "declined",
                self.shown_declined()
                    .iter()
                    .map(|(strategy, reason)| json!({"strategy": strategy.to_string(), "reason": reason}))
                    .collect(),
            );
        }
        if figures == Figures::Measured {
            let (metrics, rows) = (&self.metrics, self.metrics.partition_rows());
            set("rows", json!(rows.iter().sum::<u64>()));
            set("partition_rows", json!(rows));
            set("seconds", json!(metrics.time().as_secs_f64()));
            set("spilled_bytes", json!(metrics.spilled_bytes()));
            if self.kind.stage().is_some() {
                set("sent_bytes", json!(metrics.sent_bytes()));
            }
            if self.is_join() {
                set("hot_keys", json!(metrics.hot_keys()));
            }
            if let Some(key) = metrics.commonest_key() {
                set("commonest_key", json!({"key": key.name, "share": key.share}));
            }
            if let Some(chose) = self.chose() {
                set("chose", json!(chose.to_string()));
            }
            if !self.notes.revisions.is_empty() {
                set("planned_again", json!(self.notes.revisions));
            }
            if self.notes.is_kept {
                set("kept", json!(true));
            }
            if let Some(remark) = metrics.remark() {
                set("remark", json!(remark));
            }
        }
        let hidden_scans = self.hidden_steps().filter_map(|step| {
            let table = &step.snapshot()?.table;
            Some(json!({"operator": step.kind.to_string(), "table": table.name, "children": []}))
        });
        let children = self.shown_children().iter().map(|child| child.as_value(figures)).chain(hidden_scans);
        node.insert("children".into(), children.collect());
        Value::Object(node)
    }
}
