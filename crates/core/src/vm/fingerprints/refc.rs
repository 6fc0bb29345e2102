use super::Arity;
use super::Behaviour::Fixed;
use super::StackOperation::Opaque;
use super::define::scalar_arity;
use super::operands::Outcome;
use super::state::estimate_push_cost;
use crate::vm::Context;

fingerprint! { "REFC" "Scalar references to vectors":
    b'D' "Dereference" (reference) -> ([vector])
        => Fixed { pop_count: scalar_arity(1), push_count: VECTOR_ARITY, may_reflect: true, operation: Opaque(dereference) };
    b'R' "Reference" ([vector]) -> (reference)
        => Fixed { pop_count: VECTOR_ARITY, push_count: scalar_arity(1), may_reflect: false, operation: Opaque(create_reference) };
}

const VECTOR_ARITY: Arity = Arity { scalar_count: 0, vector_count: 1 };

fn create_reference(cx: &mut Context<'_>) -> Outcome {
    let vector = cx.pop_vector();
    cx.vm.charge_memory(estimate_push_cost(&cx.vm.fingerprint_state.references))?;
    cx.vm.fingerprint_state.references.push(vector);
    cx.push(cx.vm.fingerprint_state.references.len() as i64);
    Ok(true)
}

fn dereference(cx: &mut Context<'_>) -> Outcome {
    let index = usize::try_from(cx.pop().wrapping_sub(1)).ok();
    let vector = index.and_then(|index| cx.vm.fingerprint_state.references.get(index)).copied();
    Ok(vector.map(|vector| cx.push_vector(vector)).is_some())
}
