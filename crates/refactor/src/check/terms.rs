//! Symbolic values in a normal form, so that equivalent computations compare equal.

use funge_core::vm::step::Arithmetic;
use rustc_hash::FxHashMap;

/// Constants are folded only within this range, where all interpreters agree.
const PORTABLE_RANGE: std::ops::RangeInclusive<i64> = -(i32::MAX as i64)..=i32::MAX as i64;

/// A symbolic atom plus a constant. Both programs share one [`TermInterner`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Term {
    pub(super) atom: u32,
    pub(super) offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Atom {
    /// The unknown value at stack depth `depth` after `event_count` events.
    StackValue {
        event_count: usize,
        depth: usize,
    },
    /// One of the results of an event.
    EventResult {
        event: usize,
        index: usize,
    },
    Arithmetic(Arithmetic, Term, Term),
}

#[derive(Default)]
pub(super) struct TermInterner {
    atoms: Vec<Atom>,
    atom_ids: FxHashMap<Atom, u32>,
}

impl Term {
    const CONSTANT: u32 = 0;
    /// Marks a constant that is part of a return address, and so is tracked across events.
    pub(super) const RETURN_ADDRESS: u32 = 1;
    const FIRST_UNKNOWN: u32 = 2;

    pub(super) fn from_constant(offset: i64) -> Self {
        Self { atom: Self::CONSTANT, offset }
    }

    pub(super) fn as_constant(self) -> Option<i64> {
        (self.atom < Self::FIRST_UNKNOWN).then_some(self.offset)
    }

    pub(super) fn add_offset(self, amount: i64) -> Self {
        Self { offset: self.offset.wrapping_add(amount), ..self }
    }

    /// The term with its constant part set to zero.
    pub(super) fn without_offset(self) -> Self {
        self.as_constant().map_or(Self { offset: 0, ..self }, |_| Self::from_constant(0))
    }
}

impl TermInterner {
    pub(super) fn clear(&mut self) {
        self.atoms.clear();
        self.atom_ids.clear();
    }

    pub(super) fn intern(&mut self, atom: Atom) -> Term {
        let atom_id = *self.atom_ids.entry(atom).or_insert_with(|| {
            self.atoms.push(atom);
            self.atoms.len() as u32 - 1 + Term::FIRST_UNKNOWN
        });
        Term { atom: atom_id, offset: 0 }
    }

    pub(super) fn apply_arithmetic(&mut self, operation: Arithmetic, a: Term, b: Term) -> Term {
        use Arithmetic::{Add, Divide, Equal, Multiply, Remainder, Subtract};
        let is_portable = PORTABLE_RANGE.contains(&a.offset) && PORTABLE_RANGE.contains(&b.offset);
        let offset =
            operation.apply(a.offset, b.offset, funge_core::syntax::dialect::WordType::I64);
        let can_fold = is_portable && PORTABLE_RANGE.contains(&offset);
        let mut intern_opaque = |a, b| self.intern(Atom::Arithmetic(operation, a, b));
        match (operation, a.as_constant(), b.as_constant()) {
            (Divide | Remainder, Some(0..), Some(1..)) if can_fold => Term::from_constant(offset),
            (Divide, _, Some(1)) | (Multiply, None, Some(1)) => a,
            (Divide | Remainder, ..) => intern_opaque(a, b),
            _ if !can_fold => intern_opaque(a, b),
            (_, Some(_), Some(_)) => Term::from_constant(offset),
            (Add | Subtract, None, Some(_)) => Term { offset, ..a },
            (Add, Some(_), None) => Term { offset, ..b },
            (Add, ..) => intern_opaque(
                a.without_offset().min(b.without_offset()),
                a.without_offset().max(b.without_offset()),
            )
            .add_offset(offset),
            (Subtract, ..) => {
                intern_opaque(a.without_offset(), b.without_offset()).add_offset(offset)
            }
            (Multiply, Some(1), None) => b,
            (Multiply, ..) => intern_opaque(a.min(b), a.max(b)),
            (Equal, ..) => {
                let difference = self.apply_arithmetic(Subtract, a, b);
                self.intern(Atom::Arithmetic(Equal, difference, Term::from_constant(0)))
            }
            _ => intern_opaque(a, b),
        }
    }

    /// Strips logical negations from `term`. The flag is `true` if their number was even.
    pub(super) fn normalize_condition(&self, mut term: Term) -> (Term, bool) {
        let mut same_polarity = true;
        while term.offset == 0
            && let Some(index) = term.atom.checked_sub(Term::FIRST_UNKNOWN)
            && let Atom::Arithmetic(Arithmetic::Equal, inner, zero) = self.atoms[index as usize]
            && zero == Term::from_constant(0)
        {
            (term, same_polarity) = (inner, !same_polarity);
        }
        (term, same_polarity)
    }
}
