//! The messages of the protocol, with only the fields that this adapter reads or writes.

mod events;
mod requests;
mod responses;

pub(crate) use events::*;
pub(crate) use requests::*;
pub(crate) use responses::*;
