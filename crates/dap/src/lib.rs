//! The debugger's front end for editors. It serves one Debug Adapter Protocol session on a pair of
//! streams.

mod breakpoints;
mod client;
mod host;
mod inspect;
mod launch;
mod positions;
mod protocol;
mod session;
mod variables;

use std::io::{BufReader, Read, Write};
use std::sync::mpsc::{self, TryRecvError};

use funge_core::vm::host::Permissions;
use funge_wire::SkippedMessage;

use breakpoints::{BreakpointBatch, BreakpointRegistry};
use client::Client;
use positions::PositionFormat;
use protocol::{
    Envelope, Event, OutputCategory, Request, RequestHeader, ResponseBody, ResponseResult,
};
use session::Session;

/// Serves until the client disconnects, or closes either stream. A launch configuration may come
/// from a repository, so only the caller can grant `permissions`.
pub fn serve(input: impl Read + Send + 'static, output: &mut dyn Write, permissions: Permissions) {
    let (sender, messages) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        let mut input = BufReader::new(input);
        std::iter::from_fn(|| funge_wire::read_message_or_header(&mut input))
            .try_for_each(|message| sender.send(message))
    });
    let mut adapter = Adapter { permissions, ..Adapter::default() };
    while !adapter.is_disconnected {
        let message = match adapter.is_busy() {
            true => messages.try_recv(),
            false => messages.recv().map_err(Into::into),
        };
        match message {
            Ok(message) => adapter.handle_message(message),
            Err(TryRecvError::Empty) => {}
            Err(TryRecvError::Disconnected) => return,
        }
        // Send the response before starting the execution that it acknowledges.
        if adapter.client.flush(output).is_err() {
            return;
        }
        if adapter.is_busy()
            && let Some(session) = &mut adapter.session
        {
            session.run_slice(&mut adapter.client);
        }
        if adapter.client.flush(output).is_err() {
            return;
        }
    }
}

#[derive(Default)]
struct Adapter {
    client: Client,
    permissions: Permissions,
    position_format: PositionFormat,
    breakpoint_registry: BreakpointRegistry,
    session: Option<Session>,
    is_initialized: bool,
    is_configured: bool,
    is_disconnected: bool,
}

impl Adapter {
    fn is_busy(&self) -> bool {
        self.is_configured
            && !self.is_disconnected
            && self.session.as_ref().is_some_and(Session::is_busy)
    }

    fn handle_message(&mut self, message: Result<Envelope, SkippedMessage<RequestHeader>>) {
        match message {
            Ok(envelope) => {
                let header = RequestHeader { seq: envelope.seq, command: envelope.command.clone() };
                let result =
                    envelope.into_request().and_then(|it| self.handle_request(&header.command, it));
                self.client.send_response(header, result);
            }
            Err(SkippedMessage { reason, header: Some(header) }) => {
                self.client.send_response(header, Err(reason.to_string()));
            }
            // DAP allows no event before the response to `initialize`.
            Err(_) if !self.is_initialized => {}
            Err(SkippedMessage { reason, .. }) => {
                self.client.send_message(OutputCategory::Important, &reason.to_string())
            }
        }
    }

    fn handle_request(&mut self, command: &str, request: Request) -> ResponseResult {
        let session = self.session.as_mut();
        match request {
            Request::Initialize(_) if self.is_initialized => {
                return Err("duplicate initialize request".to_owned());
            }
            Request::Initialize(client) => {
                self.client.supports_invalidated_event =
                    client.supports_invalidated_event == Some(true);
                self.position_format = PositionFormat::from_capabilities(&client);
                self.is_initialized = true;
                self.client.send_event(Event::Initialized {});
                return Ok(CAPABILITIES);
            }
            Request::Disconnect => self.is_disconnected = true,
            _ if !self.is_initialized => return Err(format!("{command} needs initialize first")),
            Request::Launch(_) if session.is_some() => {
                return Err("a program is already launched".to_owned());
            }
            Request::Launch(launch) => {
                let mut session = Session::launch(
                    &launch,
                    self.permissions,
                    self.position_format,
                    &mut self.client,
                )?;
                self.breakpoint_registry.install_pending(&mut session, &mut self.client);
                self.session = Some(session);
            }
            Request::Attach => return Err("funge cannot attach to a program; launch it".to_owned()),
            Request::SetBreakpoints(arguments) => {
                return Ok(self.breakpoint_registry.set_breakpoints(
                    BreakpointBatch::Source(arguments),
                    session,
                    &mut self.client,
                ));
            }
            Request::SetFunctionBreakpoints { breakpoints } => {
                return Ok(self.breakpoint_registry.set_breakpoints(
                    BreakpointBatch::Function(breakpoints),
                    session,
                    &mut self.client,
                ));
            }
            Request::SetDataBreakpoints { breakpoints } => {
                return Ok(self.breakpoint_registry.set_data_breakpoints(&breakpoints, session));
            }
            Request::SetExceptionBreakpoints { filters } => {
                self.breakpoint_registry.set_filters(filters, session);
            }
            Request::ConfigurationDone => self.is_configured = true,
            Request::Threads if session.is_none() => {
                return Ok(ResponseBody::Threads { threads: Vec::new() });
            }
            request => {
                let session = session.ok_or_else(|| format!("{command} needs a launch first"))?;
                return session.handle_request(command, request, &mut self.client);
            }
        }
        Ok(ResponseBody::Empty {})
    }
}

const CAPABILITIES: ResponseBody = ResponseBody::Capabilities {
    supports_configuration_done_request: true,
    supports_conditional_breakpoints: true,
    supports_hit_conditional_breakpoints: true,
    supports_function_breakpoints: true,
    supports_data_breakpoints: true,
    supports_goto_targets_request: true,
    supports_step_back: true,
    supports_set_variable: true,
    supports_set_expression: true,
    supports_terminate_request: true,
    exception_breakpoint_filters: breakpoints::EXCEPTION_FILTERS,
};
