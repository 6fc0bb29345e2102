//! Inspection of a stopped program: threads, stack frames and the playfield.

use funge_core::vm::Thread;
use funge_core::{BLANK, Vector};
use funge_debug::describe;

use crate::protocol::{
    CellState, Event, IpState, ResponseBody, ResponseResult, SourceFile, StackFrame, ThreadInfo,
};
use crate::session::{Session, to_protocol_id};

/// The limit on threads, frames, cells or values per message. Stacks and arrays are paginated.
pub(crate) const MAX_LISTED_ITEMS: usize = 1000;

impl Session {
    pub(crate) fn list_threads(&self) -> ResponseBody {
        let mut ids: Vec<u64> = self.iter_threads().map(|thread| thread.id).collect();
        ids.sort_unstable();
        let thread = |id| ThreadInfo { id: to_protocol_id(id), name: format!("Thread {id}") };
        ResponseBody::Threads { threads: ids.into_iter().map(thread).collect() }
    }

    pub(crate) fn get_stack_trace(
        &mut self,
        id: Option<u64>,
        start_frame: usize,
        max_frames: Option<usize>,
    ) -> ResponseResult {
        let (engine, thread) = (&self.engine, self.find_thread(id)?);
        let (has_calls, mut stack_frames) = (engine.get_call_depth(thread.id) > 0, Vec::new());
        let max_frames =
            max_frames.filter(|&max_frames| max_frames > 0).unwrap_or(MAX_LISTED_ITEMS);
        for (level, frame) in
            engine.iter_frames(thread).enumerate().skip(start_frame).take(max_frames)
        {
            let name_parts = [
                has_calls.then(|| format!("{} at", describe::format_subroutine(engine, frame))),
                Some(frame.position.to_string()),
                (level == 0).then(|| describe::format_instruction(engine, thread)),
            ];
            let line_column = self.position_format.to_line_column(engine.source(), frame.position);
            let (line, column) = line_column.unwrap_or_default();
            stack_frames.push(StackFrame {
                id: (self.frame_threads.len() + stack_frames.len() + 1) as u64,
                name: Vec::from_iter(name_parts.into_iter().flatten()).join(" "),
                line,
                column,
                source: line_column.map(|_| SourceFile {
                    name: self.get_file_name(),
                    path: self.position_format.format_path(&self.path),
                }),
            });
        }
        let (total_frames, thread) = (engine.iter_frames(thread).count(), thread.id);
        self.frame_threads.extend(stack_frames.iter().map(|_| thread));
        Ok(ResponseBody::StackTrace { stack_frames, total_frames })
    }

    pub(crate) fn create_state_event(&self) -> Event {
        let describe_ip = |thread: &Thread| {
            let position = self.engine.get_position(thread);
            IpState {
                cell: self
                    .describe_cell(position, self.engine.vm().space.get(position).unwrap_or(BLANK)),
                thread_id: to_protocol_id(thread.id),
                direction: describe::format_direction(thread.cursor.delta),
            }
        };
        let (cells, truncated) = self.list_changed_cells();
        Event::State {
            path: self.position_format.format_path(&self.path),
            steps: self.engine.get_current_step(),
            pointers: self.iter_threads().map(describe_ip).collect(),
            cells: cells
                .into_iter()
                .map(|(position, value)| self.describe_cell(position, value))
                .collect(),
            truncated,
        }
    }

    /// Up to `MAX_LISTED_ITEMS` changed cells in row-major order, and whether there are more.
    pub(crate) fn list_changed_cells(&self) -> (Vec<(Vector, i64)>, bool) {
        let mut changed = self.engine.iter_changed_cells();
        let mut cells: Vec<_> = changed.by_ref().take(MAX_LISTED_ITEMS).collect();
        cells.sort_unstable();
        (cells, changed.next().is_some())
    }

    fn describe_cell(&self, position: Vector, value: i64) -> CellState {
        let (line, column) =
            self.position_format.to_line_column(self.engine.source(), position).unzip();
        let Vector { x, y, z } = position;
        CellState { x, y, z, line, column, value, text: describe::get_glyph(value) }
    }

    fn iter_threads(&self) -> impl Iterator<Item = &Thread> {
        self.engine.vm().threads().take(MAX_LISTED_ITEMS)
    }
}
