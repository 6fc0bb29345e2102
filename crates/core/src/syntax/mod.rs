//! The static form of a program: text, cells, dialects, instructions and directives.

#[macro_use]
mod signature;

mod cell_map;
mod choice;
pub mod dialect;
pub mod directives;
mod evidence;
pub mod geometry;
pub mod instruction;
mod permission;
pub mod prose;
pub mod source;
pub mod text;

pub use cell_map::CellMap;
pub use choice::DialectChoice;
pub use evidence::{Evidence, EvidenceKind};
pub use permission::Permission;
pub use signature::{Signature, Slot};
