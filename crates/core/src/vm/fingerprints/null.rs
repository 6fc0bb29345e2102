use super::{Behaviour, Binding, Fingerprint, Semantic};

pub(super) static FINGERPRINT: Fingerprint = Fingerprint {
    name: "NULL",
    summary: "Makes the instructions A to Z reflect",
    semantics: &SEMANTICS,
    load_permissions: &[],
};

static SEMANTICS: [Semantic; 26] = {
    let mut semantics = [REFLECT; 26];
    let mut index = 0;
    while index < semantics.len() {
        semantics[index].opcode += index as u8;
        index += 1;
    }
    semantics
};

const REFLECT: Semantic = Semantic {
    opcode: b'A',
    name: "Reflect",
    signature: signature!(()()),
    effect: signature!(text()()),
    permission: None,
    behaviour: Behaviour::Reflect,
};

/// Returns the binding that is equivalent to an unbound `opcode`: it reflects.
pub(super) fn get_default_binding(opcode: u8) -> Binding {
    Binding { fingerprint: &FINGERPRINT, semantic: &SEMANTICS[usize::from(opcode - b'A')] }
}
