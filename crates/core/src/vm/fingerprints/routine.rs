//! Fingerprint instructions that change control flow or bindings, or access Funge-space. Each is
//! generic over [`ExtendedMachine`], so that all machines share one implementation.

use super::toys::{CopyOrder, SourcePolicy};
use super::{file, fing, frth, indv, jstr, mode, orth, sets, sock, strn, subr, three_dsp, toys};
use crate::Vector;
use crate::vm::step::{ExtendedMachine, ThreadFlag};

/// The result of a routine; `false` reflects.
pub(crate) type Outcome<M> = Result<bool, <M as crate::vm::step::Machine>::Stop>;

/// A static table cannot store a generic function, so it stores a variant that dispatches to one.
macro_rules! routines {
    ($($name:ident => $module:ident::$function:ident($($argument:expr),*);)+) => {
        /// Identifies a fingerprint instruction that is generic over [`ExtendedMachine`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Routine {$(
            #[doc = concat!("Calls `", stringify!($module), "::", stringify!($function), "`.")]
            $name
        ),+}

        impl Routine {
            /// Executes the routine on `machine`; `false` reflects.
            #[inline(never)]
            pub fn perform<M: ExtendedMachine>(self, machine: &mut M) -> Result<bool, M::Stop> {
                match self {
                    $(Self::$name => $module::$function(machine $(, $argument)*)),+
                }
            }
        }
    };
}

routines! {
    FileOpen => file::open_with_buffer();
    FileRead => file::read_into_buffer();
    FileWrite => file::write_from_buffer();
    FingSwap => fing::swap_bindings();
    FingDrop => fing::drop_binding();
    FingCopy => fing::copy_binding();
    FrthDepth => frth::push_depth();
    IndvGet => indv::get_value();
    IndvGetVector => indv::get_vector();
    IndvPut => indv::put_value();
    IndvPutVector => indv::put_vector();
    JstrGet => jstr::get_string();
    JstrPut => jstr::put_string();
    MatrixCopy => three_dsp::copy_matrix();
    MatrixMultiply => three_dsp::multiply_matrices();
    MatrixRotation => three_dsp::write_rotation();
    MatrixScaling => three_dsp::write_scaling();
    MatrixTransform => three_dsp::transform_point();
    MatrixTranslation => three_dsp::write_translation();
    ModeHover => mode::toggle_mode(ThreadFlag::Hover);
    ModeInvert => mode::toggle_mode(ThreadFlag::PushAtBottom);
    ModeQueue => mode::toggle_mode(ThreadFlag::PopAtBottom);
    ModeSwitch => mode::toggle_mode(ThreadFlag::Switch);
    OrthGet => orth::get_cell();
    OrthPut => orth::put_cell();
    OrthSetDeltaX => orth::set_delta(0);
    OrthSetDeltaY => orth::set_delta(1);
    OrthSetX => orth::set_position(0);
    OrthSetY => orth::set_position(1);
    OrthSkipIfZero => orth::skip_if_zero();
    SetsGet => sets::load_set();
    SetsPut => sets::store_set();
    SockReceive => sock::receive();
    SockSend => sock::send();
    StrnGet => strn::get_string();
    StrnPut => strn::put_string();
    SubrAbsolute => subr::set_relative(false);
    SubrRelative => subr::set_relative(true);
    SubrCall => subr::call();
    SubrJump => subr::jump();
    SubrReturn => subr::return_to_caller();
    ToysRepeat => toys::repeat_value();
    ToysCopyForwards => toys::transfer_block(CopyOrder::Forwards, SourcePolicy::Preserve);
    ToysCopyBackwards => toys::transfer_block(CopyOrder::Backwards, SourcePolicy::Preserve);
    ToysMoveForwards => toys::transfer_block(CopyOrder::Forwards, SourcePolicy::Erase);
    ToysMoveBackwards => toys::transfer_block(CopyOrder::Backwards, SourcePolicy::Erase);
    ToysWriteMatrix => toys::write_matrix();
    ToysReadMatrix => toys::read_matrix();
    ToysShiftRow => toys::shift_line(0);
    ToysShiftColumn => toys::shift_line(1);
    ToysGetLeft => toys::get_adjacent_cell(Vector::rotate_left);
    ToysGetRight => toys::get_adjacent_cell(Vector::rotate_right);
    ToysPutBehind => toys::put_behind();
    ToysFill => toys::fill_block();
    ToysBranch => toys::branch_on_axis();
    ToysRandomArrow => toys::write_random_arrow();
    ToysWait => toys::wait_for_value();
    ToysIncrementX => toys::increment_position(0);
    ToysIncrementY => toys::increment_position(1);
    ToysIncrementZ => toys::increment_position(2);
}
