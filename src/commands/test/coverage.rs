//! Test coverage: the reachable cells that the tests executed.

use std::fmt::Write;
use std::path::Path;

use anstyle::AnsiColor;
use funge_core::analysis::{self, CellClass};
use funge_core::vm::Observer;
use funge_core::{Source, Vector, Vm};
use funge_picture::get_glyph;

use crate::terminal::format_path;

/// The maximum number of lines with uncovered cells displayed per program.
const MAX_REPORT_LINES: usize = 25;
const MAX_LINE_WIDTH: usize = 100;
/// The number of cells displayed before the first uncovered cell of a truncated line.
const LEADING_CONTEXT_WIDTH: usize = 10;

/// The execution count of each source byte.
pub struct HitCounter<'a> {
    source: &'a Source,
    counts: Vec<u32>,
}

pub struct Coverage {
    name: String,
    source: Source,
    /// The reachable cells that are not blank, in order.
    cells: Vec<CellCoverage>,
    /// Whether the analysis may have missed reachable cells.
    is_partial: bool,
}

struct CellCoverage {
    offset: usize,
    /// 0-based.
    line: usize,
    hit_count: u32,
}

impl<'a> HitCounter<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { source, counts: vec![0; source.bytes().len()] }
    }

    pub fn compute_coverage(self, program: &Path) -> Coverage {
        let Self { source, counts } = self;
        let analysis = analysis::analyze(source.clone(), &Default::default());
        let classes =
            source.loaded_rows().flat_map(|row| row.span().zip(analysis.classify_row(row)));
        let cells = classes
            .filter(|&(offset, class)| {
                source.bytes()[offset] != b' '
                    && (counts[offset] > 0 || matches!(class, CellClass::Code | CellClass::String))
            })
            .map(|(offset, _)| CellCoverage {
                offset,
                line: source.get_line_index(offset),
                hit_count: counts[offset],
            })
            .collect();
        let is_partial = !analysis.is_graph_complete();
        Coverage { name: format_path(program), source: source.clone(), cells, is_partial }
    }
}

impl Observer for HitCounter<'_> {
    fn before_step(&mut self, vm: &Vm, _cell: i64) -> bool {
        self.on_unexecuted_cell(vm.thread.cursor.position);
        true
    }

    fn before_repeat(&mut self, _vm: &Vm, position: Vector, _cell: i64) {
        self.on_unexecuted_cell(position);
    }

    fn on_unexecuted_cell(&mut self, position: Vector) {
        if let Some(offset) = self.source.get_offset(position) {
            self.counts[offset] = self.counts[offset].saturating_add(1);
        }
    }
}

pub fn format_report(programs: &[Coverage]) -> String {
    let mut report = "\nCoverage of reachable cells:\n".to_owned();
    for program in programs {
        let caveat = if program.is_partial { ", and more may be reachable" } else { "" };
        let ratio = format_ratio(count_covered(&program.cells), program.cells.len());
        _ = writeln!(report, "{ratio}  {}{caveat}", program.name);
        let mut lines = program.group_by_line().filter(|cells| count_covered(cells) < cells.len());
        lines
            .by_ref()
            .take(MAX_REPORT_LINES)
            .for_each(|cells| program.render_line(cells, &mut report));
        if let omitted_count @ 1.. = lines.count() {
            _ = writeln!(report, "        … and {omitted_count} more lines");
        }
    }
    let cells = programs.iter().map(|program| &program.cells);
    let ratio = format_ratio(
        cells.clone().map(|cells| count_covered(cells)).sum(),
        cells.map(Vec::len).sum(),
    );
    report + &format!("{ratio}  total\n")
}

/// A Befunge line contains many paths, so each cell is also reported as a branch, numbered by its
/// column. `lcov` requires a function per file, so the whole program is reported as `main`.
pub fn format_lcov(programs: &[Coverage]) -> String {
    let mut lcov = String::new();
    for program in programs {
        let Some(first) = program.cells.first() else { continue };
        let has_run = u8::from(count_covered(&program.cells) > 0);
        _ = writeln!(lcov, "TN:\nSF:{}", program.name);
        _ = writeln!(lcov, "FN:{},main\nFNDA:{has_run},main\nFNF:1\nFNH:{has_run}", first.line + 1);
        for CellCoverage { offset, line, hit_count } in &program.cells {
            let column = offset - program.source.get_line_span(*line).unwrap_or_default().start;
            _ = writeln!(lcov, "BRDA:{},0,{column},{hit_count}", line + 1);
        }
        _ = writeln!(lcov, "BRF:{}\nBRH:{}", program.cells.len(), count_covered(&program.cells));
        for cells in program.group_by_line() {
            let hit_count = cells.iter().map(|cell| cell.hit_count).max().unwrap_or(0);
            _ = writeln!(lcov, "DA:{},{hit_count}", cells[0].line + 1);
        }
        let covered_line_count =
            program.group_by_line().filter(|cells| count_covered(cells) > 0).count();
        _ = writeln!(
            lcov,
            "LF:{}\nLH:{covered_line_count}\nend_of_record",
            program.group_by_line().count()
        );
    }
    lcov
}

impl Coverage {
    fn group_by_line(&self) -> impl Iterator<Item = &[CellCoverage]> {
        self.cells.chunk_by(|a, b| a.line == b.line)
    }

    /// Renders the line of `cells`, one character per cell, with a caret under each uncovered cell.
    fn render_line(&self, cells: &[CellCoverage], report: &mut String) {
        let line = self.source.get_line_span(cells[0].line).unwrap_or_default();
        let get_uncovered_offsets =
            || cells.iter().filter(|cell| cell.hit_count == 0).map(|cell| cell.offset);
        let start = match get_uncovered_offsets().next_back() < Some(line.start + MAX_LINE_WIDTH) {
            true => line.start,
            false => get_uncovered_offsets()
                .next()
                .unwrap_or(0)
                .saturating_sub(LEADING_CONTEXT_WIDTH)
                .max(line.start),
        };
        let visible_range = start..line.end.min(start + MAX_LINE_WIDTH);
        let text = self.source.bytes()[visible_range.clone()].iter();
        let text: String = text.map(|&byte| get_glyph(byte.into())).collect();
        let mut carets = String::new();
        for offset in get_uncovered_offsets().take_while(|offset| visible_range.contains(offset)) {
            carets += &" ".repeat(offset - start - carets.len());
            carets.push('^');
        }
        let (prefix, indent) = if start > line.start { ("…", " ") } else { ("", "") };
        let suffix = if visible_range.end < line.end { "…" } else { "" };
        let (line_number, red) = (cells[0].line + 1, AnsiColor::Red.on_default().bold());
        _ = writeln!(report, "{line_number:>7} │ {prefix}{text}{suffix}");
        _ = writeln!(report, "        │ {indent}{red}{carets}{red:#}");
    }
}

fn count_covered(cells: &[CellCoverage]) -> usize {
    cells.iter().filter(|cell| cell.hit_count > 0).count()
}

/// Rounds down, so that 100% means every cell.
fn format_ratio(covered_count: usize, total_count: usize) -> String {
    let percent = (100 * covered_count).checked_div(total_count).unwrap_or(100);
    format!("{percent:>6}% {:>11}", format!("{covered_count}/{total_count}"))
}
