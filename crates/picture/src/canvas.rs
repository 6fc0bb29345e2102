//! An SVG of the playfield: a title, rulers, vertically stacked layers, and a legend.

use std::fmt::{self, Display};
use std::io::{self, Write};

use funge_core::syntax::text::escape_controls;
use funge_core::{Region, Source, Vector};

use crate::get_glyph;

/// The width and height of a cell.
pub(crate) const CELL_SIZE: Point = Point(15.0, 22.0);
const MARGIN: f64 = 20.0;
const TITLE_HEIGHT: f64 = 34.0;
const RULER_HEIGHT: f64 = 18.0;
const LEGEND_LINE_HEIGHT: f64 = 22.0;
/// The glyph width of the 12-pixel font of the title and the legend.
const CHARACTER_WIDTH: f64 = 7.3;
const SWATCH_WIDTH: f64 = 22.0;
const LEGEND_SPACING: f64 = 16.0;
const MIN_WIDTH: f64 = 520.0;
/// Larger regions are cropped, since SVG viewers cannot render much more.
const MAX_COLUMNS: u64 = 1_000;
const MAX_CELLS: u64 = 100_000;

const STYLE: &str = "\
    text{font-family:ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;font-size:12px;fill:#1f2328}\
    .title{font-weight:bold}.faint{fill:#656d76}.ruler text{font-size:10px;fill:#8c959f}\
    .cells text{font-size:14px;text-anchor:middle}path{fill:none;stroke-linecap:round;stroke-linejoin:round}";

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Point(pub(crate) f64, pub(crate) f64);

impl Point {
    pub(crate) fn add_scaled(self, vector: Self, factor: f64) -> Self {
        Self(self.0 + vector.0 * factor, self.1 + vector.1 * factor)
    }

    /// The unit vector towards `other`, and the distance to it.
    pub(crate) fn get_direction_to(self, other: Self) -> (Self, f64) {
        let (x, y) = (other.0 - self.0, other.1 - self.1);
        let length = x.hypot(y).max(f64::EPSILON);
        (Self(x / length, y / length), length)
    }

    pub(crate) fn rotate_left(self) -> Self {
        Self(self.1, -self.0)
    }
}

impl Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", (self.0 * 10.0).round() / 10.0, (self.1 * 10.0).round() / 10.0)
    }
}

/// Escapes `text` for XML, including control characters and noncharacters.
pub(crate) fn escape_xml(text: &str) -> String {
    let text = escape_controls(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub(crate) struct LegendEntry {
    /// SVG centred on the origin, at most 18 pixels wide and high.
    pub(crate) swatch: String,
    pub(crate) text: String,
    pub(crate) starts_line: bool,
}

pub(crate) struct Canvas {
    /// The displayed cells.
    pub(crate) region: Region,
    is_cropped: bool,
    left_offset: f64,
    body: String,
}

impl Canvas {
    pub(crate) fn new(requested: Region) -> Self {
        let [width, height, depth] = requested.size();
        let width = width.min(MAX_COLUMNS);
        let height = height.min(MAX_CELLS / width);
        let depth = depth.min(MAX_CELLS / (width * height));
        let max = requested.min + [width, height, depth].map(|size| size as i64 - 1).into();
        let digit_count = requested.min.y.to_string().len().max(max.y.to_string().len());
        Self {
            region: Region { max, ..requested },
            is_cropped: max != requested.max,
            left_offset: MARGIN + 6.0 * digit_count as f64 + 6.0,
            body: String::new(),
        }
    }

    pub(crate) fn add_element(&mut self, element: impl Display) {
        self.body += &format!("{element}\n");
    }

    pub(crate) fn get_centre(&self, position: Vector) -> Point {
        let Vector { x, y, z } = position - self.region.min;
        let top = MARGIN + TITLE_HEIGHT + RULER_HEIGHT + z as f64 * self.get_layer_height();
        Point(
            self.left_offset + (x as f64 + 0.5) * CELL_SIZE.0,
            top + (y as f64 + 0.5) * CELL_SIZE.1,
        )
    }

    /// Adds a rounded rectangle over the part of `region` that lies in its first layer.
    pub(crate) fn add_box(&mut self, region: Region, inset: f64, attributes: &str, tooltip: &str) {
        let Some(region) = region.intersection(&self.region) else { return };
        let Point(x, y) = self
            .get_centre(region.min)
            .add_scaled(CELL_SIZE, -0.5)
            .add_scaled(Point(inset, inset), 1.0);
        let [column_count, row_count, _] = region.size().map(|cells| cells as f64);
        let (width, height) =
            (column_count * CELL_SIZE.0 - 2.0 * inset, row_count * CELL_SIZE.1 - 2.0 * inset);
        let tooltip = if tooltip.is_empty() {
            String::new()
        } else {
            format!("<title>{}</title>", escape_xml(tooltip))
        };
        self.add_element(format_args!(
            r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="3" {attributes}>{tooltip}</rect>"#
        ));
    }

    /// Draws the program's text, each cell with the CSS class that `class` gives it.
    pub(crate) fn add_text(&mut self, source: &Source, class: impl Fn(Vector) -> &'static str) {
        self.add_element(r#"<g class="cells" pointer-events="none">"#);
        for (position, byte) in source.rows_in(self.region).flat_map(|row| row.cells()) {
            if byte != b' ' {
                let (Point(x, y), class) = (self.get_centre(position), class(position));
                let text = escape_xml(&get_glyph(byte.into()).to_string());
                self.add_element(format_args!(
                    r#"<text x="{x}" y="{}" class="{class}">{text}</text>"#,
                    y + 4.5
                ));
            }
        }
        self.add_element("</g>");
    }

    pub(crate) fn write_svg(
        self,
        out: &mut dyn Write,
        [name, summary]: [&str; 2],
        style: &str,
        mut legend: Vec<LegendEntry>,
    ) -> io::Result<()> {
        if self.is_cropped {
            let text = format!("only {} is shown", self.region);
            legend.push(LegendEntry { swatch: String::new(), text, starts_line: true });
        }
        let corner = self.get_centre(self.region.max).add_scaled(CELL_SIZE, 0.5);
        let entry_widths = legend.iter().map(|entry| SWATCH_WIDTH + measure_text(&entry.text));
        let max_text_width = entry_widths
            .fold(measure_text(name) + measure_text(summary) + LEGEND_SPACING, f64::max);
        let width = ((MARGIN + max_text_width).max(corner.0).max(MIN_WIDTH) + MARGIN).ceil();
        let (legend, bottom) =
            render_legend(&legend, corner.1 + 1.2 * LEGEND_LINE_HEIGHT, width - MARGIN);
        let height = (bottom + MARGIN).ceil();
        let (summary_x, baseline) = (MARGIN + measure_text(name) + LEGEND_SPACING, MARGIN + 12.0);
        let (name, summary) = (escape_xml(name), escape_xml(summary));
        write!(
            out,
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img">
<title>{name}</title>
<style>{STYLE}{style}</style>
<rect x=".5" y=".5" width="{}" height="{}" rx="8" fill="#fff" stroke="#d0d7de"/>
<text x="{MARGIN}" y="{baseline}" class="title">{name}</text>
<text x="{summary_x:.0}" y="{baseline}" class="faint">{summary}</text>
<g class="ruler">
{}</g>
{}{legend}</svg>
"##,
            width - 1.0,
            height - 1.0,
            self.render_rulers(),
            self.body,
        )
    }

    fn get_layer_height(&self) -> f64 {
        self.region.size()[1] as f64 * CELL_SIZE.1 + 2.0 * RULER_HEIGHT
    }

    fn render_rulers(&self) -> String {
        let Region { min, max } = self.region;
        let render_label = |Point(x, y), anchor, text: String| {
            format!("<text x=\"{x}\" y=\"{y}\" text-anchor=\"{anchor}\">{text}</text>\n")
        };
        let mut rulers = String::new();
        for z in min.z..=max.z {
            let layer_origin = Vector { z, ..min };
            if max.z > min.z {
                let point =
                    self.get_centre(layer_origin).add_scaled(Point(-CELL_SIZE.0 / 2.0, -28.0), 1.0);
                rulers += &render_label(point, "start", format!("z = {z}"));
            }
            for x in (min.x..=max.x).filter(|x| x % 5 == 0) {
                let point = self
                    .get_centre(Vector { x, ..layer_origin })
                    .add_scaled(Point(0.0, -17.0), 1.0);
                rulers += &render_label(point, "middle", x.to_string());
            }
            for y in min.y..=max.y {
                let point = self
                    .get_centre(Vector { y, ..layer_origin })
                    .add_scaled(Point(-14.0, 3.5), 1.0);
                rulers += &render_label(point, "end", y.to_string());
            }
        }
        rulers
    }
}

fn measure_text(text: &str) -> f64 {
    text.chars().count() as f64 * CHARACTER_WIDTH
}

/// Lays out `legend` in lines from `y` down. Returns the SVG and the y of the last line's centre.
fn render_legend(legend: &[LegendEntry], mut y: f64, right: f64) -> (String, f64) {
    let (mut svg, mut x) = (String::new(), MARGIN);
    for LegendEntry { swatch, text, starts_line } in legend {
        let width = SWATCH_WIDTH + measure_text(text);
        if x > MARGIN && (*starts_line || x + width > right) {
            (x, y) = (MARGIN, y + LEGEND_LINE_HEIGHT);
        }
        let (point, text) = (Point(x + 9.0, y), escape_xml(text));
        svg += &format!(
            "<g transform=\"translate({point})\">{swatch}<text x=\"14\" y=\"4\" class=\"faint\">{text}</text></g>\n"
        );
        x += width + LEGEND_SPACING;
    }
    (svg, y)
}

pub(crate) fn render_swatch(attributes: &str) -> String {
    format!(r#"<rect x="-8" y="-8" width="16" height="16" rx="4" {attributes}/>"#)
}
