//! A sweep as CSV.

use anyhow::Result;
use nearbank_driver::perf::Cause;

use super::store::Record;
use crate::commands::perf::Figures;

const SETTINGS: [&str; 13] = [
    "model",
    "devices",
    "pp",
    "tp",
    "seq",
    "fabric",
    "mhz",
    "dram",
    "channels",
    "pnm_units",
    "cores",
    "seed",
    "version",
];
const FIGURES: [&str; 6] =
    ["token_ms", "tokens_per_s", "lock_step_tokens_per_s", "mac_use", "mac_bound", "energy_estimate_mj"];

/// A spreadsheet would run a cell that starts like a formula.
fn as_text(cell: &str) -> String {
    if cell.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{cell}") } else { cell.into() }
}

fn cells(value: &impl serde::Serialize, keys: &[&str]) -> Result<Vec<String>> {
    let value = serde_json::to_value(value)?;
    let cell = |value: &serde_json::Value| value.as_str().map_or_else(|| value.to_string(), as_text);
    Ok(keys.iter().map(|&key| value.get(key).map(cell).unwrap_or_default()).collect())
}

fn figure_cells(figures: &Figures) -> Result<Vec<String>> {
    let share = |cause: &Cause| figures.cause_cycles.get(&cause.to_string()).unwrap_or(&0.0) / figures.token_cycles;
    Ok([cells(figures, &FIGURES)?, Cause::ALL.iter().map(|cause| share(cause).to_string()).collect()].concat())
}

pub fn csv(records: &[Record]) -> Result<String> {
    let mut table = csv::Writer::from_writer(vec![]);
    let shares = Cause::ALL.iter().map(|cause| format!("{cause}_share").replace('-', "_"));
    let named = SETTINGS.iter().chain(&FIGURES).map(|name| name.to_string());
    table.write_record(named.chain(shares).chain(["status".into()]))?;
    for Record { settings, figures, refused, .. } in records {
        let blank = vec![String::new(); FIGURES.len() + Cause::ALL.len()];
        let figures = figures.as_ref().map_or(Ok(blank), figure_cells)?;
        let status = refused.as_ref().map_or("extrapolated".into(), |reason| format!("refused: {reason}"));
        table.write_record([cells(settings, &SETTINGS)?, figures, vec![status]].concat())?;
    }
    Ok(String::from_utf8(table.into_inner()?)?)
}
