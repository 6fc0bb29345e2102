//! Infers the dialect of a file for which only the extension specifies one.
//!
//! [`infer_dialect`] selects the dialect from trial runs. A trial covers only the paths that it
//! executes, so a tool that edits the file also checks which other dialects remain possible: see
//! [`CandidateDialects`] and [`find_ambiguity`].

mod brainfuck;
mod candidates;
mod infer;
mod trial;

pub use brainfuck::{
    BrainfuckMatch, get_brainfuck_commands, is_brainfuck_command, match_brainfuck,
};
pub use candidates::{
    Ambiguity, CandidateDialects, NotBefunge, check_is_program, find_ambiguity, may_need_padding,
};
pub use infer::{
    FULL_SCREENING_STEPS, Screening, TestCase, has_same_behaviour, infer_dialect,
    is_dialect_inferable,
};
pub use trial::{is_anomalous_runtime_warning, is_anomalous_value_warning};
