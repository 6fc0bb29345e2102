//! Formatting preserves the behaviour of generated programs in every mode, and is idempotent.
//! `FUNGE_CASES` sets the number of programs.

use fastrand::Rng;
use funge_core::analysis::analyze;
use funge_core::syntax::dialect::Playfield;
use funge_core::vm::host::MemoryHost;
use funge_core::vm::{self, Stop};
use funge_core::{Dialect, Language, Source, Text, Vm};
use funge_dev::comparison;
use funge_fmt::{Options, apply_edits, blank_controls, blank_dead, compute_edits, format_source};

const MAX_STEPS: u64 = 2000;

/// Snippets that depend on blank cells, read the program text or contain control characters.
const BEFUNGE_SNIPPETS: &[&str] = &[
    "#", "# ", "#.", "\"", "\" \"", "\"  a\"", "10g.", "31g.", "52g.", "g.", "99*0g.", "077*g.",
    "48*20p", "\"@\"41p", "88*63p", "p", "_", "|", "?", "&", "~", ":", "!", "+", "\t", "\t",
    "\x01", "\u{e9}", "note",
];
const FUNGE_98_SNIPPETS: &[&str] = &[
    "2j",
    "3j",
    "04-j",
    "j",
    "'",
    "' .",
    "s",
    "s ",
    "2k#",
    "0k",
    "3k.",
    "2k'",
    "k",
    ";",
    "; ;",
    "t",
    "#@t",
    "y.",
    "ay.",
    "by.",
    "f2+y.",
    "f3+y.",
    "f4+y.",
    "0{",
    "0{00g.",
    "0{ 0{2u",
    "y",
    "y",
    "0}",
    "2u..",
    "20x",
    "11x",
    "x",
    "[",
    "]",
    "r",
    "w",
    "z",
    "7q",
    "\x0c",
    "h",
    "l",
    "m",
    "\"AMOR\"4(",
    "X",
];
const SAFE_SNIPPETS: &[&str] = &["1.", "2.", "3.", "4.", ".", ".", "5", "6"];

/// Writes snippets along a random path, so that most execute, then adds some at random positions.
fn generate_program(rng: &mut Rng, language: Language) -> Source {
    let (width, height) = match (language, rng.u8(..6)) {
        (Language::Unefunge, _) => (60, 1),
        (_, 0) if !language.is_98() => (rng.usize(78..90), rng.usize(2..6)),
        (_, 1) if !language.is_98() => (rng.usize(4..12), rng.usize(24..30)),
        _ => (rng.usize(8..30), rng.usize(2..12)),
    };
    let mut grid = vec![vec![b' '; width]; height];
    let hazard_threshold = rng.u8(1..6);
    let choose_snippet = |rng: &mut Rng| {
        let snippets = match rng.u8(..10) {
            sample if sample >= hazard_threshold => SAFE_SNIPPETS,
            _ if language.is_98() && rng.bool() => FUNGE_98_SNIPPETS,
            _ => BEFUNGE_SNIPPETS,
        };
        rng.choice(snippets).unwrap().as_bytes()
    };
    let (mut x, mut y, mut delta) = (0, 0, (1, 0));
    let snippet_count = rng.usize(2..14);
    for index in 0..=snippet_count {
        let turn = rng.choice([(b">", (1, 0)), (b"<", (-1, 0)), (b"v", (0, 1)), (b"^", (0, -1))]);
        let (arrow, new_delta) = turn.unwrap();
        let text = if index == snippet_count {
            b"@"
        } else if height > 1 && new_delta.0 * delta.0 + new_delta.1 * delta.1 == 0 && rng.bool() {
            delta = new_delta;
            arrow
        } else {
            choose_snippet(rng)
        };
        for byte in text.iter().copied().chain(std::iter::repeat_n(b' ', rng.usize(..4))) {
            if grid[y][x] == b' ' {
                grid[y][x] = byte;
            }
            x = (x as isize + delta.0).rem_euclid(width as isize) as usize;
            y = (y as isize + delta.1).rem_euclid(height as isize) as usize;
        }
    }
    for _ in 0..rng.usize(..4) {
        let row = &mut grid[rng.usize(..height)][rng.usize(..width)..];
        row.iter_mut().zip(choose_snippet(rng)).for_each(|(cell, &byte)| *cell = byte);
    }
    Source::new(
        Text::decode(serialize_rows(rng, grid, language)).unwrap(),
        choose_dialect(rng, language, width),
    )
}

fn serialize_rows(rng: &mut Rng, mut rows: Vec<Vec<u8>>, language: Language) -> Vec<u8> {
    if language == Language::Unefunge {
        rows = rows[0].chunks(rng.usize(3..30)).map(<[u8]>::to_vec).collect();
    }
    let mut bytes = if rng.u8(..10) == 0 { b"#!/bin/funge \r\n".to_vec() } else { Vec::new() };
    for row in rows {
        bytes.extend(if rng.bool() { row.trim_ascii_end() } else { &row });
        bytes.extend(rng.choice(["\n", "\n", "\n", "\r\n", "\r"]).unwrap().bytes());
        if language == Language::Trefunge && rng.u8(..8) == 0 {
            bytes.push(0x0c);
        }
    }
    bytes.extend(rng.choice(["", "", " ", "\n\n", " \r\n\t"]).unwrap().bytes());
    bytes
}

/// May choose a small playfield, to exercise wrapping at its edges.
fn choose_dialect(rng: &mut Rng, language: Language, width: usize) -> Dialect {
    let mut dialect = Dialect::from(language);
    if language == Language::Befunge93 && rng.bool() {
        dialect.playfield = Some(Playfield { width: width as u32, height: rng.u32(2..12) });
    }
    dialect
}

fn reload_source(source: &Source, bytes: Vec<u8>) -> Source {
    Source::new(Text::decode(funge_fmt::encode_file(&bytes)).unwrap(), source.dialect())
}

fn reaches_step_limit(source: &Source) -> bool {
    let options = vm::Options { max_steps: MAX_STEPS, ..Default::default() };
    Vm::new(source, options).run(&mut MemoryHost::default()) == Stop::StepLimit
}

fn check_formatting(language: Language) {
    let case_count =
        std::env::var("FUNGE_CASES").map_or(500, |case_count| case_count.parse().unwrap());
    let mut change_counts = [0; 4];
    for seed in 0..case_count {
        let mut rng = Rng::with_seed(seed);
        let source = generate_program(&mut rng, language);
        let escape_source = |source: &Source| source.bytes().escape_ascii().to_string();
        let context = format!("seed {seed}, {:?}\n{}", source.dialect(), escape_source(&source));
        // A nonterminating program exhausts the analysis's step budget, so test only 1 in 32.
        if !seed.is_multiple_of(32) && reaches_step_limit(&source) {
            continue;
        }
        let Ok(default_output) = format_source(&source, Options::default()) else { continue };
        let baseline = comparison::Baseline::new(&source, MAX_STEPS);
        for (mode, options) in comparison::MODES.into_iter().enumerate() {
            let result = format_source(&source, options).unwrap().source;
            if let Err(failure) = baseline.check_formatting(&result, options) {
                panic!("{failure} with {options:?}, {context}\n{}", escape_source(&result));
            }
            let reference = if mode == 0 { &source } else { &default_output.source };
            change_counts[mode] += u64::from(result.bytes() != reference.bytes());
        }

        let analysis = analyze(source.clone(), &Default::default());
        let edited =
            reload_source(&source, apply_edits(source.bytes(), compute_edits(&source).unwrap()));
        assert_eq!(
            escape_source(&edited),
            escape_source(&default_output.source),
            "edits, {context}"
        );
        let edit_lists: [Vec<_>; 2] =
            [blank_controls(&analysis).collect(), blank_dead(&analysis).collect()];
        for edit_list in edit_lists {
            let edit_subset = edit_list.into_iter().filter(|_| rng.bool());
            let fixed = reload_source(&source, apply_edits(source.bytes(), edit_subset));
            let failure = baseline.compare_runs(&fixed).err();
            assert!(
                failure.is_none(),
                "{failure:?} after some edits, {context}\n{}",
                escape_source(&fixed)
            );
        }
    }
    assert!(
        change_counts.iter().all(|&it| it > case_count / 10),
        "too few changed: {change_counts:?}"
    );
}

#[test]
fn preserves_befunge_93_behaviour() {
    check_formatting(Language::Befunge93);
}

#[test]
fn preserves_befunge_93_wide_behaviour() {
    check_formatting(Language::Befunge93Wide);
}

#[test]
fn preserves_befunge_98_behaviour() {
    check_formatting(Language::Befunge98);
}

#[test]
fn preserves_unefunge_behaviour() {
    check_formatting(Language::Unefunge);
}

#[test]
fn preserves_trefunge_behaviour() {
    check_formatting(Language::Trefunge);
}

/// A program with no events in its actual language keeps its behaviour under any extension.
#[test]
fn preserves_behaviour_under_wrong_extension() {
    let case_count =
        std::env::var("FUNGE_CASES").map_or(500, |case_count| case_count.parse().unwrap());
    let mut change_count = 0;
    for seed in 0..case_count {
        let mut rng = Rng::with_seed(seed);
        let mut languages = [Language::Befunge93, Language::Befunge93Wide, Language::Befunge98];
        rng.shuffle(&mut languages);
        let [actual_language, guessed_language, _] = languages;
        let text = generate_program(&mut rng, actual_language).text().clone();
        let source = Source::new(text.clone(), actual_language);
        if reaches_step_limit(&source)
            || !analyze(source.clone(), &Default::default()).events().is_empty()
        {
            continue;
        }
        let misnamed = Source::new(text, guessed_language).with_guessed_dialect(true);
        let Ok(result) = format_source(&misnamed, Options { strip_dead: true, compact: true })
        else {
            continue;
        };
        let result = source.with_text(result.source.text().clone());
        let failure = comparison::Baseline::new(&source, MAX_STEPS).compare_runs(&result).err();
        let [before, after] = [&source, &result].map(|it| it.bytes().escape_ascii());
        assert!(
            failure.is_none(),
            "{failure:?}, seed {seed}, {actual_language} as {guessed_language}\n{before}\n{after}"
        );
        change_count += u64::from(result.bytes() != source.bytes());
    }
    assert!(change_count > case_count / 20, "too few changed: {change_count}");
}
