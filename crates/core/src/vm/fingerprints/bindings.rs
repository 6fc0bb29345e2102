//! A thread's bindings of the instructions `A` to `Z`.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::state::estimate_vec_size;
use super::{Fingerprint, Semantic};

/// A fingerprint's semantic, which FING may bind to an opcode other than its own.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    /// The fingerprint that defines `semantic`.
    pub fingerprint: &'static Fingerprint,
    /// The definition that is executed.
    pub semantic: &'static Semantic,
}

impl PartialEq for Binding {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.semantic, other.semantic)
            && std::ptr::eq(self.fingerprint, other.fingerprint)
    }
}

impl Eq for Binding {}

impl Hash for Binding {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.fingerprint.name, self.semantic.opcode).hash(state);
    }
}

/// A stack of bindings for each opcode. Clones are copy-on-write.
#[derive(Clone, Debug, Default, Eq)]
pub struct Bindings {
    stacks: Option<Arc<[Vec<Binding>; 26]>>,
    revision: u64,
}

impl PartialEq for Bindings {
    fn eq(&self, other: &Self) -> bool {
        self.stacks == other.stacks
    }
}

impl Hash for Bindings {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // The stack lengths almost always distinguish bindings, and are much faster to hash.
        self.stacks.as_ref().map(|it| it.each_ref().map(|stack| stack.len() as u8)).hash(state);
    }
}

impl Bindings {
    /// A counter that increases with every modification.
    #[inline]
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Returns the current binding of `opcode`. In all methods, `opcode` must be in `A..=Z`.
    #[inline]
    pub fn get(&self, opcode: u8) -> Option<Binding> {
        self.get_stack(opcode).last().copied()
    }

    /// Returns all bindings of `opcode`, the current one last.
    #[inline]
    pub fn get_stack(&self, opcode: u8) -> &[Binding] {
        self.stacks.as_ref().map_or(&[], |stacks| &stacks[usize::from(opcode - b'A')])
    }

    /// As [`Self::get_stack`], but increments the revision and copies shared storage first.
    pub fn get_stack_mut(&mut self, opcode: u8) -> &mut Vec<Binding> {
        self.revision += 1;
        &mut Arc::make_mut(self.stacks.get_or_insert_default())[usize::from(opcode - b'A')]
    }

    /// Pushes a binding for each instruction of `fingerprint`, as `(` does.
    pub fn load(&mut self, fingerprint: &'static Fingerprint) {
        for semantic in fingerprint.semantics {
            self.get_stack_mut(semantic.opcode).push(Binding { fingerprint, semantic });
        }
    }

    /// Pops the current binding of each instruction of `fingerprint`, regardless of its origin.
    pub fn unload(&mut self, fingerprint: &Fingerprint) {
        for semantic in fingerprint.semantics {
            self.get_stack_mut(semantic.opcode).pop();
        }
    }

    /// Returns the number of bytes that count against the memory limit.
    pub fn get_memory_usage(&self) -> usize {
        let stacks = self.stacks.iter().flat_map(|stacks| stacks.iter());
        stacks.map(|stack| size_of_val(stack) + estimate_vec_size(stack)).sum()
    }
}
