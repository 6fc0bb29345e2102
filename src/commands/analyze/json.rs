//! JSON output of the analysis. A position has one coordinate per dimension, and at least two.

use std::io::{self, Write};

use funge_core::analysis::{AccessKind, Analysis, DepthRange, Graph, NodeId};
use funge_core::{Region, Vector};
use serde::{Serialize, Serializer};

/// In a playfield of up to this many cells, blanks outside the source text are classified too.
const MAX_FULL_PLAYFIELD_CELLS: u64 = 1 << 20;

#[derive(Serialize)]
struct AnalysisRecord<'a, Runs, Accesses> {
    dialect: &'static str,
    exact: bool,
    cells: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    layers: Option<&'a [Vec<String>]>,
    flow: Runs,
    accesses: Accesses,
    doubts: Vec<PrecisionLossRecord>,
}

/// An array serialised directly from an iterator, because it may have millions of items.
struct StreamedArray<I>(I);

/// The control-flow graph grouped into straight runs, far smaller than one entry per node.
struct RunGraph<'a> {
    analysis: &'a Analysis,
    /// The first node of each run.
    start_nodes: Vec<NodeId>,
    /// For each node, the index of its run.
    run_indices: Vec<u32>,
}

#[derive(Serialize)]
struct RunRecord {
    position: Vec<i64>,
    end: Vec<i64>,
    steps: usize,
    delta: Vec<i64>,
    string: bool,
    certain: bool,
    depth: (u32, Option<u32>),
    next: Vec<u32>,
}

#[derive(Serialize)]
struct AccessRecord {
    run: u32,
    position: Vec<i64>,
    kind: &'static str,
    bounded: bool,
    targets: Vec<RegionRecord>,
    values: String,
}

#[derive(Serialize)]
struct PrecisionLossRecord {
    position: Vec<i64>,
    cause: String,
    /// `None` means all of Funge-space.
    scope: Option<RegionRecord>,
}

#[derive(Serialize)]
struct RegionRecord {
    from: Vec<i64>,
    to: Vec<i64>,
}

pub fn write_json(out: &mut dyn Write, analysis: &Analysis) -> io::Result<()> {
    let language = analysis.source().dialect().language;
    let to_region_record = |region: &Region| RegionRecord {
        from: to_coordinates(analysis, region.min),
        to: to_coordinates(analysis, region.max),
    };
    let flow = RunGraph::new(analysis);
    let accesses = analysis.accesses().iter().map(|access| AccessRecord {
        run: flow.run_indices[access.node.index()],
        position: to_coordinates(analysis, analysis.graph()[access.node].position),
        kind: match access.kind {
            AccessKind::Read => "read",
            AccessKind::Write => "write",
        },
        bounded: access.is_bounded,
        targets: access.targets.iter().map(to_region_record).collect(),
        values: access.values.to_string(),
    });
    let precision_losses = analysis.precision_losses().iter().map(|loss| PrecisionLossRecord {
        position: to_coordinates(analysis, loss.position),
        cause: loss.cause.to_string(),
        scope: (loss.scope != Region::UNBOUNDED).then(|| to_region_record(&loss.scope)),
    });
    let layers = get_class_rows(analysis);
    let report = AnalysisRecord {
        dialect: language.name(),
        exact: analysis.is_exact(),
        cells: &layers[0],
        layers: (language.dimension_count() == 3).then_some(&layers),
        flow: StreamedArray(flow.start_nodes.iter().map(|&start| flow.create_run_record(start))),
        accesses: StreamedArray(accesses),
        doubts: precision_losses.collect(),
    };
    serde_json::to_writer(&mut *out, &report)?;
    writeln!(out)
}

impl<'a> RunGraph<'a> {
    fn new(analysis: &'a Analysis) -> Self {
        let graph = analysis.graph();
        let (mut start_nodes, mut run_indices) =
            (Vec::new(), Vec::<u32>::with_capacity(graph.len()));
        for (id, _) in graph.nodes() {
            run_indices.push(
                find_previous_in_run(graph, id).map(|it| run_indices[it.index()]).unwrap_or_else(
                    || {
                        start_nodes.push(id);
                        start_nodes.len() as u32 - 1
                    },
                ),
            );
        }
        Self { analysis, start_nodes, run_indices }
    }

    fn create_run_record(&self, start: NodeId) -> RunRecord {
        let (analysis, graph) = (self.analysis, self.analysis.graph());
        let find_next = |&id: &NodeId| {
            graph.successors(id).find(|&it| find_previous_in_run(graph, it).is_some())
        };
        let nodes = (1..).zip(std::iter::successors(Some(start), find_next));
        let (step_count, last_node) = nodes.last().unwrap_or((1, start));
        let first_node = &graph[start];
        let DepthRange { min, max } = first_node.depth;
        RunRecord {
            position: to_coordinates(analysis, first_node.position),
            end: to_coordinates(analysis, graph[last_node].position),
            steps: step_count,
            delta: to_coordinates(analysis, first_node.delta),
            string: first_node.in_string,
            certain: first_node.is_witnessed,
            depth: (min, (max != DepthRange::UNBOUNDED).then_some(max)),
            next: graph.successors(last_node).map(|it| self.run_indices[it.index()]).collect(),
        }
    }
}

impl<I: Iterator<Item: Serialize> + Clone> Serialize for StreamedArray<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

fn find_previous_in_run(graph: &Graph, id: NodeId) -> Option<NodeId> {
    let get_flags = |id| (graph[id].in_string, graph[id].is_witnessed);
    graph
        .find_straight_predecessor(id)
        .filter(|&it| get_flags(it) == get_flags(id) && !graph.is_wrapping_edge(it, id))
}

/// The class characters by layer and row. A row extends to its last source or classified cell.
fn get_class_rows(analysis: &Analysis) -> Vec<Vec<String>> {
    let source = analysis.source();
    let mut layers = vec![Vec::new()];
    for row in source.loaded_rows() {
        get_or_insert_row(&mut layers, row.start)
            .extend(analysis.classify_row(row).map(|class| class.to_char()));
    }
    let playfield = source.playfield().or(source.extent());
    if let Some(playfield) = playfield.filter(|region| region.volume() <= MAX_FULL_PLAYFIELD_CELLS)
    {
        let max_corner = playfield.max;
        for start in (Region { max: Vector { x: 0, ..max_corner }, ..playfield }).cells() {
            let row = get_or_insert_row(&mut layers, start);
            let trailing_classes = (row.len() as i64..=max_corner.x)
                .map(|x| analysis.classify_cell(Vector { x, ..start }));
            *row += trailing_classes.map(|class| class.to_char()).collect::<String>().trim_end();
        }
    }
    layers
}

fn get_or_insert_row(layers: &mut Vec<Vec<String>>, position: Vector) -> &mut String {
    let (y, z) = (position.y as usize, position.z as usize);
    layers.resize(layers.len().max(z + 1), Vec::new());
    let rows = &mut layers[z];
    rows.resize(rows.len().max(y + 1), String::new());
    &mut rows[y]
}

fn to_coordinates(analysis: &Analysis, vector: Vector) -> Vec<i64> {
    vector.to_array()[..analysis.source().dialect().language.dimension_count().max(2)].to_vec()
}
