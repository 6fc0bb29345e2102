//! The mappings between cells, offsets, lines and columns agree, and Funge-space matches the text.

use std::collections::BTreeMap;

use funge_core::vm::Options;
use funge_core::{BLANK, Region, Source, Vector, Vm};

use crate::case::{Case, decode_text};

pub fn check(data: &[u8]) {
    let case = Case::new(data);
    let source = case.to_source();
    check_offsets(&source);
    check_space(&source);
    if let Some(corners) = case.payload.first_chunk::<6>() {
        check_region(&source, corners.map(|axis| i64::from(axis as i8)));
    }
    if let Ok(text) = str::from_utf8(case.file) {
        check_other_encodings(&source, text.trim_start_matches('\u{feff}'));
    }
}

fn check_offsets(source: &Source) {
    let mut cells = vec![None; source.bytes().len() + 1];
    for row in source.rows() {
        for (offset, (position, byte)) in row.span().zip(row.cells()) {
            assert_eq!(source.get_offset(position), Some(offset));
            assert_eq!(source.get_byte(position), Some(byte));
            assert!(source.extent().is_some_and(|extent| extent.contains(position)));
            cells[offset] = Some(position);
        }
    }
    for (offset, cell) in cells.into_iter().enumerate() {
        assert_eq!(source.get_position(offset), cell);
        let location = source.get_line_column(offset);
        assert!(location.line <= source.line_count());
        let line = source.get_line_span(location.line - 1).expect("every offset has a line");
        let columns_before = count_characters(&source.bytes()[line.clone()], offset - line.start);
        assert_eq!(location.column, 1 + columns_before);
    }
}

/// Counts the characters that end in the first `length` bytes, without using the source's index.
fn count_characters(line: &[u8], length: usize) -> usize {
    let widths = line.utf8_chunks().flat_map(|chunk| {
        chunk.valid().chars().map(char::len_utf8).chain(chunk.invalid().iter().map(|_| 1))
    });
    widths
        .scan(length, |remaining, width| remaining.checked_sub(width).map(|it| *remaining = it))
        .count()
}

fn check_space(source: &Source) {
    let (loaded, unloaded): (Vec<_>, Vec<_>) = source
        .rows()
        .flat_map(|row| row.cells())
        .partition(|&(position, _)| source.is_loaded(position));
    assert!(source.loaded_rows().flat_map(|row| row.cells()).eq(loaded.iter().copied()));
    assert!(source.unloaded_rows().flat_map(|row| row.cells()).eq(unloaded));

    let to_stored_cell =
        |(position, byte): (Vector, u8)| (position, source.dialect().cell.wrap(byte.into()));
    let expected: BTreeMap<_, _> =
        loaded.into_iter().map(to_stored_cell).filter(|&(_, value)| value != BLANK).collect();
    let mut space = Vm::new(source, Options::default()).space;
    assert_eq!(BTreeMap::from_iter(space.iter_occupied()), expected);
    assert!(expected.iter().all(|(&position, &value)| space.get(position) == Some(value)));
    if source.playfield().is_none() {
        let cells = expected.keys().map(|&position| Region { min: position, max: position });
        assert_eq!(space.get_bounds(), cells.reduce(|hull, cell| hull.union(&cell)));
    }
}

fn check_region(source: &Source, [x, y, z, x2, y2, z2]: [i64; 6]) {
    let (a, b) = (Vector::new(x, y, z), Vector::new(x2, y2, z2));
    let region = Region { min: a.zip_with(b, i64::min), max: a.zip_with(b, i64::max) };
    let expected = source
        .rows()
        .flat_map(|row| row.cells())
        .filter(|&(position, _)| region.contains(position));
    assert!(source.rows_in(region).flat_map(|row| row.cells()).eq(expected));
}

fn check_other_encodings(source: &Source, text: &str) {
    let with_bom = format!("\u{feff}{text}");
    assert_eq!(decode_text(&with_bom).bytes(), text.as_bytes());
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let file: Vec<u8> = with_bom.encode_utf16().flat_map(to_bytes).collect();
        assert_eq!(decode_text(file).bytes(), text.as_bytes());
    }
    let load_cells = |line_ending| {
        let file = with_bom.replace("\r\n", "\n").replace(['\r', '\n'], line_ending);
        let source = Source::new(decode_text(file), source.dialect());
        Vec::from_iter(source.rows().flat_map(|row| row.cells()))
    };
    assert_eq!(load_cells("\r\n"), load_cells("\n"));
    assert_eq!(load_cells("\r"), load_cells("\n"));
}
