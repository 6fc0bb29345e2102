//! Formats measurements as Markdown tables.

use std::time::Duration;

/// Below this time, the growth ratio is dominated by measurement noise.
const MIN_TIME_FOR_GROWTH: Duration = Duration::from_millis(20);

#[derive(Clone, Default)]
pub struct Cost {
    pub time: Duration,
    /// Peak resident set size.
    pub peak_bytes: u64,
    /// Total size of a command's standard output, standard error and output files.
    pub output_bytes: Option<u64>,
    pub failure: Option<String>,
}

/// (task, cost) pairs for one input.
pub type Costs = Vec<(&'static str, Cost)>;

/// The costs of one task on one shape.
struct Row {
    task: &'static str,
    shape: &'static str,
    /// In order of increasing input size.
    costs: Vec<Cost>,
}

#[derive(Default)]
pub struct Table {
    rows: Vec<Row>,
}

impl Table {
    pub fn add(&mut self, task: &'static str, shape: &'static str, cost: Cost) {
        match self.rows.iter_mut().find(|row| row.task == task && row.shape == shape) {
            Some(row) => row.costs.push(cost),
            None => self.rows.push(Row { task, shape, costs: vec![cost] }),
        }
    }

    pub fn iter_failures(&self) -> impl Iterator<Item = String> {
        self.rows.iter().filter_map(|row| {
            let failure = row.costs.iter().find_map(|cost| cost.failure.as_ref())?;
            Some(format!("`{}` failed on {}: {failure}", row.task, row.shape))
        })
    }

    /// Prints one row per task and shape if `by_shape`, otherwise the maxima of each task.
    pub fn print(&self, title: &str, by_shape: bool) {
        if self.rows.is_empty() {
            return;
        }
        println!("| {title} | Small, ms | Medium, ms | Large, ms | Growth | Peak MB | Output MB |");
        println!("|---|--:|--:|--:|--:|--:|--:|");
        let mut groups: Vec<Vec<&Row>> = Vec::new();
        for row in &self.rows {
            match groups.iter_mut().find(|group| !by_shape && group[0].task == row.task) {
                Some(group) => group.push(row),
                None => groups.push(vec![row]),
            }
        }
        for group in groups {
            let format_metric =
                |get_metric: &dyn Fn(&Row) -> Option<f64>| format_max(&group, get_metric);
            let format_time = |size_index: usize| {
                format_metric(&|row| Some(row.costs.get(size_index)?.time.as_secs_f64() * 1e3))
            };
            let format_megabytes = |get_bytes: fn(&Cost) -> Option<u64>| {
                format_metric(&|row| Some(get_bytes(row.costs.last()?)? as f64 / 1e6))
            };
            let shape =
                if group.len() == 1 { format!(" on {}", group[0].shape) } else { String::new() };
            let columns = [
                format_time(0),
                format_time(1),
                format_time(2),
                format_metric(&Row::compute_growth),
                format_megabytes(|cost| Some(cost.peak_bytes)),
                format_megabytes(|cost| cost.output_bytes),
            ];
            println!("| `{}`{shape} | {} |", group[0].task, columns.join(" | "));
        }
        println!();
    }
}

impl Row {
    fn compute_growth(&self) -> Option<f64> {
        let [_, medium, large] = &self.costs[..] else { return None };
        (large.time >= MIN_TIME_FOR_GROWTH).then(|| large.time.div_duration_f64(medium.time))
    }
}

/// Formats the maximum of `get_metric` over `rows`, with its shape if there are several rows.
fn format_max(rows: &[&Row], get_metric: &dyn Fn(&Row) -> Option<f64>) -> String {
    let values = rows.iter().filter_map(|row| Some((get_metric(row)?, row.shape)));
    let Some((value, shape)) = values.max_by(|a, b| a.0.total_cmp(&b.0)) else {
        return String::new();
    };
    let value = format!("{value:.*}", usize::from(value < 10.0));
    if rows.len() == 1 { value } else { format!("{value} {shape}") }
}
