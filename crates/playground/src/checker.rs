//! The analysis and lint results for one version of the text.

use std::cell::OnceCell;

use funge_core::analysis::{self, Analysis, LossCause, Options};
use funge_core::{DialectChoice, Source, Text};
use funge_dialect::Screening;
use funge_ide::{Colour, Program};
use funge_lint::{Diagnostic, RuleSelection};
use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::editor::Arrival;
use crate::page::{self, Point, Rectangle};
use crate::{Result, files};

/// Exact execution of a deterministic program can take a million steps, or many animation frames.
const QUICK_MAX_EXACT_STEPS: u64 = 2000;
/// About a quarter of an animation frame.
const QUICK_WORK_BUDGET: u64 = 20_000;
/// The colour name of a cell that a quick analysis did not reach within its budget.
const PENDING_COLOUR: &str = "pending";

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Layout {
    /// The name of the effective dialect.
    dialect: &'static str,
    /// Why it was inferred, if it was.
    inference: Option<String>,
    /// The bounds of the playfield, if it is bounded.
    playfield: Option<Rectangle>,
    /// The row of the page that is row 0 of the program.
    first_row: i32,
}

#[derive(Serialize, Tsify)]
pub struct Finding {
    rule: &'static str,
    severity: &'static str,
    message: String,
    /// The diagnostic's notes, then its help text.
    details: Vec<String>,
    places: Vec<Rectangle>,
}

#[derive(Serialize, Tsify)]
pub struct Inspection {
    /// The cell's coordinates in Funge-space.
    position: Option<String>,
    markdown: Option<String>,
    /// The executed cells of the path through the cell; `blanks` has the blanks that it crosses.
    steps: Vec<Point>,
    blanks: Vec<Crossing>,
    arrival: Option<Arrival>,
}

#[derive(Serialize, Tsify)]
pub struct Crossing {
    point: Point,
    delta: Point,
}

/// The colour of each byte of the text.
#[wasm_bindgen(getter_with_clone)]
pub struct Colouring {
    /// Indices into `names`.
    pub colours: Vec<u8>,
    pub names: Vec<String>,
    /// The offset of each line, then that of the end.
    pub lines: Vec<u32>,
}

#[wasm_bindgen]
pub struct Checked {
    program: Program,
    pub(crate) dialect_choice: DialectChoice,
    is_quick: bool,
    diagnostics: OnceCell<Vec<Diagnostic>>,
}

#[wasm_bindgen]
impl Checked {
    /// With `is_quick`, the analysis is bounded, and only provides colours until the full one ends.
    #[wasm_bindgen(constructor)]
    pub fn new(text: &str, dialect: &str, is_quick: bool) -> Result<Self> {
        let dialect_choice = files::parse_dialect_choice(dialect)?;
        let screening = if is_quick { Screening::Quick } else { Screening::Full };
        let (source, defaults) = (
            files::infer_source(Text::decode(text)?, dialect_choice, screening),
            Options::default(),
        );
        let program = Program::new(if is_quick {
            let options = Options { exact_steps: Some(QUICK_MAX_EXACT_STEPS), ..defaults };
            analysis::analyze_bounded(source, &options, QUICK_WORK_BUDGET)
        } else {
            analysis::analyze(source, &Options { stack_values: true, ..defaults })
        });
        Ok(Self { program, dialect_choice, is_quick, diagnostics: OnceCell::new() })
    }

    pub fn layout(&self) -> Result<Ts<Layout>> {
        let source = self.source();
        let first_row = page::get_origin(source).map_or(0, |cell| cell.y as i32);
        let playfield = source.playfield().map(|playfield| {
            let [width, height, _] = playfield.size().map(|length| length as u32);
            Rectangle { x: 0, y: first_row, width, height }
        });
        let inference = source.evidence().map(|evidence| evidence.kind.to_string());
        Ok(Layout { dialect: source.dialect().language.name(), inference, playfield, first_row }
            .into_ts()?)
    }

    pub fn colouring(&self) -> Colouring {
        let (source, mut palette) = (self.source(), Vec::new());
        let mut colours = vec![0; source.bytes().len()];
        for span in funge_ide::compute_colours(self.analysis(), 0..colours.len()) {
            if !palette.contains(&span.colour) {
                palette.push(span.colour);
            }
            let index = palette.iter().position(|&colour| colour == span.colour);
            colours[span.offsets].fill(index.map_or(0, |index| index as u8 + 1));
        }
        let losses = self.analysis().precision_losses();
        let is_unfinished =
            self.is_quick && losses.iter().any(|it| it.cause == LossCause::BudgetExhausted);
        let get_name = |colour| match colour {
            Colour::Unproved if is_unfinished => PENDING_COLOUR.to_owned(),
            Colour::Instruction(kind) => format!("{kind:?}").to_lowercase(),
            other => format!("{other:?}").to_lowercase(),
        };
        let line_offsets =
            (0..source.line_count()).filter_map(|y| Some(source.get_line_span(y)?.start));
        Colouring {
            names: ["plain".to_owned()]
                .into_iter()
                .chain(palette.into_iter().map(get_name))
                .collect(),
            lines: line_offsets.chain([colours.len()]).map(|offset| offset as u32).collect(),
            colours,
        }
    }

    /// Omits dead-cell findings, which the colouring already shows.
    pub fn findings(&self) -> Result<Vec<Ts<Finding>>> {
        let finding = |diagnostic: &Diagnostic| {
            let details =
                diagnostic.notes.iter().chain([&diagnostic.help]).filter(|it| !it.is_empty());
            let finding = Finding {
                rule: diagnostic.rule.name(),
                severity: diagnostic.severity.name(),
                message: diagnostic.message.clone(),
                details: details.cloned().collect(),
                places: self.list_rectangles(diagnostic).collect(),
            };
            Ok(finding.into_ts()?)
        };
        self.diagnostics()
            .iter()
            .filter(|diagnostic| !diagnostic.is_unnecessary)
            .map(finding)
            .collect()
    }

    /// Describes the percentage of code that the lint rules could not check, if any.
    pub fn unchecked(&self) -> Option<String> {
        let unchecked = funge_lint::find_unchecked_code(self.analysis())?;
        let (percent, position) = (unchecked.compute_percent(), unchecked.position);
        Some(format!("{percent}% of the code went unchecked: at {position}, {}.", unchecked.reason))
    }

    /// `delta` is the preferred direction if several paths pass through `point`.
    pub fn inspect(&self, point: Ts<Point>, delta: Ts<Point>) -> Result<Ts<Inspection>> {
        let (source, delta) = (self.source(), delta.to_rust()?.into());
        let cell = page::point_to_cell(source, point.to_rust()?);
        let path = cell.map(|cell| self.program.find_path_through(cell)).unwrap_or_default();
        let convert_crossing = |it: &funge_ide::Crossing| {
            Some(Crossing {
                point: page::cell_to_point(source, it.position)?,
                delta: it.delta.into(),
            })
        };
        let arrival = cell.map(|cell| funge_ide::grid::find_arrival(self.analysis(), cell, delta));
        let inspection = Inspection {
            position: cell.map(|cell| cell.to_string()),
            markdown: cell.and_then(|cell| self.program.describe_cell(cell)),
            steps: path
                .steps
                .iter()
                .filter_map(|&cell| page::cell_to_point(source, cell))
                .collect(),
            blanks: path.blanks.iter().filter_map(convert_crossing).collect(),
            arrival: arrival.map(Arrival::from),
        };
        Ok(inspection.into_ts()?)
    }
}

impl Checked {
    pub(crate) fn analysis(&self) -> &Analysis {
        self.program.analysis()
    }

    pub(crate) fn source(&self) -> &Source {
        self.analysis().source()
    }

    pub(crate) fn diagnostics(&self) -> &[Diagnostic] {
        let rules = RuleSelection::default().to_rule_set(true);
        self.diagnostics.get_or_init(|| funge_lint::check(self.analysis(), rules))
    }

    pub(crate) fn list_rectangles(
        &self,
        diagnostic: &Diagnostic,
    ) -> impl Iterator<Item = Rectangle> {
        diagnostic.ranges().map(|offsets| Rectangle::from_span(self.source(), offsets))
    }
}
