//! Support for machines that implement only the common instructions.

/// The step must be executed by the interpreter's slow path.
pub struct Bailout;

/// Implements the listed [`Machine`](super::Machine) methods to return [`Bailout`].
#[macro_export]
macro_rules! bail_out {
    ($($method:ident($($parameter:ty),*) -> $output:ty;)*) => {$(
        #[inline(always)]
        fn $method(&mut self, $(_: $parameter),*) -> Result<$output, $crate::vm::step::Bailout> {
            Err($crate::vm::step::Bailout)
        }
    )*};
}
