//! Macros and constructors for the instruction table in each fingerprint's module.

use super::{Arity, Behaviour, Formula, InstructionHandler, Operands, StackOperation};

/// Builds an array of semantics from rows of opcode, name, signature, permission and behaviour.
macro_rules! semantics {
    ($($letter:literal $name:literal $pops:tt -> $pushes:tt $(needs $permission:ident)?
       => $behaviour:expr;)+) => {
        [$($crate::vm::fingerprints::Semantic {
            opcode: $letter,
            name: $name,
            signature: signature!($pops $pushes),
            effect: signature!(text $pops $pushes),
            permission: [$(Some($crate::vm::host::Permission::$permission),)? None][0],
            behaviour: $behaviour,
        }),+]
    };
}

/// Defines `FINGERPRINT` from its name, summary, load permissions and semantics.
macro_rules! fingerprint {
    ($name:literal $summary:literal $(needs $($permission:ident)|+)?: $($rows:tt)+) => {
        pub(super) static FINGERPRINT: super::Fingerprint = super::Fingerprint {
            name: $name,
            summary: $summary,
            semantics: &semantics! { $($rows)+ },
            load_permissions: &[$($($crate::vm::host::Permission::$permission),+)?],
        };
    };
}

/// The behaviour that pops the named values, top last, and pushes the expressions.
macro_rules! pure {
    ($($formula:tt)+) => { formula!(false, $($formula)+) };
}

/// As `pure!`, for expressions that only add, subtract and multiply by constants.
macro_rules! linear {
    ($($formula:tt)+) => { formula!(true, $($formula)+) };
}

macro_rules! formula {
    ($is_linear:literal, $($input:ident)+ => $($output:expr),+) => {
        $crate::vm::fingerprints::define::formula(
            $is_linear,
            [$(stringify!($input)),+].len() as u8,
            [$(stringify!($output)),+].len() as u8,
            |operands| {
                let [$($input,)+ ..] = *operands;
                let results = [$($output),+];
                operands[..results.len()].copy_from_slice(&results);
            },
        )
    };
}

/// Always pops `pop_count` values and pushes `push_count` values.
pub(super) const fn fixed(pop_count: u8, push_count: u8, handler: InstructionHandler) -> Behaviour {
    make_fixed(pop_count, push_count, false, StackOperation::Opaque(handler))
}

/// Pops `pop_count` values and pushes `push_count` values, or reflects.
pub(super) const fn fixed_or_reflect(
    pop_count: u8,
    push_count: u8,
    handler: InstructionHandler,
) -> Behaviour {
    make_fixed(pop_count, push_count, true, StackOperation::Opaque(handler))
}

pub(super) const fn formula(
    is_linear: bool,
    pop_count: u8,
    push_count: u8,
    apply: fn(&mut Operands),
) -> Behaviour {
    let formula = Formula {
        pop_count: pop_count as usize,
        push_count: push_count as usize,
        is_linear,
        apply,
    };
    make_fixed(pop_count, push_count, false, StackOperation::Formula(formula))
}

pub(super) const fn shuffle(pop_count: u8, order: &'static [usize]) -> Behaviour {
    make_fixed(
        pop_count,
        order.len() as u8,
        false,
        StackOperation::Shuffle { pop_count: pop_count as usize, order },
    )
}

pub(super) const fn make_fixed(
    pop_count: u8,
    push_count: u8,
    may_reflect: bool,
    operation: StackOperation,
) -> Behaviour {
    Behaviour::Fixed {
        pop_count: scalar_arity(pop_count),
        push_count: scalar_arity(push_count),
        may_reflect,
        operation,
    }
}

pub(super) const fn stack(handler: InstructionHandler) -> Behaviour {
    Behaviour::Stack { may_reflect: false, operation: StackOperation::Opaque(handler) }
}

pub(super) const fn stack_or_reflect(handler: InstructionHandler) -> Behaviour {
    Behaviour::Stack { may_reflect: true, operation: StackOperation::Opaque(handler) }
}

pub(super) const fn scalar_arity(scalar_count: u8) -> Arity {
    Arity { scalar_count, vector_count: 0 }
}
