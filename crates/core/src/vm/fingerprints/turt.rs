use std::fmt::{self, Display};

use super::define::{fixed, fixed_or_reflect};
use super::operands::Outcome;
use super::state::{estimate_push_cost, estimate_vec_size};
use crate::vm::Context;
use crate::vm::host::{Permission, Request};

fingerprint! { "TURT" "Turtle graphics, saved as turtle.svg":
    b'A' "Heading" () -> (degrees) => fixed(0, 1, |cx| query_turtle(cx, |turtle| [turtle.heading]));
    b'B' "Back" (distance) -> () => fixed(1, 0, |cx| move_turtle(cx, -1.0));
    b'C' "Set the pen's colour" (rgb) -> ()
        => fixed(1, 0, |cx| update_turtle(cx, |turtle, [rgb]| turtle.colour = rgb));
    b'D' "Show the display (there is none)" (flag) -> ()
        => fixed(1, 0, |cx| update_turtle(cx, |_, [_]| {}));
    b'E' "Whether the pen is down" () -> (flag)
        => fixed(0, 1, |cx| query_turtle(cx, |turtle| [turtle.pen_is_down.into()]));
    b'F' "Forward" (distance) -> () => fixed(1, 0, |cx| move_turtle(cx, 1.0));
    b'H' "Set the heading" (degrees) -> ()
        => fixed(1, 0, |cx| update_turtle(cx, |turtle, [angle]| turtle.heading = angle.rem_euclid(360)));
    b'I' "Save the drawing, if permitted" () -> () needs Write => fixed_or_reflect(0, 0, save_drawing);
    b'L' "Turn left" (degrees) -> ()
        => fixed(1, 0, |cx| update_turtle(cx, |turtle, [angle]| turtle.turn(-(angle % 360))));
    b'N' "Clear the paper to a colour" (rgb) -> () => fixed(1, 0, |cx| update_turtle(cx, Turtle::clear));
    b'P' "Put the pen down or up" (flag) -> () => fixed(1, 0, set_pen);
    b'Q' "Position" () -> (x y)
        => fixed(0, 2, |cx| query_turtle(cx, |turtle| turtle.position.map(|axis| axis.round() as i64)));
    b'R' "Turn right" (degrees) -> ()
        => fixed(1, 0, |cx| update_turtle(cx, |turtle, [angle]| turtle.turn(angle % 360)));
    b'T' "Teleport" (x y) -> ()
        => fixed(2, 0, |cx| update_turtle(cx, |turtle, to| turtle.position = to.map(|axis| axis as f64)));
    b'U' "Bounds of the paper" () -> (left top right bottom)
        => fixed(0, 4, |cx| query_turtle(cx, |_| [-MAX_COORDINATE, -MAX_COORDINATE, MAX_COORDINATE, MAX_COORDINATE]));
}

const FILE_NAME: &[u8] = b"turtle.svg";
/// The canvas is unbounded; this is the largest coordinate that fits every word width.
const MAX_COORDINATE: i64 = i32::MAX as i64;
const RGB_MASK: i64 = 0xff_ffff;
/// An upper bound on the SVG size of one stroke.
const BYTES_PER_STROKE: usize = 200;

/// A heading of 0 is east, and y increases downwards, so turning right increases `heading`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Turtle {
    position: [f64; 2],
    heading: i64,
    pen_is_down: bool,
    colour: i64,
    background: Option<i64>,
    strokes: Vec<Stroke>,
}

#[derive(Clone, Debug, PartialEq)]
struct Stroke {
    from: [f64; 2],
    to: [f64; 2],
    colour: i64,
}

impl Turtle {
    pub(super) fn get_memory_usage(&self) -> usize {
        estimate_vec_size(&self.strokes)
    }

    fn turn(&mut self, angle: i64) {
        self.heading = (self.heading + angle).rem_euclid(360);
    }

    fn clear(&mut self, [colour]: [i64; 1]) {
        self.background = Some(colour);
        self.strokes = Vec::new();
    }

    /// Returns the drawing's minimum coordinate and length along `axis`, including a margin.
    fn get_extent(&self, axis: usize) -> (f64, f64) {
        let coordinates =
            || self.strokes.iter().flat_map(|stroke| [stroke.from[axis], stroke.to[axis]]);
        let min = coordinates().reduce(f64::min).unwrap_or(0.0).floor() - 1.0;
        (min, coordinates().reduce(f64::max).unwrap_or(0.0).ceil() + 1.0 - min)
    }
}

/// Formats the drawing as SVG.
impl Display for Turtle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ((left, width), (top, height)) = (self.get_extent(0), self.get_extent(1));
        let size = format!(r#"width="{width}" height="{height}""#);
        writeln!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="{left} {top} {width} {height}" stroke-linecap="round">"#
        )?;
        if let Some(background) = self.background {
            writeln!(
                f,
                r##"<rect x="{left}" y="{top}" {size} fill="#{:06x}"/>"##,
                background & RGB_MASK
            )?;
        }
        for Stroke { from: [x1, y1], to: [x2, y2], colour } in &self.strokes {
            let colour = colour & RGB_MASK;
            writeln!(
                f,
                r##"<path d="M{x1:.2} {y1:.2}L{x2:.2} {y2:.2}" stroke="#{colour:06x}"/>"##
            )?;
        }
        writeln!(f, "</svg>")
    }
}

fn query_turtle<const N: usize>(cx: &mut Context<'_>, read: fn(&Turtle) -> [i64; N]) -> Outcome {
    cx.push_all(read(&cx.vm.fingerprint_state.turtle));
    Ok(true)
}

fn update_turtle<const N: usize>(
    cx: &mut Context<'_>,
    apply: fn(&mut Turtle, [i64; N]),
) -> Outcome {
    let operands = cx.pop_array();
    apply(&mut cx.vm.fingerprint_state.turtle, operands);
    Ok(true)
}

fn move_turtle(cx: &mut Context<'_>, sign: f64) -> Outcome {
    let distance = sign * cx.pop() as f64;
    let Turtle { position: [x, y], heading, .. } = cx.vm.fingerprint_state.turtle;
    let (sine, cosine) = (heading as f64).to_radians().sin_cos();
    move_to(cx, [x + cosine * distance, y + sine * distance])
}

/// Lowering the pen draws a dot.
fn set_pen(cx: &mut Context<'_>) -> Outcome {
    cx.vm.fingerprint_state.turtle.pen_is_down = cx.pop() != 0;
    move_to(cx, cx.vm.fingerprint_state.turtle.position)
}

fn move_to(cx: &mut Context<'_>, to: [f64; 2]) -> Outcome {
    cx.vm.charge_memory(estimate_push_cost(&cx.vm.fingerprint_state.turtle.strokes))?;
    let turtle = &mut cx.vm.fingerprint_state.turtle;
    let from = std::mem::replace(&mut turtle.position, to);
    if turtle.pen_is_down {
        turtle.strokes.push(Stroke { from, to, colour: turtle.colour });
    }
    Ok(true)
}

/// The specification requires this only "if possible", so a missing permission does not reflect.
fn save_drawing(cx: &mut Context<'_>) -> Outcome {
    if !cx.check_permission(Permission::Write)? {
        return Ok(true);
    }
    let stroke_count = cx.vm.fingerprint_state.turtle.strokes.len() as u64;
    cx.vm.charge_steps(stroke_count)?;
    cx.charge_allocation(stroke_count, BYTES_PER_STROKE)?;
    let drawing = cx.vm.fingerprint_state.turtle.to_string();
    cx.try_request(Request::WriteFile { path: FILE_NAME, bytes: drawing.as_bytes() })
}
