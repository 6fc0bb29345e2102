//! Reads the cells under the IP, which are constants unless they are volatile.

use funge_core::analysis::NodeId;
use funge_core::vm::step::{Machine, Mode};
use funge_core::{BLANK, Vector};

use super::{Cases, Lowerer, PathEnd, Value};
use crate::cfg::StatementKind;
use crate::expression::Operator;

const QUOTE: i64 = b'"' as i64;
const SEMICOLON: i64 = b';' as i64;

impl Lowerer<'_> {
    pub(super) fn wrap_on_torus(&self, position: Vector) -> Vector {
        self.analysis.source().playfield().map_or(position, |torus| {
            position.zip_with(torus.max, |coordinate, max| coordinate.rem_euclid(max + 1))
        })
    }

    fn get_volatile_cases(&self, position: Vector) -> Option<&Cases> {
        self.discoveries.volatile_cells.get(&(position, self.path.cursor.delta))
    }

    fn get_initial_value(&self, position: Vector) -> i64 {
        let byte = self.analysis.source().get_byte(position);
        byte.map_or(BLANK, |byte| self.dialect.cell.wrap(byte.into()))
    }

    /// The cell at `position`, which is under the IP.
    pub(super) fn read_code_cell(&mut self, position: Vector) -> Value {
        let index = self.function.blocks[self.path.block].statements.len();
        let delta = self.path.cursor.delta;
        self.accesses[self.path.block].fetches.push((position, delta, index));
        let initial_value = self.get_initial_value(position);
        let Some(mut cases) = self.get_volatile_cases(position).cloned() else {
            return Value::Constant(initial_value);
        };
        cases.values.insert(initial_value);
        let cell = self.emit_operation(Operator::Load, &position.to_array().map(Value::Constant));
        if let (Value::Local(local), false) = (cell, cases.is_partial) {
            self.value_sets.insert(local, cases.values);
        }
        cell
    }

    /// Moves the cursor over constant blanks. Returns `false` if its line has nothing else.
    fn skip_constant_blanks(&mut self) -> Result<bool, PathEnd> {
        let (bounds, delta) = (self.discoveries.bounds, self.path.cursor.delta);
        let mut first_position = None;
        loop {
            self.charge_work(1)?;
            let mut position = self.wrap_on_torus(self.path.cursor.position);
            if !bounds.contains(position) {
                self.accesses[self.path.block].wraps.push((position, delta));
                let Some(steps) = bounds.intersect_line(position, delta) else { return Ok(false) };
                position = position + delta * *steps.start() as i64;
            }
            self.path.cursor.position = position;
            if self.get_volatile_cases(position).is_some()
                || self.get_initial_value(position) != BLANK
            {
                return Ok(true);
            }
            if first_position == Some(position) {
                return Ok(false);
            }
            first_position.get_or_insert(position);
            self.read_code_cell(position);
            self.path.cursor.advance();
        }
    }

    /// Normalises the cursor between steps, so that paths join as early as possible. Returns the
    /// node of the next step if that does not depend on a fetch.
    pub(super) fn skip_to_instruction(&mut self) -> Result<Option<NodeId>, PathEnd> {
        if self.path.cursor.mode == Mode::String {
            self.path.cursor.position = self.wrap_on_torus(self.path.cursor.position);
            return Ok(None);
        }
        if !self.skip_constant_blanks()? {
            return Err(self.stop_without_instruction());
        }
        let position = self.path.cursor.position;
        if self.get_volatile_cases(position).is_some()
            || self.get_initial_value(position) == SEMICOLON
        {
            return Ok(None);
        }
        // The path may end without executing the cell, and still depend on its value.
        self.read_code_cell(position);
        self.check_arrival()
    }

    pub(super) fn fetch_non_blank(&mut self, in_comment: bool) -> Result<Value, PathEnd> {
        let mut volatile_blanks = Vec::new();
        while self.skip_constant_blanks()? && !volatile_blanks.contains(&self.path.cursor.position)
        {
            let position = self.path.cursor.position;
            let cell = self.read_code_cell(position);
            if matches!(cell, Value::Constant(_)) {
                return Ok(cell);
            }
            if !self.step.is_executing {
                self.step.position = position;
            }
            let subject = format!("the cell {position}");
            let number = if in_comment {
                // Only a marker matters in a comment.
                let may_be_marker = self
                    .get_volatile_cases(position)
                    .is_some_and(|cases| cases.is_partial || cases.values.contains(&SEMICOLON));
                if may_be_marker && self.equals(cell, SEMICOLON)? { SEMICOLON } else { BLANK }
            } else if self.path.cursor.mode != Mode::Code {
                if !self.equals(cell, BLANK)? {
                    return Ok(cell);
                }
                BLANK
            } else {
                let cases = self.list_instruction_cases(position);
                self.select_value(cell, &cases, &subject)?
            };
            if number != BLANK {
                return Ok(Value::Constant(number));
            }
            volatile_blanks.push(position);
            self.path.cursor.advance();
        }
        Err(self.stop_without_instruction())
    }

    fn list_instruction_cases(&self, position: Vector) -> Cases {
        let mut cases = self.get_volatile_cases(position).cloned().unwrap_or_default();
        // The graph lists the operand of `k` under the node of the `k`.
        let node =
            if self.step.is_executing { self.step.node } else { self.find_node(self.path.cursor) };
        let instructions = node.into_iter().flat_map(|it| self.analysis.graph()[it].instructions());
        let instructions = Vec::from_iter(instructions.map(i64::from));
        let is_skipped =
            |value| value == BLANK || value == SEMICOLON && self.dialect.language.is_98();
        cases.values.insert(self.get_initial_value(position));
        if cases.is_partial {
            cases.values.extend(instructions.iter().filter(|&&it| it != 0));
            cases.values.extend(self.samples.executed_values.get(&position).into_iter().flatten());
        }
        if self.is_proved && !self.step.is_executing {
            if cases.is_partial {
                cases.values.extend([BLANK, SEMICOLON].into_iter().filter(|&it| is_skipped(it)));
                cases.is_partial = instructions.contains(&0);
            }
            cases.values.retain(|&value| {
                let instruction = if (0..128).contains(&value) { value } else { 0 };
                is_skipped(value) || instructions.contains(&instruction)
            });
        }
        cases
    }

    /// A volatile cell in a string is data. Following the case that it is a quote, without
    /// evidence, would execute the rest of the string.
    pub(super) fn check_string_cell(&mut self, cell: Value) -> Result<(), PathEnd> {
        let Value::Local(_) = cell else { return Ok(()) };
        let position = self.path.cursor.position;
        let mut cases = self.get_volatile_cases(position).cloned().unwrap_or_default();
        cases.values.insert(self.get_initial_value(position));
        if cases.is_partial && !self.is_proved {
            cases.values.extend(self.samples.executed_values.get(&position).into_iter().flatten());
            if !cases.values.contains(&QUOTE) && self.equals(cell, QUOTE)? {
                let reason = format!("the cell {position} may become a quote");
                return Err(self.end_path(StatementKind::Unfollowed(reason), &[]));
            }
        }
        Ok(())
    }
}
