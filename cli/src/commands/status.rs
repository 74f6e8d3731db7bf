//! `sessile status`: a session's totals, its ledger and its host.

use indicatif::{HumanBytes, HumanCount};
use serde_json::json;
use sessile::{Report, Store};

use crate::failure::Failure;
use crate::output::Stdout;

#[derive(clap::Args)]
pub struct Args {
    /// The session
    name: String,
}

pub fn run(args: &Args, store: &Store, out: &mut Stdout) -> Result<(), Failure> {
    let report = store.report(&args.name)?;
    if out.is_json {
        return Ok(out.json_line(&to_json(&args.name, &report))?);
    }
    let count = |count| HumanCount(count).to_string();
    let size = |bytes| HumanBytes(bytes).to_string();
    let rows = [
        ("Session", args.name.clone()),
        ("Store", store.folder().display().to_string()),
        ("Host", report.host_process.map_or("none".into(), |id| format!("process {id}"))),
        ("Messages", count(report.summary.messages)),
        ("Streaming", count(report.summary.streaming)),
        ("Other records", count(report.summary.meta_records)),
        ("Attachments", count(report.summary.attachments)),
        ("Revision", report.summary.revision.0.to_string()),
        ("Stored", size(report.spilled_live_bytes)),
        ("To reclaim", size(report.reclaim_debt_bytes)),
        ("Not yet synced", size(report.unsynced_bytes)),
    ];
    Ok(rows.iter().try_for_each(|(label, value)| out.line(format_args!("{label:16}{value}")))?)
}

pub(super) fn to_json(name: &str, report: &Report) -> serde_json::Value {
    let summary = &report.summary;
    json!({
        "name": name,
        "host_process": report.host_process,
        "messages": summary.messages,
        "streaming": summary.streaming,
        "meta_records": summary.meta_records,
        "attachments": summary.attachments,
        "revision": summary.revision.0,
        "ledger": {
            "spilled_live_bytes": report.spilled_live_bytes,
            "pinned_only_bytes": report.pinned_only_bytes,
            "reclaim_debt_bytes": report.reclaim_debt_bytes,
        },
        "unsynced_bytes": report.unsynced_bytes,
    })
}
