//! Scopes and variables: the stacks, the program's variables, the instruction pointer, the changed
//! cells, and input and output.

use std::ops::Range;

use funge_core::vm::Thread;
use funge_core::vm::step::Mode;
use funge_core::{Region, Vector};
use funge_debug::engine::Edit;
use funge_debug::symbols::CellRegion;
use funge_debug::{console, describe};

use crate::breakpoints::format_data_id;
use crate::inspect::MAX_LISTED_ITEMS;
use crate::protocol::{
    AccessType, Children, ResponseBody, ResponseResult, Scope, Variable, VariableKind,
    VariablesArguments,
};
use crate::session::Session;

/// The maximum number of input or output bytes displayed in a variable.
const MAX_CONSOLE_BYTES: usize = 200;
const POSITION: &str = "position";
const DIRECTION: &str = "direction";

/// The target of a `variablesReference`. The top stack has `level` 0.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Container {
    Stack { thread: u64, level: usize },
    StackStack { thread: u64 },
    Variables,
    Array(CellRegion),
    InstructionPointer { thread: u64 },
    Fingerprints { thread: u64 },
    ChangedCells,
    Console,
}

impl Session {
    pub(crate) fn list_scopes(&mut self, frame: Option<u64>) -> ResponseResult {
        let vm = self.engine.vm();
        let thread_state = describe::find_thread(vm, self.get_frame_thread(frame))?;
        let (thread, depth) = (thread_state.id, thread_state.stack.len());
        let stack_count =
            vm.dialect().language.is_98().then_some(thread_state.under_stacks.len() + 1);
        let candidates = [
            Some(("Stack", Container::Stack { thread, level: 0 }, depth)),
            Some(("Variables", Container::Variables, 0)),
            stack_count.map(|count| ("Stack stack", Container::StackStack { thread }, count)),
            Some(("Pointer", Container::InstructionPointer { thread }, 0)),
            Some(("Changed cells", Container::ChangedCells, 0)),
            Some(("Input and output", Container::Console, 0)),
        ];
        let scopes = candidates.into_iter().flatten().map(|(name, container, length)| Scope {
            name,
            expensive: false,
            children: self.register_container(container, length as u64),
        });
        Ok(ResponseBody::Scopes { scopes: scopes.collect() })
    }

    pub(crate) fn list_variables(&mut self, page: &VariablesArguments) -> ResponseResult {
        let container = self.get_container(page.variables_reference)?;
        let kind = match container {
            Container::Stack { .. } | Container::StackStack { .. } | Container::Array(_) => {
                VariableKind::Indexed
            }
            _ => VariableKind::Named,
        };
        if page.filter.is_some_and(|filter| filter != kind) {
            return Ok(ResponseBody::Variables { variables: Vec::new() });
        }
        let start = page.start.unwrap_or(0);
        let count =
            page.count.filter(|&count| count > 0).unwrap_or(usize::MAX).min(MAX_LISTED_ITEMS + 1);
        let mut variables = self.list_children(container, start..start.saturating_add(count))?;
        // Replaced with a marker, not removed: a short page would signal the end of the list.
        if let Some(extra) = variables.get_mut(MAX_LISTED_ITEMS) {
            *extra = create_truncation_marker();
        }
        Ok(ResponseBody::Variables { variables })
    }

    pub(crate) fn evaluate(&mut self, thread: u64, expression: &str) -> ResponseResult {
        let (result, array) = console::format_expression(&self.engine, thread, expression)?;
        let children = array.map(|cells| self.register_elements(cells)).unwrap_or_default();
        Ok(ResponseBody::Evaluated { result, children })
    }

    /// Returns the new value, formatted for display.
    pub(crate) fn set_variable(
        &mut self,
        parent: usize,
        name: &str,
        value: &str,
    ) -> Result<String, String> {
        let container = self.get_container(parent)?;
        match container {
            Container::Stack { thread, level } => {
                let thread_state = describe::find_thread(self.engine.vm(), thread)?;
                let entry = parse_index(name)
                    .and_then(|index| Some((index, get_stack_value(thread_state, level, index)?)));
                let (depth, old_value) = entry.ok_or_else(|| format!("the stack has no {name}"))?;
                let value = console::parse_edited_value(&self.engine, thread, value, old_value)?;
                self.engine.apply_edit(Edit::Stack { thread_id: thread, level, depth, value })?;
                Ok(describe::format_value(self.engine.vm().dialect().word.wrap(value)))
            }
            Container::InstructionPointer { thread } if matches!(name, POSITION | DIRECTION) => {
                let set =
                    if name == POSITION { console::set_position } else { console::set_direction };
                set(&mut self.engine, thread, value)?;
                let fields = self.list_ip_fields(thread)?;
                Ok(fields.into_iter().filter(|it| it.name == name).map(|it| it.value).collect())
            }
            _ => {
                let cell = self.find_cells(container, name).and_then(CellRegion::as_cell);
                let cell = cell.ok_or_else(|| format!("{name} cannot be set"))?;
                let thread = self.engine.vm().thread.id;
                let stored =
                    console::assign_value(&mut self.engine, thread, &format!("cell{cell}"), value)?;
                let is_text = container == Container::ChangedCells;
                Ok(if is_text { describe::format_value(stored) } else { stored.to_string() })
            }
        }
    }

    /// `name` is a child of `parent`, or an expression if `parent` is `None`.
    pub(crate) fn get_data_breakpoint_info(
        &self,
        name: &str,
        parent: Option<usize>,
        frame: Option<u64>,
    ) -> ResponseBody {
        let region = match parent.and_then(|parent| self.get_container(parent).ok()) {
            Some(container) => match self.find_cells(container, name) {
                Some(CellRegion(region)) => console::check_watchable(region),
                None => Err("only cells can be watched".to_owned()),
            },
            None => console::parse_watch_region(&self.engine, self.get_frame_thread(frame), name),
        };
        let format_title = |region: Region| match region.as_cell() {
            Some(cell) => format!("cell{cell}"),
            None => format!("cells {} to {}", region.min, region.max),
        };
        ResponseBody::DataBreakpointInfo {
            data_id: region.as_ref().ok().copied().map(format_data_id),
            description: region.map_or_else(|reason| reason, format_title),
            access_types: [AccessType::Read, AccessType::Write, AccessType::ReadWrite],
            can_persist: true,
        }
    }

    fn find_cells(&self, container: Container, name: &str) -> Option<CellRegion> {
        match container {
            Container::Variables => {
                let mut variables = self.engine.symbols().variables.iter();
                variables
                    .find(|variable| variable.get_display_name() == name)
                    .map(|variable| variable.cells)
            }
            Container::Array(cells) => cells.get_element(parse_index(name)? as u64),
            Container::ChangedCells => {
                let thread = self.engine.vm().thread.id;
                console::parse_watch_region(&self.engine, thread, &format!("cell{name}"))
                    .ok()
                    .map(CellRegion)
            }
            _ => None,
        }
    }

    fn list_children(
        &mut self,
        container: Container,
        page: Range<usize>,
    ) -> Result<Vec<Variable>, String> {
        let vm = self.engine.vm();
        let named_variables = match container {
            Container::Stack { thread, level } => {
                let thread = describe::find_thread(vm, thread)?;
                let value = |depth| {
                    let value = describe::format_value(get_stack_value(thread, level, depth)?);
                    let evaluate_name = (level == 0).then(|| format!("stack[{depth}]"));
                    Some(Variable { evaluate_name, ..Variable::new(format!("[{depth}]"), value) })
                };
                return Ok(page.map_while(value).collect());
            }
            Container::StackStack { thread } => {
                let thread_state = describe::find_thread(vm, thread)?;
                let lower_depths = thread_state.under_stacks.iter().rev().map(|it| it.len());
                let depths =
                    std::iter::once(thread_state.stack.len()).chain(lower_depths).enumerate();
                let depths: Vec<_> = depths.skip(page.start).take(page.len()).collect();
                let create_stack_variable = |(level, depth): (usize, usize)| Variable {
                    children: self
                        .register_container(Container::Stack { thread, level }, depth as u64),
                    ..Variable::new(format!("[{level}]"), format!("depth {depth}"))
                };
                return Ok(depths.into_iter().map(create_stack_variable).collect());
            }
            Container::Array(cells) => {
                let create_element = |index| {
                    Some(self.create_cells_variable(
                        format!("[{index}]"),
                        cells.get_element(index as u64)?,
                    ))
                };
                return Ok(page.map_while(create_element).collect());
            }
            Container::Variables => {
                let variables = self.engine.symbols().variables.iter();
                let page_variables =
                    Vec::from_iter(variables.skip(page.start).take(page.len()).cloned());
                return Ok(page_variables
                    .iter()
                    .map(|it| self.create_cells_variable(it.get_display_name(), it.cells))
                    .collect());
            }
            Container::InstructionPointer { thread } => self.list_ip_fields(thread)?,
            Container::Fingerprints { thread } => {
                let loaded =
                    describe::list_fingerprints(describe::find_thread(vm, thread)?).into_iter();
                loaded
                    .map(|(name, instructions)| Variable::new(name, instructions).into_read_only())
                    .collect()
            }
            Container::ChangedCells => {
                let cell = |(position, value): (Vector, i64)| Variable {
                    evaluate_name: Some(format!("cell{position}")),
                    ..Variable::new(position.to_string(), describe::format_value(value))
                };
                let (cells, has_more) = self.list_changed_cells();
                cells.into_iter().map(cell).chain(has_more.then(create_truncation_marker)).collect()
            }
            Container::Console => {
                let (input, output) = (self.engine.get_unread_input(), self.engine.get_output());
                let input = &input[..input.len().min(MAX_CONSOLE_BYTES)];
                let output = &output[output.len().saturating_sub(MAX_CONSOLE_BYTES)..];
                let create_text_variable = |(name, bytes)| {
                    Variable::new(name, format!("{:?}", String::from_utf8_lossy(bytes)))
                        .into_read_only()
                };
                [("unread input", input), ("output", output)].map(create_text_variable).into()
            }
        };
        Ok(named_variables.into_iter().skip(page.start).take(page.len()).collect())
    }

    fn create_cells_variable(&mut self, name: String, cells: CellRegion) -> Variable {
        Variable {
            evaluate_name: cells.as_cell().map(|cell| format!("cell{cell}")),
            children: self.register_elements(cells),
            ..Variable::new(name, describe::format_cells(self.engine.vm(), cells))
        }
    }

    fn register_elements(&mut self, cells: CellRegion) -> Children {
        let register = |length| self.register_container(Container::Array(cells), length);
        cells.get_length().map(register).unwrap_or_default()
    }

    fn list_ip_fields(&mut self, id: u64) -> Result<Vec<Variable>, String> {
        let (engine, thread) = (&self.engine, describe::find_thread(self.engine.vm(), id)?);
        let mode = if thread.cursor.mode == Mode::Code { "code" } else { "string" };
        let mut fields = vec![
            Variable::new(POSITION, engine.get_position(thread).to_string()),
            Variable::new(DIRECTION, describe::format_direction(thread.cursor.delta)),
            Variable::new("instruction", describe::format_instruction(engine, thread))
                .into_read_only(),
            Variable::new("mode", mode).into_read_only(),
            Variable::new("steps", engine.get_current_step().to_string()).into_read_only(),
        ];
        if engine.vm().dialect().language.is_98() {
            let offset = Variable::new("storage offset", thread.storage_offset.to_string());
            let names = Vec::from_iter(describe::list_fingerprints(thread).iter().map(|it| it.0));
            let fingerprints = match names.is_empty() {
                true => Variable::new("fingerprints", "none"),
                false => Variable {
                    children: self.register_container(Container::Fingerprints { thread: id }, 0),
                    ..Variable::new("fingerprints", names.join(" "))
                },
            };
            fields.extend([offset.into_read_only(), fingerprints.into_read_only()]);
        }
        Ok(fields)
    }

    /// `length` is 0 for a container whose children are named rather than indexed.
    fn register_container(&mut self, container: Container, length: u64) -> Children {
        self.containers.push(container);
        // DAP counts are limited to `i32::MAX`.
        let indexed_variables = (length > 0).then(|| length.min(i32::MAX as u64) as u32);
        Children { variables_reference: self.containers.len(), indexed_variables }
    }

    fn get_container(&self, reference: usize) -> Result<Container, String> {
        let container = reference.checked_sub(1).and_then(|index| self.containers.get(index));
        container.copied().ok_or_else(|| format!("there is no variables reference {reference}"))
    }
}

fn parse_index(name: &str) -> Option<usize> {
    name.trim_matches(['[', ']']).parse().ok()
}

fn get_stack_value(thread: &Thread, level: usize, depth: usize) -> Option<i64> {
    match level.checked_sub(1) {
        None => (depth < thread.stack.len()).then(|| thread.stack.peek(depth)),
        Some(lower_index) => {
            thread.under_stacks.iter().rev().nth(lower_index)?.iter().rev().nth(depth)
        }
    }
}

fn create_truncation_marker() -> Variable {
    Variable::new("…", "more; evaluate stack[N] or cell(X, Y)").into_read_only()
}
