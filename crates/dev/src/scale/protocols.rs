//! Times the LSP and DAP servers, with one session per program.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;

use super::commands::{STEPS_PER_CELL, set_resource_limits};
use super::shapes::Input;
use super::table::{Cost, Costs};
use crate::{debugging, editing, memory};

const EDIT_COUNT: usize = 1;

pub struct Protocol {
    pub command: &'static str,
    run_session: fn(&Path, &Input) -> io::Result<Costs>,
}

pub const PROTOCOLS: [Protocol; 2] = [
    Protocol { command: "lsp", run_session: measure_lsp },
    Protocol { command: "dap", run_session: measure_dap },
];

impl Protocol {
    /// A failed session is recorded as a `Cost` with a `failure`.
    pub fn measure_session(&self, funge_path: &Path, input: &Input) -> Costs {
        if input.path.is_dir() {
            return Costs::new();
        }
        (self.run_session)(funge_path, input).unwrap_or_else(|error| {
            vec![(self.command, Cost { failure: Some(error.to_string()), ..Cost::default() })]
        })
    }
}

fn measure_lsp(funge_path: &Path, input: &Input) -> io::Result<Costs> {
    let start_time = Instant::now();
    let mut client = editing::client::Client::start(funge_path, &json!({}))?;
    let initialize_latency = ("initialize", start_time.elapsed());
    set_resource_limits(&client.process)?;
    let latencies = editing::time_program(&mut client, &input.path, EDIT_COUNT)?;
    let (peak_bytes, start_time) = (memory::get_peak_bytes(&client.process), Instant::now());
    client.request("shutdown", json!(null))?;
    Ok(collect_max_costs(
        latencies.chain([initialize_latency, ("shutdown", start_time.elapsed())]),
        peak_bytes,
    ))
}

fn measure_dap(funge_path: &Path, input: &Input) -> io::Result<Costs> {
    let mut client = debugging::Client::start(funge_path)?;
    set_resource_limits(&client.process)?;
    client.measure_session(&input.path, None, (input.cell_count * STEPS_PER_CELL) as u64)?;
    let latencies = client
        .latencies
        .iter()
        .flat_map(|(&request, samples)| samples.iter().map(move |&it| (request, it)));
    Ok(collect_max_costs(latencies, client.peak_memory))
}

/// Returns the maximum latency of each request, with the session's `peak_bytes`.
fn collect_max_costs(
    latencies: impl Iterator<Item = (&'static str, Duration)>,
    peak_bytes: Option<u64>,
) -> Costs {
    let peak_bytes = peak_bytes.unwrap_or(0);
    let mut costs = BTreeMap::new();
    for (request, latency) in latencies {
        let cost = costs.entry(request).or_insert(Cost { peak_bytes, ..Cost::default() });
        cost.time = cost.time.max(latency);
    }
    Vec::from_iter(costs)
}
