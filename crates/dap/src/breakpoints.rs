//! The breakpoints that the client has requested, possibly before `launch`.

use std::ops::Range;

use funge_core::{Region, Vector};
use funge_debug::console;
use funge_debug::engine::{Breakpoint, Location, Watchpoint};
use funge_debug::expression::Expression;

use crate::client::Client;
use crate::protocol::{
    AccessType, BreakpointStatus, Conditions, DataBreakpoint, Event, ExceptionFilter,
    FunctionBreakpoint, OutputCategory, ResponseBody, SourceBreakpoint, SourceBreakpoints,
};
use crate::session::Session;

const WARNINGS_FILTER: ExceptionFilter = ExceptionFilter {
    filter: "warnings",
    label: "Warnings",
    description: "An unknown instruction, a g or p outside the playfield, or a missing permission",
};
const END_FILTER: ExceptionFilter = ExceptionFilter {
    filter: "end",
    label: "End of the program",
    description: "Stay in the session when the program ends, to step back from there",
};
pub(crate) const EXCEPTION_FILTERS: &[ExceptionFilter] = &[WARNINGS_FILTER, END_FILTER];

/// A request that replaces all the earlier breakpoints of its kind and file.
pub(crate) enum BreakpointBatch {
    Source(SourceBreakpoints),
    /// The protocol's function breakpoints: an instruction, a name, a cell or `LINE:COLUMN`.
    Function(Vec<FunctionBreakpoint>),
}

#[derive(Default)]
pub(crate) struct BreakpointRegistry {
    /// Requests received before `launch`, each with its breakpoint ids.
    pending: Vec<(Range<u64>, BreakpointBatch)>,
    last_id: u64,
    source_ids: Range<u64>,
    function_ids: Range<u64>,
    watches: Vec<(Vector, Watchpoint)>,
    filters: Vec<String>,
}

/// Encodes a region's corners as a DAP `dataId`, which a client may persist across sessions.
pub(crate) fn format_data_id(Region { min, max }: Region) -> String {
    match min == max {
        true => format!("{:?}", min.to_array()),
        false => format!("{:?}..{:?}", min.to_array(), max.to_array()),
    }
}

impl BreakpointRegistry {
    pub(crate) fn set_breakpoints(
        &mut self,
        batch: BreakpointBatch,
        session: Option<&mut Session>,
        client: &mut Client,
    ) -> ResponseBody {
        let first_id = self.last_id + 1;
        self.last_id += batch.len() as u64;
        let ids = first_id..self.last_id + 1;
        let Some(session) = session else {
            self.pending.retain(|(_, previous)| !batch.replaces(previous));
            self.pending.push((ids.clone(), batch));
            let create_pending_status = |id| BreakpointStatus {
                id: Some(id),
                reason: Some("pending"),
                ..Default::default()
            };
            return ResponseBody::Breakpoints {
                breakpoints: ids.map(create_pending_status).collect(),
            };
        };
        ResponseBody::Breakpoints { breakpoints: self.install_batch(ids, &batch, session, client) }
    }

    pub(crate) fn set_data_breakpoints(
        &mut self,
        requested: &[DataBreakpoint],
        mut session: Option<&mut Session>,
    ) -> ResponseBody {
        for (cell, _) in self.watches.drain(..) {
            session
                .as_mut()
                .map(|session| session.engine.breakpoints_mut().watchpoints.remove(&cell));
        }
        let add_watchpoint = |requested| {
            let added = parse_watchpoint(requested).map(|(region, watch)| {
                self.watches.extend(region.cells().map(|cell| (cell, watch)));
            });
            BreakpointStatus { verified: added.is_ok(), message: added.err(), ..Default::default() }
        };
        let breakpoints = requested.iter().map(add_watchpoint).collect();
        session.into_iter().for_each(|session| self.install_watchpoints_and_filters(session));
        ResponseBody::Breakpoints { breakpoints }
    }

    pub(crate) fn set_filters(&mut self, filters: Vec<String>, session: Option<&mut Session>) {
        self.filters = filters;
        session.into_iter().for_each(|session| self.install_watchpoints_and_filters(session));
    }

    pub(crate) fn install_pending(&mut self, session: &mut Session, client: &mut Client) {
        for (ids, batch) in std::mem::take(&mut self.pending) {
            for breakpoint in self.install_batch(ids, &batch, session, client) {
                client.send_event(Event::Breakpoint { reason: "changed", breakpoint });
            }
        }
        self.install_watchpoints_and_filters(session);
    }

    fn install_batch(
        &mut self,
        ids: Range<u64>,
        batch: &BreakpointBatch,
        session: &mut Session,
        client: &mut Client,
    ) -> Vec<BreakpointStatus> {
        let (resolved, current_ids): (Vec<_>, _) = match batch {
            BreakpointBatch::Source(SourceBreakpoints { source, breakpoints }) => {
                let source_check = session.check_is_program(source);
                let resolve = |requested: &SourceBreakpoint| {
                    let location = source_check.clone().and(resolve_source_location(
                        session,
                        requested.line,
                        requested.column,
                    ));
                    (
                        create_breakpoint(session, location, &requested.conditions, client),
                        Some(requested.line),
                        requested.column,
                    )
                };
                let resolved = breakpoints.iter().flatten().map(resolve).collect();
                (resolved, source_check.is_ok().then_some(&mut self.source_ids))
            }
            BreakpointBatch::Function(breakpoints) => {
                let resolve = |FunctionBreakpoint { name, conditions }: &_| {
                    (
                        create_breakpoint(
                            session,
                            resolve_named_location(session, name),
                            conditions,
                            client,
                        ),
                        None,
                        None,
                    )
                };
                (breakpoints.iter().map(resolve).collect(), Some(&mut self.function_ids))
            }
        };
        let (mut added, mut statuses) = (Vec::new(), Vec::new());
        for (id, (breakpoint, line, column)) in ids.clone().map(Some).zip(resolved) {
            let message = breakpoint
                .as_ref()
                .map_or_else(|it| Some(it.clone()), |it| describe_blank_cell(session, it));
            let verified = breakpoint.is_ok();
            statuses.push(BreakpointStatus { verified, id, line, column, message, reason: None });
            added.extend(breakpoint.map(|breakpoint| Breakpoint { id, ..breakpoint }));
        }
        if let Some(current_ids) = current_ids.filter(|_| session.is_debugging) {
            let old_ids = std::mem::replace(current_ids, ids);
            let is_retained = |it: &&Breakpoint| it.id.is_none_or(|id| !old_ids.contains(&id));
            added.extend(session.engine.breakpoints().iter().filter(is_retained).cloned());
            session.engine.set_breakpoints(added);
        }
        statuses
    }

    fn install_watchpoints_and_filters(&self, session: &mut Session) {
        if session.is_debugging {
            let is_enabled =
                |it: ExceptionFilter| self.filters.iter().any(|filter| filter == it.filter);
            session.stops_at_end = is_enabled(END_FILTER);
            let breakpoints = session.engine.breakpoints_mut();
            breakpoints.stops_on_warnings = is_enabled(WARNINGS_FILTER);
            breakpoints.watchpoints.extend(self.watches.iter().copied());
        }
    }
}

impl BreakpointBatch {
    fn len(&self) -> usize {
        match self {
            Self::Source(request) => request.breakpoints.as_ref().map_or(0, Vec::len),
            Self::Function(breakpoints) => breakpoints.len(),
        }
    }

    fn replaces(&self, previous: &Self) -> bool {
        match (self, previous) {
            (Self::Source(new), Self::Source(old)) => new.source == old.source,
            (Self::Function(_), Self::Function(_)) => true,
            _ => false,
        }
    }
}

fn resolve_source_location(
    session: &Session,
    line: u32,
    column: Option<u32>,
) -> Result<Location, String> {
    let source = session.engine.source();
    let location = session.position_format.resolve_location(source, line, column);
    let location = location.ok_or("no cell at this line and column")?;
    match session
        .position_format
        .resolve_position(source, line, column)
        .is_some_and(|it| source.is_loaded(it))
    {
        true => Ok(location),
        false => Err("this cell is outside the playfield, and is not loaded".to_owned()),
    }
}

fn resolve_named_location(session: &Session, name: &str) -> Result<Location, String> {
    match name.trim().split_once(':').map(|(line, column)| (line.parse(), column.parse())) {
        Some((Ok(line), Ok(column))) => resolve_source_location(session, line, Some(column)),
        _ => console::parse_location(&session.engine, name),
    }
}

fn create_breakpoint(
    session: &Session,
    location: Result<Location, String>,
    conditions: &Conditions,
    client: &mut Client,
) -> Result<Breakpoint, String> {
    let location = location?;
    // Clients display a breakpoint's message only on hover, so the error is also sent as output.
    let mut report_invalid = |field_name: &str, text: &str, reason: String| {
        let message =
            format!("A breakpoint is ignored: its {field_name} `{text}` is invalid: {reason}");
        if session.is_debugging {
            client.send_message(OutputCategory::Important, &message);
        }
        reason
    };
    let condition = conditions.get_condition().map(|text| {
        Expression::parse(text, &session.engine)
            .map_err(|reason| report_invalid("condition", text, reason))
    });
    let hit_count = conditions
        .get_hit_condition()
        .map(|text| text.parse().map_err(|reason| report_invalid("hit count", text, reason)));
    Ok(Breakpoint {
        id: None,
        location,
        condition: condition.transpose()?,
        hit_count: hit_count.transpose()?,
    })
}

fn describe_blank_cell(session: &Session, breakpoint: &Breakpoint) -> Option<String> {
    (session.engine.source().get_byte(breakpoint.location.as_cell()?) == Some(b' '))
        .then(|| "a blank takes no step, so the run stops at the instruction after it".to_owned())
}

fn parse_watchpoint(requested: &DataBreakpoint) -> Result<(Region, Watchpoint), String> {
    if requested.conditions.get_condition().or(requested.conditions.get_hit_condition()).is_some() {
        return Err("a watchpoint cannot have a condition or a hit count".to_owned());
    }
    let parse_corner = |text| {
        let axes = serde_json::from_str::<[i64; 3]>(text)
            .map_err(|_| "invalid dataId: expected [X, Y, Z]");
        axes.map(|axes| Region::from_cell(axes.into()))
    };
    let (first_corner, last_corner) =
        requested.data_id.split_once("..").unwrap_or((&requested.data_id, &requested.data_id));
    let region =
        console::check_watchable(parse_corner(first_corner)?.union(&parse_corner(last_corner)?))?;
    let access = requested.access_type.unwrap_or(AccessType::Write);
    Ok((
        region,
        Watchpoint { on_read: access != AccessType::Write, on_write: access != AccessType::Read },
    ))
}
