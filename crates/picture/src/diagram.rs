//! The program as SVG: the paths under the text, and each variable in a colour that its readers
//! and writers share.

use std::io::{self, Write};

use funge_core::analysis::program::{Edge, EdgeKind, MemoryObject, MemoryObjectKind};
use funge_core::analysis::{Analysis, CellClass, NodeId};
use funge_core::syntax::directives::CellNames;
use funge_core::{Region, Vector};
use rustc_hash::FxHashSet;

use crate::canvas::{CELL_SIZE, Canvas, LegendEntry, Point, escape_xml, render_swatch};
use crate::classes::{LEGEND, summarize_precision};

/// The diagram is extended to include data up to this distance from the text.
const MAX_DATA_DISTANCE: Vector = Vector::xy(40, 25);
/// Further memory objects get no colour and no legend entry.
const MAX_MEMORY_OBJECTS: usize = 48;
/// Maximum number of readers, and of writers, that are linked to a memory object on hover.
const MAX_LINKS: usize = 100;
const ARROWHEAD_LENGTH: f64 = 5.0;
/// Successive hues differ by the golden angle, so that adjacent entries are distinguishable.
const HUE_STEP: usize = 137;

const STYLE: &str = "\
    .track{stroke:#d3e6fb;stroke-width:13}.arrow{fill:#fff}.flight{stroke:#9cc4f0;stroke-width:2}\
    .hop{stroke:#5b9bdf;stroke-width:1.3}.call{stroke:#5b9bdf;stroke-width:1.3;stroke-dasharray:4 3}\
    .link{stroke:currentColor;stroke-width:1.3;visibility:hidden;pointer-events:none}\
    .place:hover .link{visibility:visible}.place rect{fill:currentColor;fill-opacity:.3}\
    .place .area{fill-opacity:.08;stroke:currentColor;stroke-dasharray:3 2}\
    .place .write{stroke:currentColor;stroke-width:1.6}\
    rect.code{fill:#d3e6fb}rect.string{fill:#c3efcd}rect.data{fill:#eee}\
    rect.dead{fill:none}rect.unproved{fill:#fdf3c4}\
    .cells .code{font-weight:bold}.cells .string{fill:#116329}.cells .data{fill:#6639ba}\
    .cells .dead{fill:#9ca5af}.cells .unproved{fill:#8a6100}";

/// The control-flow edges, as SVG path data.
#[derive(Default)]
struct FlowPaths {
    straight_edges: String,
    /// Moves that are not along a row or column.
    non_cardinal_edges: String,
    jumps: String,
    calls: String,
    /// Solid triangles, which are distinct from the program's arrow instructions.
    arrows: String,
}

pub fn write_svg(
    out: &mut dyn Write,
    name: &str,
    analysis: &Analysis,
    names: &CellNames,
) -> io::Result<()> {
    let mut canvas = Canvas::new(compute_region(analysis));
    let mut paths = FlowPaths::default();
    let (program, graph) = (analysis.program(), analysis.graph());
    let mut drawn = FxHashSet::default();
    for (from, node) in graph.nodes().filter(|(_, node)| canvas.region.contains(node.position)) {
        paths.straight_edges += &format!("M{}h0", canvas.get_centre(node.position));
        for edge in
            program.edges_from(from).iter().filter(|edge| !program.is_unhandled_reflection(edge))
        {
            if program.is_normally_reachable(from)
                && drawn.insert((node.position, graph[edge.to].position, graph[edge.to].delta))
            {
                paths.add_edge(&canvas, analysis, edge);
            }
        }
    }
    canvas.add_element(render_path("track", &paths.straight_edges));
    canvas.add_element(render_path("flight", &paths.non_cardinal_edges));
    let mut is_class_used = [false; CellClass::Blank as usize + 1];
    for position in canvas.region.cells() {
        let class = analysis.classify_cell(position);
        is_class_used[class as usize] = true;
        if matches!(class, CellClass::String | CellClass::Data | CellClass::Unproved) {
            let attributes = format!(r#"class="{}""#, get_class_name(class));
            canvas.add_box(Region::from_cell(position), 1.0, &attributes, "");
        }
    }
    canvas.add_element(render_path("hop", &paths.jumps));
    canvas.add_element(render_path("arrow", &paths.arrows));
    canvas.add_element(render_path("call", &paths.calls));
    let mut name_entries = add_memory_objects(&mut canvas, analysis, names);
    name_entries.extend(list_structure_entries(analysis, names));
    canvas.add_text(analysis.source(), |position| get_class_name(analysis.classify_cell(position)));

    let classes = LEGEND.into_iter().filter(|&(class, ..)| is_class_used[class as usize]);
    let legend = classes.map(|(_, name, _)| LegendEntry {
        swatch: render_swatch(&format!(r#"class="{name}""#))
            + &format!(r#"<g class="cells"><text y="4" class="{name}">a</text></g>"#),
        text: name.to_owned(),
        starts_line: false,
    });
    let summary = format!(
        "dialect {}; {}",
        analysis.source().dialect().language,
        summarize_precision(analysis)
    );
    canvas.write_svg(out, [name, &summary], STYLE, legend.chain(name_entries).collect())
}

/// The extent of the text, and the data within `MAX_DATA_DISTANCE` of it.
fn compute_region(analysis: &Analysis) -> Region {
    let text = analysis.source().extent().unwrap_or(Region::from_cell(Vector::ZERO));
    let max_region =
        Region { min: text.min - MAX_DATA_DISTANCE, max: text.max + MAX_DATA_DISTANCE };
    let parts = analysis.program().memory_objects().iter().flat_map(|object| &object.parts);
    parts
        .filter(|part| max_region.contains_region(part))
        .fold(text, |region, part| region.union(part))
}

impl FlowPaths {
    fn add_edge(&mut self, canvas: &Canvas, analysis: &Analysis, edge: &Edge) {
        let graph = analysis.graph();
        let (mut start, end, delta) =
            (graph[edge.from].position, graph[edge.to].position, graph[edge.to].delta);
        let is_straight = delta.get_direction_name().is_some() && delta.z == 0;
        let curve_path = match edge.kind {
            // Each return goes back to a call that is drawn.
            EdgeKind::Return => return,
            EdgeKind::Call => Some(&mut self.calls),
            _ if !is_straight => Some(&mut self.non_cardinal_edges),
            EdgeKind::Jump if edge.departure != Some(start + delta) => Some(&mut self.jumps),
            _ => None,
        };
        if let Some(path_data) = curve_path {
            if canvas.region.contains(end) {
                *path_data += &render_curve(canvas.get_centre(start), canvas.get_centre(end));
            }
            return;
        }
        let jump_target = edge.departure.filter(|_| edge.kind == EdgeKind::Skip);
        if let Some(jump_target) = jump_target.filter(|&it| canvas.region.contains(it)) {
            self.jumps +=
                &render_jump_arc(canvas.get_centre(start), canvas.get_centre(jump_target));
            start = jump_target;
        }
        let Some(line) = canvas.region.intersect_line(start, delta) else { return };
        let (first, last) = (*line.start() as i64, *line.end() as i64);
        let end_distance = Region::from_cell(end)
            .intersect_line(start, delta)
            .map(|distance| *distance.start() as i64);
        let Some(end_distance) = end_distance else { return };
        // A segment that leaves or re-enters the canvas extends to its border.
        let segments = match edge.wraps || end_distance < 0 {
            true => {
                [Some((0, last + 1)), (end_distance >= first).then_some((first - 1, end_distance))]
            }
            false => [Some((0, end_distance.min(last + 1))), None],
        };
        let direction = Point(delta.x as f64, delta.y as f64);
        let (origin, stride) =
            (canvas.get_centre(start), if delta.x == 0 { CELL_SIZE.1 } else { CELL_SIZE.0 });
        let get_point = |distance: i64| {
            origin.add_scaled(
                direction,
                stride * (distance as f64).clamp(first as f64 - 0.3, last as f64 + 0.3),
            )
        };
        for (segment_start, segment_end) in segments.into_iter().flatten() {
            self.straight_edges +=
                &format!("M{}L{}", get_point(segment_start), get_point(segment_end));
            let middle = segment_start.midpoint(segment_end);
            let is_blank =
                analysis.source().get_byte(start + delta * middle).unwrap_or(b' ') == b' ';
            if segment_end - segment_start > 2 - delta.y.abs() && is_blank {
                self.arrows +=
                    &render_arrowhead(get_point(middle).add_scaled(direction, 3.0), direction, 7.0);
            }
        }
    }
}

/// Links to every `g` and `p` would obscure the program, so they are visible only on hover. Returns
/// the legend entries.
fn add_memory_objects(
    canvas: &mut Canvas,
    analysis: &Analysis,
    names: &CellNames,
) -> Vec<LegendEntry> {
    let objects = analysis.program().memory_objects();
    let mut legend = Vec::new();
    for (index, object) in objects.iter().enumerate().take(MAX_MEMORY_OBJECTS) {
        let text = describe_object(object, names);
        let group =
            format!(r#"<g class="place" color="hsl({},75%,42%)">"#, (20 + index * HUE_STEP) % 360);
        canvas.add_element(format_args!("{group}<title>{}</title>", escape_xml(&text)));
        for &part in &object.parts {
            canvas.add_box(part, 1.0, r#"class="area""#, "");
        }
        for (accessors, class) in [(&object.readers, "read"), (&object.writers, "write")] {
            for (link_index, cell) in get_positions(analysis, accessors).into_iter().enumerate() {
                canvas.add_box(Region::from_cell(cell), 1.0, &format!(r#"class="{class}""#), "");
                let nearest = cell
                    .zip_with(object.region.min, i64::max)
                    .zip_with(object.region.max, i64::min);
                let mut endpoints = [nearest, cell];
                if link_index < MAX_LINKS
                    && nearest != cell
                    && endpoints.iter().all(|&it| canvas.region.contains(it))
                {
                    endpoints.rotate_left(usize::from(class == "write"));
                    canvas.add_element(render_path(
                        "link",
                        &render_curve(
                            canvas.get_centre(endpoints[0]),
                            canvas.get_centre(endpoints[1]),
                        ),
                    ));
                }
            }
        }
        canvas.add_element("</g>");
        let swatch = format!("{group}{}</g>", render_swatch(""));
        legend.push(LegendEntry { swatch, text, starts_line: index == 0 });
    }
    let omitted_count = objects.len().saturating_sub(MAX_MEMORY_OBJECTS);
    let access_labels = [("read", "read here"), ("write", "written here"), ("area", "stored here")];
    legend.extend(
        (omitted_count > 0).then(|| create_text_entry(format!("and {omitted_count} more"), false)),
    );
    legend.extend(access_labels.into_iter().filter(|_| !objects.is_empty()).map(
        |(class, text)| LegendEntry {
            swatch: format!(
                r##"<g class="place" color="#656d76">{}</g>"##,
                render_swatch(&format!(r#"class="{class}""#))
            ),
            text: text.to_owned(),
            starts_line: class == "read",
        },
    ));
    legend
}

/// "total (2, 0)", or "array from (0, 9)".
fn describe_object(object: &MemoryObject, names: &CellNames) -> String {
    let declared_name =
        names.iter().find(|&(cell, _)| object.contains(cell)).map(|(_, name)| name.to_owned());
    let name = declared_name.or(object.label.map(String::from));
    let first_cell = object.region.min.zip_with(Vector::ZERO, i64::max);
    match (object.kind, name) {
        (MemoryObjectKind::Variable, Some(name)) => format!("{name} {}", object.region),
        (MemoryObjectKind::Variable, None) => object.region.to_string(),
        (_, Some(name)) => format!("{name} from {first_cell}"),
        (MemoryObjectKind::Array, None) => format!("array from {first_cell}"),
        (MemoryObjectKind::Table, None) => format!("table from {first_cell}"),
    }
}

/// The loops and subroutines that have names.
fn list_structure_entries(
    analysis: &Analysis,
    names: &CellNames,
) -> impl Iterator<Item = LegendEntry> {
    let program = analysis.program();
    let loops = program.loops().iter().map(|it| ("loop", it.position));
    let structures =
        program.subroutines().iter().map(|it| ("subroutine", it.position)).chain(loops);
    let labels =
        structures.filter_map(|(kind, cell)| Some(format!("{kind} {} {cell}", names.get(cell)?)));
    labels.enumerate().map(|(index, text)| create_text_entry(text, index == 0))
}

fn create_text_entry(text: String, starts_line: bool) -> LegendEntry {
    LegendEntry { swatch: String::new(), text, starts_line }
}

fn get_positions(analysis: &Analysis, nodes: &[NodeId]) -> Vec<Vector> {
    let mut cells = Vec::from_iter(nodes.iter().map(|&id| analysis.graph()[id].position));
    cells.sort_unstable();
    cells.dedup();
    cells
}

fn get_class_name(class: CellClass) -> &'static str {
    LEGEND.iter().find(|entry| entry.0 == class).map_or("dead", |entry| entry.1)
}

fn render_path(class: &str, data: &str) -> String {
    format!(r#"<path class="{class}" d="{data}"/>"#)
}

/// An arrow between the cell centres `from` and `to`, curved to the left to avoid their text.
fn render_curve(from: Point, to: Point) -> String {
    let (direction, length) = from.get_direction_to(to);
    let control_offset = (length / 4.0).clamp(CELL_SIZE.1 / 2.0, 3.0 * CELL_SIZE.1);
    let control = from
        .add_scaled(direction, length / 2.0)
        .add_scaled(direction.rotate_left(), control_offset);
    let [start, end] = [from, to]
        .map(|centre| centre.add_scaled(centre.get_direction_to(control).0, CELL_SIZE.0 / 2.0));
    format!(
        "M{start}Q{control} {end}{}",
        render_arrowhead(end, control.get_direction_to(to).0, ARROWHEAD_LENGTH)
    )
}

/// An arc over the skipped cell between `from` and `to`.
fn render_jump_arc(from: Point, to: Point) -> String {
    let (direction, length) = from.get_direction_to(to);
    let normal = direction.rotate_left();
    let control = from.add_scaled(direction, length / 2.0).add_scaled(normal, 15.0);
    let (start, end) = (from.add_scaled(direction, 5.0), to.add_scaled(direction, -5.0));
    format!("M{}Q{control} {}", start.add_scaled(normal, 5.0), end.add_scaled(normal, 5.0))
}

fn render_arrowhead(tip: Point, direction: Point, length: f64) -> String {
    let [left, right] = [0.6, -0.6].map(|spread| {
        tip.add_scaled(direction, -length).add_scaled(direction.rotate_left(), spread * length)
    });
    format!("M{left}L{tip}L{right}")
}
