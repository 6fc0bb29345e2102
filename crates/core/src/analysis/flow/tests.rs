//! Soundness properties: every abstract operation over-approximates its concrete counterpart.

use fastrand::Rng;

use super::terms::{Fact, Terms, Value};
use super::transfer;
use super::widening::widen;
use crate::analysis::ValueSet;
use crate::syntax::dialect::{CellType, WordType};
use crate::vm::step::Arithmetic::{
    self, Add, Divide, Equal, Greater, Multiply, Remainder, Subtract,
};
use crate::{Dialect, Language};

const OPERATIONS: [Arithmetic; 7] = [Add, Subtract, Multiply, Divide, Remainder, Greater, Equal];

fn generate_number(rng: &mut Rng, word: WordType) -> i64 {
    let centres = [0, 0, 0, 0, 127, -128, 256, 1 << 31, -1 << 31, 1 << 62, i64::MAX, i64::MIN];
    let radius = [1, 3, 70, 300][rng.usize(..4)];
    word.wrap(centres[rng.usize(..centres.len())].wrapping_add(rng.i64(-radius..=radius)))
}

/// Generates a random set that contains `member`.
fn generate_set_containing(member: i64, rng: &mut Rng, word: WordType) -> ValueSet {
    let mut values = ValueSet::from_value(member);
    for _ in 0..rng.usize(..4) {
        let neighbour = word.wrap(member.wrapping_add(rng.i64(-9..9)));
        let other = if rng.bool() { neighbour } else { generate_number(rng, word) };
        values = match rng.u8(..3) {
            0 => values.union(&ValueSet::from_value(other)),
            1 => values.union(&ValueSet::from_range(member.min(other), member.max(other))),
            _ if other != member => values.exclude_value(other).unwrap(),
            _ => values,
        };
    }
    values
}

#[test]
fn set_operations_preserve_membership() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..100_000 {
        let member = generate_number(&mut rng, WordType::I64);
        let [a, b] = [(); 2].map(|()| generate_set_containing(member, &mut rng, WordType::I64));
        let other = generate_set_containing(
            generate_number(&mut rng, WordType::I64),
            &mut rng,
            WordType::I64,
        );
        assert!(a.intersection(&b).unwrap().contains(member), "{a:?} {b:?}");
        assert!(other.union(&a).contains(member), "{other:?} {a:?}");
        for &cell in CellType::ALL {
            assert!(transfer::truncate(&a, cell).contains(cell.wrap(member)), "{a:?} {cell}");
        }
        let make_growing_fact =
            |values: ValueSet| Fact { is_computed: true, growth_count: 4, ..values.into() };
        let dialect = Dialect::from(Language::Befunge93);
        for (old, new) in [(a, other), (other, a)] {
            let widened =
                widen(&make_growing_fact(old), &make_growing_fact(new), &dialect, rng.bool())
                    .values;
            assert!(widened.contains(member), "{old:?} {new:?}");
        }
    }
}

#[test]
fn evaluation_and_refinement_contain_concrete_values() {
    let mut rng = Rng::with_seed(2);
    for iteration in 0..100_000 {
        let word = WordType::ALL[rng.usize(..2)];
        let mut terms = Terms::new(word);
        let mut samples: Vec<(Value, i64)> = Vec::new();
        for _ in 0..3 {
            let concrete = generate_number(&mut rng, word);
            samples.push((
                terms.create_fresh(generate_set_containing(concrete, &mut rng, word)),
                concrete,
            ));
        }
        for _ in 0..8 {
            let [(a, concrete_a), (b, concrete_b)] =
                [(); 2].map(|()| samples[rng.usize(..samples.len())]);
            let excluded = generate_number(&mut rng, word);
            match rng.u8(..4) {
                0 => assert!(
                    terms.assume(a, &generate_set_containing(concrete_a, &mut rng, word)).is_ok(),
                    "{iteration}"
                ),
                1 if excluded != concrete_a => {
                    assert!(terms.assume_not(a, excluded).is_ok(), "{iteration}")
                }
                _ => {
                    let operation = OPERATIONS[rng.usize(..OPERATIONS.len())];
                    samples.push((
                        terms.evaluate(operation, a, b),
                        operation.apply(concrete_a, concrete_b, word),
                    ));
                }
            }
            for &(value, concrete) in &samples {
                assert!(
                    terms.get_values(value).contains(concrete),
                    "iteration {iteration}: {concrete} is not in {value:?} of {terms:#?}"
                );
            }
        }
    }
}
