//! A reverse debugger that depends on no user interface and no operating system.
//!
//! The [`engine`] runs the program. All front ends share the other modules: the [`expression`]
//! language, the [`console`] commands, the [`symbols`] table, and the text formatting in
//! [`describe`].

pub mod console;
pub mod describe;
pub mod engine;
pub mod expression;
pub mod symbols;
