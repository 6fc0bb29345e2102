//! The layout of the screen.

use funge_core::Vector;
use funge_core::syntax::text::escape_controls;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, BorderType, Clear, Paragraph, Wrap};

use crate::app::{App, Popup};
use crate::{keys, panels, playfield};
use funge_debug::describe;

pub(crate) const DIM_STYLE: Style = Style::new().dim();
const KEY_STYLE: Style = Style::new().fg(Color::Cyan).bold();
/// Wide enough for `i64::MIN`.
const SIDEBAR_WIDTH: u16 = 26;
/// Includes the border, and applies regardless of the number of other panels.
const MIN_STACK_HEIGHT: u16 = 6;
const BORDER_HEIGHT: u16 = 2;
const KEY_WIDTH: usize = 13;

pub(crate) fn draw_screen(frame: &mut Frame<'_>, app: &mut App, has_colour: bool) {
    let screen = frame.area();
    // A long warning or status wraps to a second line instead of being truncated.
    let status = render_status(app);
    let status_height = if status.width() > usize::from(screen.width) { 2 } else { 1 };
    let [upper, lower, status_area, bottom] =
        screen.layout(&Layout::vertical([Fill(3), Fill(1), Length(status_height), Length(1)]));
    let columns = Layout::horizontal([Fill(1), Length(SIDEBAR_WIDTH.min(screen.width / 3))]);
    let ([playfield_area, sidebar], [output, input]) =
        (upper.layout(&columns), lower.layout(&columns));

    let state = Line::from(format_thread_state(app)).right_aligned();
    let (border, playfield_area) = (
        playfield_area,
        draw_border(frame, playfield_area, format_title(app), format_position(app)),
    );
    frame.render_widget(state, border.inner(Margin::new(1, 0)));
    let selected = playfield::draw_playfield(frame.buffer_mut(), playfield_area, app);
    draw_sidebar(frame, sidebar, app);
    let output = draw_border(frame, output, "Output".to_owned(), String::new());
    frame.render_widget(Text::from(panels::render_output(app, output)), output);
    let input = draw_border(frame, input, "Input".to_owned(), String::new());
    frame.render_widget(Text::from(panels::render_input(app, input)), input);
    frame.render_widget(Paragraph::new(status).wrap(Wrap { trim: false }), status_area);

    if let Some(prompt) = &app.prompt {
        let line = Line::from(vec![
            Span::styled(prompt.format_label(), KEY_STYLE),
            escape_controls(&prompt.text).into(),
        ]);
        let width = u16::try_from(line.width()).unwrap_or(u16::MAX);
        let scroll_offset = width.saturating_sub(bottom.width.saturating_sub(1));
        frame.render_widget(Paragraph::new(line).scroll((0, scroll_offset)), bottom);
        frame.set_cursor_position((bottom.x + width - scroll_offset, bottom.y));
    } else {
        let bindings = keys::FOOTER_BINDINGS.map(|(key, description)| {
            [Span::styled(key, KEY_STYLE), format!(" {description}  ").into()]
        });
        frame.render_widget(Line::from_iter(bindings.into_iter().flatten()), bottom);
        match (app.popup, selected.filter(|_| app.cursor.is_some())) {
            (Some(Popup::Help), _) => draw_help(frame),
            (Some(Popup::Details { first_line }), _) => draw_details(frame, upper, app, first_line),
            (None, Some(selected)) => frame.set_cursor_position(selected),
            (None, None) => {}
        }
    }
    if !has_colour {
        frame.buffer_mut().set_style(screen, Style::new().fg(Color::Reset).bg(Color::Reset));
    }
}

fn draw_sidebar(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let mut others = vec![
        ("Variables", panels::render_variables(app)),
        ("Calls", panels::render_calls(app)),
        ("Threads", panels::render_threads(app)),
        ("Breakpoints", panels::render_breakpoints(app)),
    ];
    others.retain(|(_, lines)| !lines.is_empty());
    let available_height = area.height.saturating_sub(MIN_STACK_HEIGHT.max(area.height / 3));
    let heights =
        distribute_height(available_height, others.iter().map(|(_, lines)| lines.len()).collect());
    let areas =
        Layout::vertical([Fill(1)].into_iter().chain(heights.into_iter().map(Length))).split(area);
    let vm = app.engine.vm();
    let thread_label = match vm.waiting_threads.len() {
        0 => String::new(),
        others => format!("thread {} of {}", vm.thread.id, others + 1),
    };
    let stack =
        draw_border(frame, areas[0], format!("Stack ({})", vm.thread.stack.len()), thread_label);
    frame.render_widget(Text::from(panels::render_stack(app, stack)), stack);
    for ((title, lines), &area) in others.into_iter().zip(&areas[1..]) {
        let hidden_count =
            lines.len().saturating_sub(area.height.saturating_sub(BORDER_HEIGHT).into());
        let footer = if hidden_count > 0 { format!("{hidden_count} more") } else { String::new() };
        let inner_area = draw_border(frame, area, title.to_owned(), footer);
        frame.render_widget(Text::from(lines), inner_area);
    }
}

/// Distributes `available_height` round-robin among panels that need `line_counts` lines.
fn distribute_height(mut available_height: u16, line_counts: Vec<usize>) -> Vec<u16> {
    let mut heights = vec![0; line_counts.len()];
    for line in 0..usize::from(available_height) {
        for (height, _) in
            heights.iter_mut().zip(&line_counts).filter(|&(_, &line_count)| line < line_count)
        {
            let extra_height = if *height == 0 { BORDER_HEIGHT + 1 } else { 1 };
            if extra_height <= available_height {
                (*height, available_height) =
                    (*height + extra_height, available_height - extra_height);
            }
        }
    }
    heights
}

fn draw_details(frame: &mut Frame<'_>, area: Rect, app: &mut App, first_line: usize) {
    frame.render_widget(Clear, area);
    let hint = "arrows scroll, any other key closes this".to_owned();
    let inner_area = draw_border(frame, area, "Details".to_owned(), hint);
    let mut lines = panels::render_details(app);
    let first_line = first_line.min(lines.len().saturating_sub(inner_area.height.into()));
    app.popup = Some(Popup::Details { first_line });
    frame.render_widget(Text::from(lines.split_off(first_line)), inner_area);
}

fn draw_help(frame: &mut Frame<'_>) {
    let key = |(key, description): (&str, &'static str)| {
        Line::from(vec![Span::styled(format!(" {key:KEY_WIDTH$}"), KEY_STYLE), description.into()])
    };
    let legend = [
        (playfield::IP_STYLE, "pointer"),
        (playfield::BREAKPOINT_STYLE, "breakpoint"),
        (playfield::WATCHPOINT_STYLE, "watchpoint"),
        (playfield::MODIFIED_STYLE, "rewritten"),
    ];
    let legend =
        legend.into_iter().flat_map(|(style, name)| [" ".into(), Span::styled(name, style)]);
    let lines =
        keys::HELP_BINDINGS.map(key).into_iter().chain([Line::default(), Line::from_iter(legend)]);
    let text = Text::from_iter(lines);
    let area =
        frame.area().centered(Length(text.width() as u16 + 3), Length(text.height() as u16 + 2));
    frame.render_widget(Clear, area);
    let inner_area = draw_border(frame, area, "Keys".to_owned(), "any key closes this".to_owned());
    frame.render_widget(text, inner_area);
}

/// Draws a border around `area`, and returns the inner area.
fn draw_border(frame: &mut Frame<'_>, area: Rect, title: String, footer: String) -> Rect {
    let mut block = Block::bordered().border_type(BorderType::Rounded).border_style(DIM_STYLE);
    block = block.title(format!(" {title} ").not_dim().bold());
    if !footer.is_empty() {
        block = block.title_bottom(Line::from(format!(" {footer} ").not_dim()).right_aligned());
    }
    frame.render_widget(&block, area);
    block.inner(area)
}

fn format_title(app: &App) -> String {
    format!("{} ({})", app.name, app.engine.vm().dialect().language)
}

/// The storage offset, if it is non-zero, and the names of the loaded fingerprints.
fn format_thread_state(app: &App) -> String {
    let thread = &app.engine.vm().thread;
    let offset = Some(thread.storage_offset).filter(|&offset| offset != Vector::ZERO);
    let names = describe::list_fingerprints(thread).into_iter().map(|(name, _)| name.to_owned());
    let parts = Vec::from_iter(offset.map(|it| format!("offset {it}")).into_iter().chain(names));
    if parts.is_empty() { String::new() } else { format!(" {} ", parts.join(" ")) }
}

fn format_position(app: &App) -> String {
    let vm = app.engine.vm();
    match app.cursor {
        Some(cell) => {
            format!("cursor {cell} = {}", describe::format_value(vm.space.get(cell).unwrap_or(0)))
        }
        None => format!(
            "{} {}: {}",
            app.get_ip_position(),
            describe::format_direction(vm.thread.cursor.delta),
            describe::format_instruction(&app.engine, &vm.thread)
        ),
    }
}

fn render_status(app: &App) -> Line<'static> {
    let state = Span::from(format!(" {} ", app.describe_status())).reversed();
    let detail = match (&app.message, &app.prompt) {
        (Some(message), _) => escape_controls(message).yellow(),
        (None, Some(prompt)) => Span::styled(prompt.get_hint(), DIM_STYLE),
        (None, None) => {
            format!("step {}  speed {}/s", app.engine.get_current_step(), app.get_speed()).into()
        }
    };
    Line::from(vec![state, " ".into(), detail])
}
