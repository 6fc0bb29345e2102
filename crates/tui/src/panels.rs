//! Renders the text of the panels around the playfield.

use funge_core::syntax::text::escape_controls;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use crate::app::App;
use crate::playfield::{BREAKPOINT_STYLE, WATCHPOINT_STYLE, get_ip_style};
use crate::view::DIM_STYLE;
use funge_debug::describe;
use funge_debug::symbols::Variable;

/// The maximum number of items per list, and of rows per array.
const MAX_LISTED_ITEMS: usize = 1000;

/// The top stack, top value first, followed by each lower stack of the stack stack.
pub(crate) fn render_stack(app: &App, area: Rect) -> Vec<Line<'static>> {
    let thread = &app.engine.vm().thread;
    let value = |(depth, value): (usize, i64)| {
        Line::from(vec![
            Span::styled(format!("{depth:>2} "), DIM_STYLE),
            describe::format_value(value).into(),
        ])
    };
    let lower_stacks = thread.under_stacks.iter().rev().flat_map(|stack| {
        let heading = Line::styled(format!("── lower stack: {}", stack.len()), DIM_STYLE);
        std::iter::once(heading).chain(stack.iter().rev().enumerate().map(value))
    });
    thread
        .stack
        .iter()
        .rev()
        .enumerate()
        .map(value)
        .chain(lower_stacks)
        .take(area.height.into())
        .collect()
}

/// Empty until the analysis completes.
pub(crate) fn render_variables(app: &App) -> Vec<Line<'static>> {
    iter_variables(app).map(|variable| render_variable(app, variable)).collect()
}

/// Empty outside any subroutine.
pub(crate) fn render_calls(app: &App) -> Vec<Line<'static>> {
    let (engine, thread) = (&app.engine, &app.engine.vm().thread);
    let frames = engine.iter_frames(thread).take(if engine.get_call_depth(thread.id) > 0 {
        MAX_LISTED_ITEMS
    } else {
        0
    });
    frames
        .map(|it| {
            create_labelled_line(describe::format_subroutine(engine, it), it.position.to_string())
        })
        .collect()
}

/// Empty if there is only one thread.
pub(crate) fn render_threads(app: &App) -> Vec<Line<'static>> {
    let vm = app.engine.vm();
    let mut threads = Vec::from_iter(vm.threads().take(if vm.waiting_threads.is_empty() {
        0
    } else {
        MAX_LISTED_ITEMS
    }));
    threads.sort_unstable_by_key(|thread| thread.id);
    let create_line = |thread: &funge_core::vm::Thread| {
        let direction = describe::format_direction(thread.cursor.delta);
        let location = format!(" {} {direction}", app.engine.get_position(thread));
        Line::from(vec![
            Span::styled(thread.id.to_string(), get_ip_style(thread.id)),
            location.into(),
        ])
    };
    threads.into_iter().map(create_line).collect()
}

/// The details popup: the untruncated panels, plus the instruction pointer's state.
pub(crate) fn render_details(app: &App) -> Vec<Line<'static>> {
    let vm = app.engine.vm();
    let mut ip_lines = vec![
        create_labelled_line("position".to_owned(), app.get_ip_position().to_string()),
        create_labelled_line(
            "direction".to_owned(),
            describe::format_direction(vm.thread.cursor.delta),
        ),
    ];
    if vm.dialect().language.is_98() {
        ip_lines.push(create_labelled_line(
            "storage offset".to_owned(),
            vm.thread.storage_offset.to_string(),
        ));
    }
    let loaded = describe::list_fingerprints(&vm.thread).into_iter();
    let fingerprints = loaded
        .map(|(name, instructions)| create_labelled_line(name.to_owned(), instructions))
        .collect();
    let variables = iter_variables(app).flat_map(|variable| {
        let rows = (0..MAX_LISTED_ITEMS as u64).map_while(move |index| {
            let row = variable.cells.get_element(index).filter(|row| row.get_length().is_some())?;
            Some(create_labelled_line(format!("  [{index}]"), describe::format_cells(vm, row)))
        });
        std::iter::once(render_variable(app, variable)).chain(rows)
    });
    let sections = [
        ("Pointer", ip_lines),
        ("Fingerprints", fingerprints),
        ("Calls", render_calls(app)),
        ("Threads", render_threads(app)),
        ("Variables", variables.take(10 * MAX_LISTED_ITEMS).collect()),
    ];
    let non_empty = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
    non_empty.flat_map(|(title, lines)| [vec![title.bold().into()], lines]).flatten().collect()
}

pub(crate) fn render_breakpoints(app: &App) -> Vec<Line<'static>> {
    let create_line = |style, text: String| Line::from(vec![Span::styled(" ", style), text.into()]);
    let breakpoints = app.engine.breakpoints();
    let breakpoint_lines = breakpoints.iter().map(|breakpoint| {
        create_line(
            BREAKPOINT_STYLE,
            escape_controls(&format!(" {}", describe::format_breakpoint(breakpoint))),
        )
    });
    let mut watched: Vec<_> = breakpoints.watchpoints.keys().copied().collect();
    watched.sort_unstable();
    let watches = watched.into_iter().take(MAX_LISTED_ITEMS).map(|cell| {
        let value = describe::format_value(app.engine.vm().space.get(cell).unwrap_or(0));
        create_line(WATCHPOINT_STYLE, format!(" {cell} = {value}"))
    });
    breakpoint_lines.chain(watches).collect()
}

/// The last output lines that fit in `area`, wrapped to its width.
pub(crate) fn render_output(app: &App, area: Rect) -> Vec<Line<'static>> {
    let bytes = app.engine.get_output();
    let max_bytes = area.area() as usize * char::MAX.len_utf8();
    let text = String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(max_bytes)..]);
    let mut lines = Vec::new();
    for line in text.lines() {
        let characters: Vec<char> = escape_controls(&line.replace('\t', "    ")).chars().collect();
        let wrapped = characters.chunks(area.width.max(1).into()).map(String::from_iter);
        lines.extend(wrapped.map(Line::from).chain(line.is_empty().then(Line::default)));
    }
    lines.split_off(lines.len().saturating_sub(area.height.into()))
}

pub(crate) fn render_input(app: &App, area: Rect) -> Vec<Line<'static>> {
    let raw_lines = app.engine.get_unread_input().split_inclusive(|&byte| byte == b'\n');
    let lines = raw_lines.map(|raw_line| {
        escape_controls(&String::from_utf8_lossy(
            &raw_line[..raw_line.len().min(area.width.into())],
        ))
    });
    let end_marker = app.engine.has_input_ended().then(|| Line::styled("end of input", DIM_STYLE));
    lines.map(Line::from).chain(end_marker).take(area.height.into()).collect()
}

fn iter_variables(app: &App) -> impl Iterator<Item = &Variable> {
    app.analysis.iter().flat_map(|_| &app.engine.symbols().variables).take(MAX_LISTED_ITEMS)
}

fn render_variable(app: &App, variable: &Variable) -> Line<'static> {
    create_labelled_line(
        variable.get_display_name(),
        describe::format_cells(app.engine.vm(), variable.cells),
    )
}

fn create_labelled_line(label: String, value: String) -> Line<'static> {
    Line::from(vec![Span::styled(label, DIM_STYLE), " ".into(), value.into()])
}
