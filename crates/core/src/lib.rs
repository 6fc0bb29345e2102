//! Source loading, virtual machine and analysis for Befunge-93 and Funge-98.
//!
//! There are three layers, and each depends only on those before it. [`syntax`] turns bytes into a
//! [`Source`]. The [`vm`] runs it, and [`analysis::analyze`] interprets it abstractly. Both use the
//! one definition of each instruction in [`vm::step`]. The crate performs no I/O: streams, files
//! and clocks are behind [`vm::host::Host`]. Items hidden from this documentation are shared with
//! the compiler crates, and may change in any release.
//!
//! # Running a program
//!
//! ```
//! use funge_core::vm::host::MemoryHost;
//! use funge_core::vm::{Options, Stop};
//! use funge_core::{Language, Source, Text, Vm};
//!
//! let source = Source::new(Text::decode("&2*.@").unwrap(), Language::Befunge93);
//! let mut vm = Vm::new(&source, Options { max_steps: 1_000, ..Options::default() });
//! let mut host = MemoryHost::with_input("21");
//! assert_eq!(vm.run(&mut host), Stop::Exited(0));
//! assert_eq!(host.output, b"42 ");
//! ```
//!
//! # Analysing a program
//!
//! A cell is classified as dead only if no input makes the program execute or read it.
//!
//! ```
//! use funge_core::analysis::{CellClass, Options, analyze};
//! use funge_core::{Language, Source, Text, Vector};
//!
//! let source = Source::new(Text::decode("&2*.@ doubles").unwrap(), Language::Befunge93);
//! let analysis = analyze(source, &Options::default());
//! assert_eq!(analysis.classify_cell(Vector::xy(3, 0)), CellClass::Code);
//! assert_eq!(analysis.classify_cell(Vector::xy(6, 0)), CellClass::Dead);
//! ```
//!
//! # Linting a program
//!
//! The `funge-lint` crate turns an analysis into diagnostics.
//!
//! ```
//! use funge_core::analysis::{Options, analyze};
//! use funge_core::{Language, Source, Text};
//! use funge_lint::{Rule, Selector, check};
//!
//! let source = Source::new(Text::decode("&0/.@").unwrap(), Language::Befunge93);
//! let diagnostics = check(&analyze(source, &Options::default()), Selector::Default.to_rule_set());
//! assert_eq!(diagnostics[0].rule, Rule::DivisionByZero);
//! ```

#![deny(missing_docs)]

pub mod analysis;
#[macro_use]
pub mod syntax;
pub mod vm;

pub use syntax::dialect::{Dialect, Language};
pub use syntax::geometry::{Region, Vector};
pub use syntax::source::Source;
pub use syntax::text::Text;
pub use syntax::{CellMap, DialectChoice};
pub use vm::Vm;

/// What every cell holds until something is stored in it.
pub const BLANK: i64 = b' ' as i64;
