//! The fingerprint registry: the semantics that each binds to the instructions `A` to `Z`.

#[macro_use]
mod define;

mod ambiguous;
mod base;
mod bindings;
mod bool;
mod cpli;
mod date;
mod dirf;
mod evar;
mod file;
mod fing;
mod fixp;
mod float;
mod fpdp;
mod fpsp;
mod frth;
mod hrti;
mod imth;
mod indv;
mod interpreted;
mod jstr;
mod mode;
mod modu;
mod null;
pub(crate) mod operands;
mod orth;
mod perl;
mod refc;
mod rexp;
mod roma;
pub(crate) mod routine;
mod rows;
mod scke;
mod sets;
mod sock;
mod stack_operation;
mod state;
mod strn;
mod subr;
mod term;
mod three_dsp;
mod time;
mod toys;
mod turt;

pub use bindings::{Binding, Bindings};
pub use routine::Routine;
pub use stack_operation::{Formula, InstructionHandler, Operands, StackOperation};
pub use state::{SharedState, ThreadState};

use crate::syntax::Signature;
use crate::vm::host::Permission;
use crate::vm::{Context, Observer, Stop};

/// All implemented fingerprints, sorted by name.
pub static FINGERPRINTS: &[&Fingerprint] = &[
    &three_dsp::FINGERPRINT,
    &base::FINGERPRINT,
    &bool::FINGERPRINT,
    &cpli::FINGERPRINT,
    &date::FINGERPRINT,
    &dirf::FINGERPRINT,
    &evar::FINGERPRINT,
    &file::FINGERPRINT,
    &fing::FINGERPRINT,
    &fixp::FINGERPRINT,
    &fpdp::FINGERPRINT,
    &fpsp::FINGERPRINT,
    &frth::FINGERPRINT,
    &hrti::FINGERPRINT,
    &imth::FINGERPRINT,
    &indv::FINGERPRINT,
    &jstr::FINGERPRINT,
    &mode::FINGERPRINT,
    &modu::FINGERPRINT,
    &null::FINGERPRINT,
    &orth::FINGERPRINT,
    &perl::FINGERPRINT,
    &refc::FINGERPRINT,
    &rexp::FINGERPRINT,
    &roma::FINGERPRINT,
    &scke::FINGERPRINT,
    &sets::FINGERPRINT,
    &sock::FINGERPRINT,
    &strn::FINGERPRINT,
    &subr::FINGERPRINT,
    &term::FINGERPRINT,
    &time::FINGERPRINT,
    &toys::FINGERPRINT,
    &turt::FINGERPRINT,
];

/// A Funge-98 library of instructions, loaded by `(`.
#[derive(Debug)]
pub struct Fingerprint {
    /// The four-character name, from which [`Self::id`] is computed.
    pub name: &'static str,
    /// A one-line description for documentation.
    pub summary: &'static str,
    /// One entry per instruction that it defines.
    pub semantics: &'static [Semantic],
    /// If non-empty, `(` reflects unless at least one of these is granted, since programs assume
    /// that a loaded fingerprint works.
    pub load_permissions: &'static [Permission],
}

/// The definition of one fingerprint instruction.
#[derive(Debug)]
pub struct Semantic {
    /// The character, from `A` to `Z`, that loading the fingerprint binds.
    pub opcode: u8,
    /// A short description for documentation, such as "Absolute value".
    pub name: &'static str,
    /// The named operands and results.
    pub signature: Signature,
    /// The signature in Forth notation, for display.
    pub effect: &'static str,
    /// The permission that it typically requires. Each request is checked separately.
    pub permission: Option<Permission>,
    /// The implementation, with its declared effects.
    pub behaviour: Behaviour,
}

/// An instruction's effects, classified by what the analysis and the compiler may assume. A weaker
/// declaration only loses precision; one that is too strong is unsound. Any [`InstructionHandler`]
/// may also use the console, the host, random numbers and fingerprint state, and charge steps.
#[derive(Debug)]
pub enum Behaviour {
    /// Pushes this number.
    Constant(i64),
    /// Reflects, with no other effect.
    Reflect,
    /// Has a fixed stack effect unless it reflects. It does not access Funge-space, the cursor or
    /// other thread state.
    Fixed {
        /// The number of values popped.
        pop_count: Arity,
        /// The number of values pushed after the pops.
        push_count: Arity,
        /// Whether it can fail, in which case the counts do not apply.
        may_reflect: bool,
        /// Computes the pushed values from the popped ones.
        operation: StackOperation,
    },
    /// As `Fixed`, but with an arbitrary effect on the top stack.
    Stack {
        /// Whether it can fail and reverse the delta.
        may_reflect: bool,
        /// Performs the stack effect.
        operation: StackOperation,
    },
    /// Changes control flow or bindings, or accesses Funge-space; generic over the machine.
    Generic(Routine),
}

/// A number of stack values, as a function of the dimension count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arity {
    /// The number of single values.
    pub scalar_count: u8,
    /// The number of vectors, each of one value per dimension.
    pub vector_count: u8,
}

impl Behaviour {
    /// Returns the operation of a `Fixed` or `Stack` behaviour.
    pub fn as_stack_operation(&self) -> Option<&StackOperation> {
        match self {
            Self::Fixed { operation, .. } | Self::Stack { operation, .. } => Some(operation),
            _ => None,
        }
    }
}

impl Arity {
    /// Returns the total number of values in a language with `dimension_count` dimensions.
    pub fn get_value_count(self, dimension_count: usize) -> usize {
        usize::from(self.scalar_count) + usize::from(self.vector_count) * dimension_count
    }
}

impl Fingerprint {
    /// Looks up the fingerprint whose [`Self::id`] is `id`; `None` if it is not implemented.
    pub fn with_id(id: i64) -> Option<&'static Self> {
        FINGERPRINTS.iter().copied().find(|fingerprint| fingerprint.id() == id)
    }

    /// Whether any interpreter could have a fingerprint `id`: a name has more than one character.
    pub fn may_exist(id: i64) -> bool {
        id > i64::from(u8::MAX)
    }

    /// Whether one of [`Self::load_permissions`] is granted; reports the first as denied if not.
    pub fn is_permitted<O: Observer + ?Sized>(
        &self,
        context: &mut Context<'_, O>,
    ) -> Result<bool, Stop> {
        let Some(&first_permission) = self.load_permissions.first() else { return Ok(true) };
        context.vm.require_invocation_options()?;
        let options = context.vm.options();
        Ok(self.load_permissions.iter().any(|&permission| options.permissions.allows(permission))
            || context.check_permission(first_permission)?)
    }

    /// Decodes `id` to a name, or formats it in hexadecimal if the name is not printable.
    pub fn format_id(id: i64) -> String {
        let bytes = id.to_be_bytes().into_iter().skip_while(|&byte| byte == 0);
        let name: Option<String> =
            bytes.map(|byte| crate::syntax::text::to_printable(byte.into())).collect();
        name.filter(|name| !name.is_empty()).unwrap_or_else(|| format!("{id:#x}"))
    }

    /// The id that `(` computes from the name.
    pub fn id(&self) -> i64 {
        self.name.bytes().fold(0, |id, byte| id << 8 | i64::from(byte))
    }
}

impl Semantic {
    /// Executes the instruction; `false` reflects.
    #[inline(always)]
    pub fn call(&self, context: &mut Context<'_>) -> Result<bool, Stop> {
        match self.behaviour {
            Behaviour::Constant(value) => {
                context.push(value);
                Ok(true)
            }
            Behaviour::Reflect => Ok(false),
            Behaviour::Fixed { ref operation, .. } | Behaviour::Stack { ref operation, .. } => {
                operation.execute(context)
            }
            Behaviour::Generic(routine) => routine.perform(context),
        }
    }
}
