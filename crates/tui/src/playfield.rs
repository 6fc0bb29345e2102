//! Draws the current playfield, with row and column numbers.

use funge_core::analysis::CellClass;
use funge_core::syntax::instruction::{Instruction, Kind};
use funge_core::{Region, Vector};
use funge_debug::describe::get_glyph;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};
use rustc_hash::FxHashMap;

use crate::app::App;
use crate::view::DIM_STYLE;

/// The number of cells kept visible around the cursor.
const SCROLL_MARGIN: i64 = 4;
/// The trail's background colours, newest first, as indices into the 256-colour palette.
const TRAIL_COLOURS: [u8; 4] = [31, 24, 23, 237];
const CELLS_PER_TRAIL_COLOUR: usize = 4;

/// Each style has a modifier, so that it is also visible without colour.
pub(crate) const IP_STYLE: Style = create_highlight(THREAD_COLOURS[0]).add_modifier(Modifier::BOLD);
pub(crate) const BREAKPOINT_STYLE: Style =
    create_highlight(Color::LightRed).add_modifier(Modifier::UNDERLINED);
pub(crate) const WATCHPOINT_STYLE: Style =
    create_highlight(Color::LightMagenta).add_modifier(Modifier::UNDERLINED);
pub(crate) const MODIFIED_STYLE: Style =
    Style::new().fg(Color::LightRed).add_modifier(Modifier::BOLD.union(Modifier::ITALIC));
const THREAD_COLOURS: [Color; 6] = [
    Color::LightYellow,
    Color::LightGreen,
    Color::LightCyan,
    Color::LightBlue,
    Color::Indexed(208),
    Color::White,
];

/// The colour depends only on `thread_id`, so it is constant for the thread's lifetime.
pub(crate) fn get_ip_style(thread_id: u64) -> Style {
    create_highlight(THREAD_COLOURS[thread_id as usize % THREAD_COLOURS.len()])
}

const fn create_highlight(colour: Color) -> Style {
    Style::new().fg(colour).bg(Color::Black).reversed().not_dim()
}

/// Returns the screen position of the selected cell.
pub(crate) fn draw_playfield(buffer: &mut Buffer, area: Rect, app: &mut App) -> Option<(u16, u16)> {
    let selected = app.get_selected_cell();
    let height = i64::from(area.height.saturating_sub(1));
    let top = compute_scroll_start(app.scroll.y, selected.y, height);
    let gutter_width = [top, top.saturating_add(height)].map(|y| y.to_string().len() as u16 + 1);
    let gutter_width = gutter_width[0].max(gutter_width[1]).max(3);
    let width = i64::from(area.width.saturating_sub(gutter_width));
    if width == 0 || height == 0 {
        return None;
    }
    app.scroll =
        Vector::new(compute_scroll_start(app.scroll.x, selected.x, width), top, selected.z);
    app.page_height = height;

    let (min_corner, app) = (app.scroll, &*app);
    let to_screen_position = |position: Vector| {
        let Vector { x, y, .. } = position - min_corner;
        (area.x + gutter_width + x as u16, area.y + 1 + y as u16)
    };
    let max_corner = min_corner.zip_with(Vector::xy(width - 1, height - 1), i64::saturating_add);
    let (highlights, vm) = (collect_highlights(app), app.engine.vm());
    let is_one_dimensional = vm.dialect().language.dimension_count() == 1;
    for position in (Region { min: min_corner, max: max_corner }).cells() {
        let Some(value) = vm.space.get(position).filter(|_| !is_one_dimensional || position.y == 0)
        else {
            continue;
        };
        let (x, y) = to_screen_position(position);
        let style = if value == app.engine.get_original_cell(position) {
            get_cell_style(app, position, value)
        } else {
            MODIFIED_STYLE
        };
        let style = style.patch(highlights.get(&position).copied().unwrap_or_default());
        buffer[(x, y)].set_char(get_glyph(value)).set_style(style);
        if position.x == selected.x {
            let label = format!("{:>1$}", position.y, usize::from(gutter_width) - 1);
            buffer.set_string(area.x, y, label, DIM_STYLE);
        }
        if position.y == selected.y && position.x % 10 == 0 {
            let label = position.x.to_string();
            if label.len() <= usize::from(area.right() - x) {
                buffer.set_string(x, area.y, label, DIM_STYLE);
            }
        }
    }
    Some(to_screen_position(selected))
}

/// Adjusts the `start` of a viewport of `length` cells so that it contains `target` with a margin.
/// The result is negative only if `target` is.
fn compute_scroll_start(start: i64, target: i64, length: i64) -> i64 {
    let margin = SCROLL_MARGIN.min((length - 1).max(0) / 2);
    let max_start = target.saturating_sub(margin);
    let start = start.min(max_start).max(target.saturating_sub((length - 1 - margin).max(0)));
    if target >= 0 { start.max(0) } else { start }
}

fn collect_highlights(app: &App) -> FxHashMap<Vector, Style> {
    let (engine, mut highlights) = (&app.engine, FxHashMap::default());
    let colours = TRAIL_COLOURS.iter().flat_map(|&colour| [colour; CELLS_PER_TRAIL_COLOUR]);
    for (position, colour) in iter_trail(app).zip(colours) {
        highlights
            .entry(position)
            .or_insert(Style::new().fg(Color::White).bg(Color::Indexed(colour)).not_dim());
    }
    let breakpoints = engine.breakpoints();
    highlights.extend(breakpoints.watchpoints.keys().map(|&cell| (cell, WATCHPOINT_STYLE)));
    highlights.extend(
        breakpoints.iter().filter_map(|it| Some((it.location.as_cell()?, BREAKPOINT_STYLE))),
    );
    highlights.extend(
        engine.vm().waiting_threads.iter().map(|it| (engine.get_position(it), get_ip_style(it.id))),
    );
    highlights.insert(app.get_ip_position(), get_ip_style(engine.vm().thread.id).bold());
    highlights
}

/// The cells that the current thread last visited, newest first, including skipped blanks.
fn iter_trail(app: &App) -> impl Iterator<Item = Vector> {
    let vm = app.engine.vm();
    let visits = app.engine.iter_recent_steps().filter(|visit| visit.thread_id == vm.thread.id);
    let segments = visits.scan(app.get_ip_position(), |later, visit| {
        Some((std::mem::replace(later, visit.position), visit.position))
    });
    segments.flat_map(|(later, earlier)| {
        let backward_delta = (earlier - later).to_array().map(i64::signum).into();
        let cells = std::iter::successors(Some(later + backward_delta), move |&position| {
            Some(position + backward_delta)
        });
        let blanks: Vec<Vector> = (cells.take(TRAIL_COLOURS.len() * CELLS_PER_TRAIL_COLOUR))
            .take_while(|&position| {
                position != earlier && vm.space.get(position) == Some(funge_core::BLANK)
            })
            .collect();
        blanks.into_iter().chain([earlier])
    })
}

fn get_cell_style(app: &App, position: Vector, value: i64) -> Style {
    match app.analysis.as_ref().map(|analysis| analysis.classify_cell(position)) {
        Some(CellClass::Code) => {}
        Some(CellClass::Dead) => return DIM_STYLE,
        Some(CellClass::String) => return Style::new().fg(Color::Green),
        _ => return Style::new(),
    }
    let language = app.engine.vm().dialect().language;
    let instruction =
        Instruction::lookup(value).filter(|instruction| instruction.is_available_in(language));
    Style::new().fg(match instruction.map(|instruction| instruction.kind) {
        Some(Kind::Direction | Kind::Flow) => Color::Cyan,
        Some(Kind::Branch) => Color::Yellow,
        Some(Kind::String) => Color::Green,
        Some(Kind::Storage | Kind::InputOutput | Kind::System) => Color::Magenta,
        _ => Color::Reset,
    })
}
