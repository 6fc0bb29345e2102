use std::array::from_fn;

use super::Behaviour::Generic;
use super::define::{fixed, shuffle};
use super::fpsp::Single;
use super::operands::Outcome;
use super::routine::{self, Routine};
use crate::Vector;
use crate::vm::Context;
use crate::vm::step::extended::{is_less_than, make_constant_vector, pop_address};
use crate::vm::step::{
    AccessPattern, BulkOperation, ConcreteOperation, ExtendedMachine, Extent, ValueCount,
    ValueSource,
};

fingerprint! { "3DSP" "Points of three FPSP numbers, and 4 by 4 matrices in Funge-space":
    b'A' "Add" ((p) (q)) -> (("p+q")) => fixed(6, 3, |cx| apply_binary(cx, |p, q| from_fn(|i| p[i] + q[i])));
    b'B' "Subtract" ((p) (q)) -> (("p-q"))
        => fixed(6, 3, |cx| apply_binary(cx, |p, q| from_fn(|i| p[i] - q[i])));
    b'C' "Cross product" ((p) (q)) -> ((r)) => fixed(6, 3, |cx| apply_binary(cx, compute_cross_product));
    b'D' "Dot product" ((p) (q)) -> (n) => fixed(6, 1, push_dot_product);
    b'L' "Length" ((p)) -> (n) => fixed(3, 1, |cx| apply_unary(cx, |p| [compute_length(p)]));
    b'M' "Multiply each axis" ((p) (q)) -> ((r))
        => fixed(6, 3, |cx| apply_binary(cx, |p, q| from_fn(|i| p[i] * q[i])));
    b'N' "Normalise" ((p)) -> ((q))
        => fixed(3, 3, |cx| apply_unary(cx, |p| p.map(|axis| axis / compute_length(p))));
    b'P' "Copy a matrix" ([to] [from]) -> () => Generic(Routine::MatrixCopy);
    b'R' "Write a rotation about axis 1, 2 or 3" ([to] axis degrees) -> () => Generic(Routine::MatrixRotation);
    b'S' "Write a scaling" ([to] (p)) -> () => Generic(Routine::MatrixScaling);
    b'T' "Write a translation" ([to] (p)) -> () => Generic(Routine::MatrixTranslation);
    b'U' "Duplicate" ((p)) -> ((p) (p)) => shuffle(3, &[0, 1, 2, 0, 1, 2]);
    b'V' "Project onto a plane" ((p)) -> (x y) => fixed(3, 2, |cx| apply_unary(cx, project_point));
    b'X' "Transform" ((p) [matrix]) -> ((q)) => Generic(Routine::MatrixTransform);
    b'Y' "Multiply matrices" ([to] [a] [b]) -> () => Generic(Routine::MatrixMultiply);
    b'Z' "Scale" (n (p)) -> ((q))
        => fixed(4, 3, |cx| apply_unary(cx, |[n, x, y, z]| [n * x, n * y, n * z]));
}

type Point = [f64; 3];
type Matrix = [[f64; 4]; 4];

fn pop_floats<const N: usize>(cx: &mut Context<'_>) -> [f64; N] {
    cx.pop_array().map(Single::decode)
}

fn push_floats<const N: usize>(cx: &mut Context<'_>, numbers: [f64; N]) -> Outcome {
    cx.push_all(numbers.map(Single::encode));
    Ok(true)
}

fn apply_unary<const POP_COUNT: usize, const PUSH_COUNT: usize>(
    cx: &mut Context<'_>,
    function: fn([f64; POP_COUNT]) -> [f64; PUSH_COUNT],
) -> Outcome {
    let operands = pop_floats(cx);
    push_floats(cx, function(operands))
}

fn apply_binary(cx: &mut Context<'_>, function: fn(Point, Point) -> Point) -> Outcome {
    let (q, p) = (pop_floats(cx), pop_floats(cx));
    push_floats(cx, function(p, q))
}

fn compute_dot_product<const N: usize>(p: [f64; N], q: [f64; N]) -> f64 {
    (0..N).fold(0.0, |sum, axis| sum + p[axis] * q[axis])
}

fn push_dot_product(cx: &mut Context<'_>) -> Outcome {
    let product = compute_dot_product::<3>(pop_floats(cx), pop_floats(cx));
    push_floats(cx, [product])
}

fn compute_length(p: Point) -> f64 {
    compute_dot_product(p, p).sqrt()
}

fn compute_cross_product(p: Point, q: Point) -> Point {
    from_fn(|axis| p[(axis + 1) % 3] * q[(axis + 2) % 3] - p[(axis + 2) % 3] * q[(axis + 1) % 3])
}

fn project_point([x, y, z]: Point) -> [f64; 2] {
    if z == 0.0 { [x, y] } else { [x / z, y / z] }
}

fn make_identity() -> Matrix {
    from_fn(|row| from_fn(|column| (row == column).into()))
}

/// In Unefunge, the four rows are stored consecutively.
fn pop_matrix<M: ExtendedMachine>(machine: &mut M) -> AccessPattern<M::Value> {
    let is_unefunge = machine.dialect().language.dimension_count() == 1;
    let size = make_constant_vector(
        machine,
        if is_unefunge { Vector::new(16, 1, 1) } else { Vector::new(4, 4, 1) },
    );
    pop_address(machine).with_extent(Extent::Block(size))
}

fn load_cells(cx: &mut Context<'_>, matrix: &AccessPattern<i64>) -> [[i64; 4]; 4] {
    let mut values = [[0; 4]; 4];
    for (value, position) in values.as_flattened_mut().iter_mut().zip(cx.iter_block_cells(matrix)) {
        *value = cx.read(position);
    }
    values
}

fn store_cells(
    cx: &mut Context<'_>,
    operation: &ConcreteOperation<'_>,
    values: [[i64; 4]; 4],
) -> Outcome {
    for (position, &value) in cx.iter_block_cells(&operation.writes[0]).zip(values.as_flattened()) {
        cx.write(position, value);
    }
    Ok(true)
}

fn load_matrix(cx: &mut Context<'_>, matrix: &AccessPattern<i64>) -> Matrix {
    load_cells(cx, matrix).map(|row| row.map(Single::decode))
}

fn store_matrix(
    cx: &mut Context<'_>,
    operation: &ConcreteOperation<'_>,
    matrix: Matrix,
) -> Outcome {
    store_cells(cx, operation, matrix.map(|row| row.map(Single::encode)))
}

pub(super) fn copy_matrix<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let (from, to) = (pop_matrix(machine), pop_matrix(machine));
    let template = BulkOperation::new(|cx, operation| {
        let values = load_cells(cx, &operation.reads[0]);
        store_cells(cx, operation, values)
    });
    machine.execute_bulk(BulkOperation {
        reads: &[from],
        writes: &[to],
        value_source: ValueSource::Cells,
        ..template
    })
}

pub(super) fn write_scaling<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    write_point_matrix(
        machine,
        BulkOperation::new(|cx, operation| store_point(cx, operation, |axis| axis)),
    )
}

pub(super) fn write_translation<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    write_point_matrix(
        machine,
        BulkOperation::new(|cx, operation| store_point(cx, operation, |_| 3)),
    )
}

fn write_point_matrix<M: ExtendedMachine>(
    machine: &mut M,
    template: BulkOperation<'_, M::Value, M::Text>,
) -> routine::Outcome<M> {
    let (z, y, x, to) = (machine.pop(), machine.pop(), machine.pop(), pop_matrix(machine));
    machine.execute_bulk(BulkOperation { writes: &[to], operands: &[x, y, z], ..template })
}

/// Stores the identity matrix, with component `axis` of the point in column `get_column(axis)`.
fn store_point(
    cx: &mut Context<'_>,
    operation: &ConcreteOperation<'_>,
    get_column: fn(usize) -> usize,
) -> Outcome {
    let mut matrix = make_identity();
    for (axis, &number) in operation.operands.iter().enumerate() {
        matrix[axis][get_column(axis)] = Single::decode(number);
    }
    store_matrix(cx, operation, matrix)
}

pub(super) fn write_rotation<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let (degrees, axis, to) = (machine.pop(), machine.pop(), pop_matrix(machine));
    if is_less_than(machine, axis, 1)? || !is_less_than(machine, axis, 4)? {
        return Ok(false);
    }
    let template = BulkOperation::new(|cx, operation| {
        let (sine, cosine) = Single::decode(operation.operands[0]).to_radians().sin_cos();
        let [u, v] = [0, 1].map(|offset| (operation.operands[1] as usize + offset) % 3);
        let mut matrix = make_identity();
        [matrix[u][u], matrix[u][v], matrix[v][u], matrix[v][v]] = [cosine, -sine, sine, cosine];
        store_matrix(cx, operation, matrix)
    });
    machine.execute_bulk(BulkOperation { writes: &[to], operands: &[degrees, axis], ..template })
}

pub(super) fn transform_point<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let matrix = pop_matrix(machine);
    let template = BulkOperation::new(|cx, operation| {
        let (matrix, [x, y, z]) = (load_matrix(cx, &operation.reads[0]), pop_floats(cx));
        push_floats::<3>(cx, from_fn(|axis| compute_dot_product(matrix[axis], [x, y, z, 1.0])))
    });
    let point_size = ValueCount::Fixed(3);
    machine.execute_bulk(BulkOperation {
        reads: &[matrix],
        pop_count: point_size,
        push_count: point_size,
        ..template
    })
}

/// The product applies `a` first, then `b`.
pub(super) fn multiply_matrices<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let (b, a, to) = (pop_matrix(machine), pop_matrix(machine), pop_matrix(machine));
    let template = BulkOperation::new(|cx, operation| {
        let (b, a) = (load_matrix(cx, &operation.reads[0]), load_matrix(cx, &operation.reads[1]));
        store_matrix(
            cx,
            operation,
            b.map(|row| from_fn(|column| compute_dot_product(row, a.map(|row| row[column])))),
        )
    });
    machine.execute_bulk(BulkOperation { reads: &[b, a], writes: &[to], ..template })
}
