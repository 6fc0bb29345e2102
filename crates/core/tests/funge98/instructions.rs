//! Tests of Unefunge, Trefunge and behaviour that the specification leaves undefined.

use funge_core::Language::{Befunge98, Trefunge, Unefunge};

use crate::{assert_output, assert_output_in, emit_load};

#[test]
fn unefunge_joins_lines_and_uses_1d_vectors() {
    assert_output_in(Unefunge, "12\n+.\r\n7y.@", "", "3 1 ");
    assert_output_in(Unefunge, "79a*p9a*g.@", "", "7 ");
    assert_output_in(Unefunge, "2x 1 . @", "", "1 ");
    assert_output_in(Unefunge, "90{2u..@", "", "9 0 ");
}

#[test]
fn unefunge_reflects_on_2d_instructions() {
    for instruction in "^v|[]whlm".chars() {
        assert_output_in(Unefunge, &format!("5.#@{instruction}"), "", "5 ");
    }
}

#[test]
fn trefunge_moves_and_wraps_between_layers() {
    assert_output_in(Trefunge, "h\x0c1\x0c.\x0c@", "", "1 ");
    assert_output_in(Trefunge, "l\x0c@\x0c.\x0c2", "", "2 ");
    assert_output_in(Trefunge, "1m\x0c >3.@\x0c >4.@", "", "3 ");
    assert_output_in(Trefunge, "0m\x0c >3.@\x0c >4.@", "", "4 ");
    assert_output_in(Trefunge, "011g,7y.@\x0c\nZ", "", "Z3 ");
    assert_output_in(Trefunge, "101x\x0c    6\x0c     .\x0c      @", "", "6 ");
}

#[test]
fn k_repeats_jump_from_previous_destination() {
    // The jumps start at the `k`, so the `j` is the first of the three cells skipped.
    assert_output("122kj567...@", "7 0 0 ");
    assert_output("11kj5..@", "5 0 ");
    assert_output("30kj5..@", "5 3 ");
}

#[test]
fn k_skips_blanks_but_not_its_operand() {
    assert_output("2k ;x; 6....@", "6 6 6 0 ");
    assert_output("01-#@k7.", "");
}

#[test]
fn bridge_at_edge_skips_blank() {
    assert_output("  v\n# <@.3", "3 ");
}

#[test]
fn child_thread_steps_before_parent() {
    assert_output("#vt1.@\n >2.@", "1 2 ");
    assert_output("#vtzzz1.@\n >2.@", "2 1 ");
}

#[test]
fn number_input_consumes_only_line_ending() {
    assert_output_in(Befunge98, "&.~.&.~.&.~.@", "x-12\na3\r\nb4 ", "12 97 3 98 4 32 ");
}

#[test]
fn stack_stack_respects_modes() {
    let load_mode = emit_load("MODE");
    assert_output(&format!("{load_mode}2345IQ{{QI..3u...@"), "4 3 0 0 5 ");
    assert_output(&format!("{load_mode}123 0{{2u$$Q1uQ.@"), "1 ");
}
