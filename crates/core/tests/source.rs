//! Tests of the mapping from bytes to cells, offsets, lines and columns.

use funge_core::Language::{self, Befunge93, Befunge93Wide, Befunge98, Trefunge, Unefunge};
use funge_core::syntax::source::LineColumn;
use funge_core::syntax::text::{MAX_LINES, MAX_TEXT_BYTES, TextError};
use funge_core::vm::space::Space;
use funge_core::vm::{Options, Stop};
use funge_core::{Region, Source, Text, Vector, Vm};

fn create_source(bytes: impl AsRef<[u8]>, language: Language) -> Source {
    Source::new(Text::decode(bytes).unwrap(), language)
}

/// Returns the loaded non-blank cells in row-major order.
fn load_cells(bytes: impl AsRef<[u8]>, language: Language) -> Vec<([i64; 3], i64)> {
    let mut cells: Vec<_> = Space::load(&create_source(bytes, language)).iter_occupied().collect();
    cells.sort();
    cells.into_iter().map(|(position, value)| (position.to_array(), value)).collect()
}

fn load_positions(bytes: impl AsRef<[u8]>, language: Language) -> Vec<[i64; 3]> {
    load_cells(bytes, language).into_iter().map(|(position, _)| position).collect()
}

#[test]
fn loading_ignores_encoding_line_endings_and_shebang() {
    let plain_text = "ab é\n\n\tc€";
    let encode_utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{plain_text}").encode_utf16().flat_map(to_bytes).collect::<Vec<u8>>()
    };
    let variants = [
        plain_text.replace('\n', "\r\n").into_bytes(),
        plain_text.replace('\n', "\r").into_bytes(),
        format!("{plain_text}\n").into_bytes(),
        format!("\u{feff}{plain_text}").into_bytes(),
        format!("#!/usr/bin/env funge\n{plain_text}").into_bytes(),
        format!("\u{feff}#!/bin/funge\r\n{plain_text}").into_bytes(),
        encode_utf16(u16::to_le_bytes),
        encode_utf16(u16::to_be_bytes),
    ];
    for &language in Language::ALL {
        for variant in &variants {
            assert_eq!(
                load_cells(variant, language),
                load_cells(plain_text, language),
                "{variant:?}"
            );
        }
    }
}

#[test]
fn empty_file_has_no_extent() {
    for bytes in [&b""[..], b"\n\r\n", b"\xef\xbb\xbf", b"\xff\xfe", b"#!/bin/funge"] {
        assert_eq!(create_source(bytes, Befunge98).extent(), None, "{bytes:?}");
    }
}

#[test]
fn shebang_requires_first_line_with_path() {
    assert_eq!(load_positions("#!@", Befunge93).len(), 3);
    assert_eq!(load_positions("\n#!/", Befunge93).len(), 3);
}

#[test]
fn bytes_load_as_dialect_cell_type() {
    let load_values =
        |language| Vec::from_iter(load_cells(b"\0\t\xe9", language).iter().map(|cell| cell.1));
    assert_eq!(load_values(Befunge93), [0, 9, -23]);
    assert_eq!(load_values(Befunge98), [0, 9, 233]);
    assert_eq!(Text::decode(b"\xef\xbb\xbf\xe9\xff").unwrap().bytes(), b"\xe9\xff");
}

#[test]
fn form_feeds_and_line_endings_depend_on_dimensions() {
    let text = "a\x0cb\nc";
    assert_eq!(load_positions(text, Befunge93), [[0, 0, 0], [1, 0, 0], [2, 0, 0], [0, 1, 0]]);
    assert_eq!(load_positions(text, Befunge98), [[0, 0, 0], [1, 0, 0], [0, 1, 0]]);
    assert_eq!(load_positions(text, Unefunge), [[0, 0, 0], [1, 0, 0], [2, 0, 0]]);
    assert_eq!(load_positions(text, Trefunge), [[0, 0, 0], [0, 0, 1], [0, 1, 1]]);
}

#[test]
fn only_reference_playfield_truncates_text() {
    let text = format!("{}ab{}c\nd", " ".repeat(79), "\n".repeat(24));
    assert_eq!(load_positions(&text, Befunge93), [[79, 0, 0], [0, 24, 0]]);
    let unloaded_starts =
        Vec::from_iter(create_source(&text, Befunge93).unloaded_rows().map(|row| row.start));
    assert_eq!(unloaded_starts, [Vector::xy(80, 0), Vector::xy(0, 25)]);
    assert_eq!(create_source(&text, Befunge93Wide).playfield().unwrap().size(), [81, 26, 1]);
    assert_eq!(create_source("@", Befunge93Wide).playfield().unwrap().size(), [80, 25, 1]);
}

#[test]
fn sparse_text_uses_little_memory() {
    let text: String = (0..1000).map(|row| format!("{}z\n", " ".repeat(row))).collect();
    assert_eq!(
        load_positions(&text, Befunge98),
        Vec::from_iter((0..1000).map(|index| [index, index, 0]))
    );
    assert!(Space::load(&create_source(&text, Befunge98)).get_memory_usage() < text.len() / 2);
}

#[test]
fn loading_respects_memory_limit() {
    let source = create_source(format!("{}\n", "z".repeat(1000)).repeat(1000), Befunge98);
    let load_vm = |max_memory| Vm::new(&source, Options { max_memory, ..Options::default() });
    let (large_vm, small_vm) = (load_vm(4 << 20), load_vm(1 << 19));
    assert!(large_vm.get_memory_usage() <= 4 << 20);
    assert_eq!((large_vm.end_reason(), large_vm.space.iter_occupied().count()), (None, 1_000_000));
    assert!(small_vm.get_memory_usage() <= 1 << 20);
    assert_eq!(small_vm.end_reason(), Some(Stop::MemoryLimit));
}

#[test]
fn rejects_unbounded_input() {
    let error = Text::read(std::io::repeat(b' ')).unwrap_err();
    assert!(matches!(error, TextError::TooLarge));
    assert!(error.to_string().contains(&format!("{} MiB", MAX_TEXT_BYTES >> 20)));
}

#[test]
fn rejects_too_many_lines_with_any_terminator() {
    for terminator in [b'\n', b'\r', b'\x0c'] {
        assert!(matches!(
            Text::decode(vec![terminator; MAX_LINES + 1]),
            Err(TextError::TooManyLines)
        ));
    }
    assert!(Text::decode("\r\n".repeat(MAX_LINES)).is_ok());
}

#[test]
fn columns_count_characters_and_lines_include_shebang() {
    let source = create_source(b"#!/f\r\n\xc3\xa9\xff@", Befunge93);
    let get_line_column = |x| source.get_line_column(source.get_offset(Vector::xy(x, 0)).unwrap());
    assert_eq!(
        [0, 1, 2, 3].map(get_line_column),
        [1, 1, 2, 3].map(|column| LineColumn { line: 2, column })
    );
    assert_eq!(source.get_position(0), None);
}

#[test]
fn columns_are_correct_on_long_multibyte_lines() {
    let characters: [&[u8]; 5] = [b"a", "é".as_bytes(), b"\xff", "€".as_bytes(), "😀".as_bytes()];
    let line = characters.repeat(300);
    let source = create_source([line.concat(), line.concat()].join(&b'\n'), Befunge93);
    let columns = (1..).zip(&line).flat_map(|(column, bytes)| vec![column; bytes.len()]);
    for (offset, column) in source.get_line_span(1).unwrap().zip(columns) {
        assert_eq!(source.get_line_column(offset), LineColumn { line: 2, column });
    }
}

#[test]
fn offset_mappings_match_rows() {
    let fragments: [&[u8]; 10] =
        [b"a", b"bc", b" ", b"\n", b"\r", b"\x0c", b"\xc3\xa9", b"\xe2\x82", b"\xff", b"#!/"];
    for seed in 0..2000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let bytes = Vec::from_iter((0..rng.usize(..24)).map(|_| rng.choice(fragments).unwrap()));
        let source = create_source(bytes.concat(), *rng.choice(Language::ALL).unwrap());
        let cells = source.rows().flat_map(|row| row.cells().map(|cell| cell.0).zip(row.span()));
        let cells = Vec::from_iter(cells);

        for offset in 0..=source.bytes().len() {
            let position = cells.iter().find(|cell| cell.1 == offset).map(|cell| cell.0);
            assert_eq!(source.get_position(offset), position, "seed {seed}");
            let line = source.get_line_span(source.get_line_column(offset).line - 1).unwrap();
            assert!(position.is_none() || line.contains(&offset), "seed {seed}");
        }

        let mut generate_corner = || Vector::new(rng.i64(-1..6), rng.i64(-1..4), rng.i64(-1..2));
        let region =
            Region::from_cell(generate_corner()).union(&Region::from_cell(generate_corner()));
        for position in region.cells() {
            let offset = cells.iter().find(|cell| cell.0 == position).map(|cell| cell.1);
            assert_eq!(source.get_offset(position), offset, "seed {seed}");
        }
        let expected_offsets =
            cells.iter().filter(|cell| region.contains(cell.0)).map(|cell| cell.1);
        assert!(
            source.rows_in(region).flat_map(|row| row.span()).eq(expected_offsets),
            "seed {seed}"
        );
        assert_eq!(source.get_offset(Region::UNBOUNDED.max), None);
        assert_eq!(source.get_offset(Vector::xy(i64::MIN, 1)), None);
    }
}
