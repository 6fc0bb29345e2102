//! The named operands and results of an instruction.

/// A stack effect. Both lists have the top of the stack last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    /// The operands.
    pub pops: &'static [Slot],
    /// The results, if the instruction succeeds.
    pub pushes: &'static [Slot],
}

/// One named item of a [`Signature`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// A single stack value.
    Value(&'static str),
    /// One value for each dimension. A plain address has no name.
    Vector(&'static str),
    /// A null-terminated string with its first character on top.
    String(&'static str),
    /// A variable-length group of values, such as a set. `...` denotes any number of values.
    Variadic(&'static str),
}

impl Signature {
    /// The numbers of values popped and pushed; `None` if either is variable.
    pub fn count_values(&self, dimension_count: usize) -> Option<(usize, usize)> {
        Some((
            self.get_operand_names(dimension_count)?.len(),
            self.get_result_names(dimension_count)?.len(),
        ))
    }

    /// A name for each value popped; `None` if their number is variable.
    pub fn get_operand_names(&self, dimension_count: usize) -> Option<Vec<String>> {
        expand_slot_names(self.pops, dimension_count)
    }

    /// A name for each value pushed; `None` if their number is variable.
    pub fn get_result_names(&self, dimension_count: usize) -> Option<Vec<String>> {
        expand_slot_names(self.pushes, dimension_count)
    }

    /// Whether an operand or result is a character or a string, so values are best shown as text.
    pub fn has_text_slot(&self) -> bool {
        let mut slots = self.pops.iter().chain(self.pushes);
        slots.any(|slot| matches!(slot, Slot::Value("char") | Slot::String(_)))
    }
}

fn expand_slot_names(slots: &[Slot], dimension_count: usize) -> Option<Vec<String>> {
    let mut names = Vec::new();
    for slot in slots {
        match *slot {
            Slot::Value(name) => names.push(name.to_owned()),
            Slot::Vector(name) => {
                let axes = ["x", "y", "z"][..dimension_count].iter();
                names.extend(axes.map(|axis| format!("{name} {axis}").trim_start().to_owned()));
            }
            Slot::String(_) | Slot::Variadic(_) => return None,
        }
    }
    Some(names)
}

/// A [`Signature`] from `(pops) (pushes)`, or after `text`, the same in Forth's notation. A slot
/// is `a`, `"a+b"`, `[target]` for a vector, `[]` for an address, `{name}` for a string,
/// `(set)` for several values, or `...`.
macro_rules! signature {
    (($($pop:tt)*) ($($push:tt)*)) => {
        $crate::syntax::Signature {
            pops: &[$(signature!(@slot $pop)),*],
            pushes: &[$(signature!(@slot $push)),*],
        }
    };
    (text ($($pop:tt)*) ($($push:tt)*)) => {
        concat!("(", $(" ", signature!(@text $pop),)* " --", $(" ", signature!(@text $push),)* " )")
    };
    (@slot ...) => { $crate::syntax::Slot::Variadic("...") };
    (@slot ($name:tt)) => { $crate::syntax::Slot::Variadic(signature!(@text $name)) };
    (@slot [$($name:tt)?]) => {
        $crate::syntax::Slot::Vector(concat!($(signature!(@text $name))?))
    };
    (@slot {$name:tt}) => { $crate::syntax::Slot::String(signature!(@text $name)) };
    (@slot $name:tt) => { $crate::syntax::Slot::Value(signature!(@text $name)) };
    (@text ($name:tt)) => { signature!(@text $name) };
    (@text []) => { "x y" };
    (@text [$name:tt]) => { signature!(@text $name) };
    (@text {$name:tt}) => { concat!("0\"", signature!(@text $name), "\"") };
    (@text $name:literal) => { concat!($name) };
    (@text $name:tt) => { stringify!($name) };
}
