//! A profile as a heat map of the playfield, with its hottest loops.

use std::io::{self, Write};

use anstyle::{Ansi256Color, Style};
use funge_core::vm::messages;
use funge_core::{Region, Source, Vector};

use crate::canvas::{CELL_SIZE, Canvas, LegendEntry, Point, render_swatch};
use crate::listing::{self, CellStyle, DIM_STYLE};
use crate::profile::{LoopStats, Profile};

/// ANSI and SVG colours by ascending execution count. Black text is legible on each.
const SHADES: [(u8, &str); 9] = [
    (195, "#e3f1fb"),
    (194, "#e4f4dc"),
    (230, "#fdf8c6"),
    (229, "#feec9f"),
    (221, "#fed976"),
    (215, "#feb857"),
    (208, "#fd9445"),
    (202, "#fb6d3a"),
    (196, "#f0453a"),
];
const MAX_LISTED_LOOPS: usize = 5;
/// Rows are not cropped below this width, so that comments beside the code stay visible.
const MIN_CROP_WIDTH: i64 = 80;
const STYLE: &str = ".cells .idle{fill:#afb8c1}.loop{fill:none;stroke:#1f2328;stroke-width:1.2}\
    .badge text{font-size:10px;font-weight:bold;fill:#fff;text-anchor:middle}";

pub struct HeatMap<'a> {
    name: &'a str,
    source: &'a Source,
    profile: &'a Profile,
    step_count: u64,
    loops: Vec<LoopStats>,
    /// The minimum execution count of each shade. They grow geometrically, and by at least 1.
    thresholds: [u64; SHADES.len()],
    max_count: u64,
}

impl<'a> HeatMap<'a> {
    /// `name` must be safe to print.
    pub fn new(name: &'a str, source: &'a Source, profile: &'a Profile) -> Self {
        let counts =
            profile.list_executed_cells().map(|position| profile.get_execution_count(position));
        let (step_count, max_count) = counts.fold((0, 0), |(step_count, max_count), count| {
            (step_count + count, count.max(max_count))
        });
        let thresholds = std::array::from_fn(|shade| {
            let geometric = (max_count as f64).powf(shade as f64 / SHADES.len() as f64);
            round_to_two_digits(geometric as u64).max(shade as u64 + 1)
        });
        let mut loops = profile.list_loops();
        loops.truncate(MAX_LISTED_LOOPS);
        Self { name, source, profile, step_count, loops, thresholds, max_count }
    }

    pub fn write_text(&self, out: &mut dyn Write, has_colour: bool) -> io::Result<()> {
        writeln!(out, "\n{}: {}\n", self.name, self.format_summary())?;
        if self.step_count == 0 {
            return Ok(());
        }
        listing::write_listing(out, self.source, self.compute_region(), has_colour, |row| {
            row.cells().map(|(position, _)| get_cell_style(self.get_shade(position)))
        })?;
        write!(out, "\nExecutions per cell:")?;
        for (shade, min_count) in self.list_scale_labels() {
            match has_colour {
                true => write!(
                    out,
                    " {style} {min_count} {style:#}",
                    style = get_cell_style(Some(shade)).style
                )?,
                false => write!(out, "  {}: {min_count}", get_cell_style(Some(shade)).marker)?,
            }
        }
        writeln!(out, "{}", if self.loops.is_empty() { "" } else { "\n\nHottest loops:" })?;
        self.loops.iter().try_for_each(|hot_loop| {
            let location = messages::format_location(self.name, self.source, hot_loop.start);
            writeln!(out, "  {}; starts at {location}", self.describe_loop(hot_loop))
        })
    }

    pub fn write_svg(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut canvas =
            Canvas::new(self.compute_region().unwrap_or(Region::from_cell(Vector::ZERO)));
        for position in canvas.region.cells() {
            if let Some(shade) = self.get_shade(position) {
                let tooltip = format!(
                    "{position}: {}",
                    format_with_commas(self.profile.get_execution_count(position))
                );
                canvas.add_box(Region::from_cell(position), 0.5, &format_fill(shade), &tooltip);
            }
        }
        canvas
            .add_text(self.source, |it| if self.get_shade(it).is_some() { "run" } else { "idle" });
        let scale = self.list_scale_labels().map(|(shade, text)| LegendEntry {
            swatch: render_swatch(&format_fill(shade)),
            text,
            starts_line: false,
        });
        let mut legend: Vec<LegendEntry> = scale.collect();
        for (index, hot_loop) in self.loops.iter().enumerate() {
            let swatch = format!(
                r#"<g class="badge"><circle r="7"/><text y="3.5">{}</text></g>"#,
                index + 1
            );
            if canvas.region.contains(hot_loop.region.min) {
                canvas.add_box(hot_loop.region, 0.0, r#"class="loop""#, "");
                // Offset the badges of loops with the same corner horizontally.
                let same_corner =
                    self.loops[..index].iter().filter(|it| it.region.min == hot_loop.region.min);
                let shift = Point(15.0 * same_corner.count() as f64 - 3.0, -3.0);
                let point = canvas
                    .get_centre(hot_loop.region.min)
                    .add_scaled(CELL_SIZE, -0.5)
                    .add_scaled(shift, 1.0);
                canvas
                    .add_element(format_args!(r#"<g transform="translate({point})">{swatch}</g>"#));
            }
            legend.push(LegendEntry {
                swatch,
                text: self.describe_loop(hot_loop).trim().to_owned(),
                starts_line: true,
            });
        }
        canvas.write_svg(out, [self.name, &self.format_summary()], STYLE, legend)
    }

    /// The text from the origin to the last executed column and row: the remainder is often data.
    fn compute_region(&self) -> Option<Region> {
        let extent = self.source.extent()?;
        let executed =
            self.profile.list_executed_cells().filter(|&position| extent.contains(position));
        let max = executed.reduce(|a, b| a.zip_with(b, i64::max))?;
        let x = max.x.max(MIN_CROP_WIDTH - 1).min(extent.max.x);
        Some(Region { max: Vector { x, ..max }, ..extent })
    }

    fn format_summary(&self) -> String {
        let summary = format!(
            "{} on {}",
            format_count(self.step_count, "step"),
            format_count(self.profile.list_executed_cells().count() as u64, "cell")
        );
        let outside = self
            .profile
            .list_executed_cells()
            .filter(|&cell| self.source.get_offset(cell).is_none());
        match outside.map(|cell| self.profile.get_execution_count(cell)).sum() {
            0 => summary,
            step_count => {
                format!("{summary}; {} outside the text", format_count(step_count, "step"))
            }
        }
    }

    fn get_shade(&self, position: Vector) -> Option<usize> {
        let count = self.profile.get_execution_count(position);
        self.thresholds.iter().rposition(|&min_count| min_count <= count)
    }

    fn list_scale_labels(&self) -> impl Iterator<Item = (usize, String)> {
        let used = self.thresholds.iter().take_while(|&&min_count| min_count <= self.max_count);
        used.map(|&min_count| format!("{}+", format_abbreviated(min_count))).enumerate()
    }

    fn describe_loop(&self, hot_loop: &LoopStats) -> String {
        let percent = 100.0 * hot_loop.step_count as f64 / self.step_count as f64;
        let length = format_count(
            (hot_loop.step_count + hot_loop.iteration_count / 2) / hot_loop.iteration_count,
            "step",
        );
        format!(
            "{percent:5.1}%: {} of {length}, in {}",
            format_count(hot_loop.iteration_count, "iteration"),
            hot_loop.region
        )
    }
}

fn get_cell_style(shade: Option<usize>) -> CellStyle {
    shade.map_or(CellStyle { style: DIM_STYLE, marker: ' ' }, |shade| CellStyle {
        style: Style::new()
            .fg_color(Some(Ansi256Color(16).into()))
            .bg_color(Some(SHADES[shade].0.into())),
        marker: char::from(b'1' + shade as u8),
    })
}

fn format_fill(shade: usize) -> String {
    format!(r#"fill="{}""#, SHADES[shade].1)
}

/// Rounds down to two significant figures.
fn round_to_two_digits(number: u64) -> u64 {
    number - number % 10u64.pow(number.max(10).ilog10() - 1)
}

fn format_abbreviated(number: u64) -> String {
    let unit_index = (number.max(1).ilog10() / 3).min(4);
    let unit = ["", "k", "M", "G", "T"][unit_index as usize];
    format!("{}{unit}", number as f64 / 1000f64.powi(unit_index as i32))
}

fn format_with_commas(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", format_with_commas(number / 1000), number % 1000),
    }
}

fn format_count(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", format_with_commas(count), if count == 1 { "" } else { "s" })
}
