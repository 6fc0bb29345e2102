//! The intermediate representation that every back end lowers from. It depends on no code generator
//! and no operating system.
//!
//! | Module | Job |
//! |---|---|
//! | [`graph`], [`values`] | The IR: trees of basic blocks over hash-consed SSA values |
//! | [`profile`] | Records what the interpreter executes, for the tracer to speculate on |
//! | [`trace`] | Builds a graph by running the step function on symbolic values |
//! | [`if_conversion`] | Replaces short unpredictable branches with selects |
//! | [`register_assignment`] | Chooses the stack slots and cells that stay in registers |
//! | [`dominators`] | Reverse postorder and the dominator tree of any control-flow graph |
//! | [`structuring`] | Converts any control-flow graph to loops and blocks |
//! | [`verifier`], `printer` | Check a graph's invariants, and implement `Display` for it |
//! | [`cache`], [`assumptions`] | Store a back end's code, and invalidate it |

pub mod assumptions;
pub mod cache;
pub mod dominators;
pub mod graph;
pub mod if_conversion;
mod printer;
pub mod profile;
pub mod register_assignment;
pub mod structuring;
pub mod trace;
pub mod values;
pub mod verifier;
