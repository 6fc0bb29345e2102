//! Differential tests of the bytecode against the interpreter. `FUNGE_CASES` sets the number of
//! random programs.

use std::collections::BTreeSet;

use funge_core::syntax::dialect::DivZero;
use funge_core::vm::Options;
use funge_core::{Dialect, Language, Source, Text, Vector};
use funge_debug::engine::{Edit, Engine, ExecutionCommand, HistoryLimits};

use crate::recorder::RecordingHost;

const SLICE_STEPS: u64 = 10_000;
/// Mostly instructions that bytecode supports. The code is in rows 0 to 4, the variables in 5 and
/// 6.
const COMMON_FRAGMENTS: &str = "0 1 2 3 7 9 + - * / % ! ` : : \\ $ $ 05g 15g 26g 05p 15p 26p 05g1+05p :9%6g \
    ::7%6p 99*:*: \"a\" \"_,\" #$ #v_ #^_ :#v_ !#^_ 05g3%#v_ > > < v ^ _ |";
const RARE_FRAGMENTS: &str = "g p 15g9%00p \"+\"31p 48*52p 05g2%\"$\"*20p , . ? 01-5g 7ff*5p 0% X";
const FUNGE_98_FRAGMENTS: &str = "a f 'x s# 2j ;v; z w [ ] r 11x 2k: 0k1 n 1{1} 0{";

fn make_source(text: &str, dialect: impl Into<Dialect>) -> Source {
    Source::new(Text::decode(text).unwrap(), dialect.into())
}

fn start_engine(source: &Source, options: Options) -> Engine {
    let mut engine = Engine::new(
        source.clone(),
        options,
        HistoryLimits::default(),
        Box::new(RecordingHost::default()),
    );
    engine.close_input();
    engine
}

/// Compares after each slice, because the slice in which the program ends is repeated without
/// bytecode.
fn assert_matches_interpreter(source: &Source, options: Options, slice_count: usize, case: &str) {
    let capture_state = |engine: &Engine| {
        let (vm, cells) = (engine.vm(), BTreeSet::from_iter(engine.iter_changed_cells()));
        let output_and_warnings =
            (engine.get_output().to_vec(), Vec::from_iter(engine.iter_warnings()));
        (
            vm.step_count,
            vm.end_reason(),
            vm.thread.clone(),
            vm.get_memory_usage(),
            cells,
            output_and_warnings,
        )
    };
    let (mut bytecode_engine, mut reference_engine) =
        (start_engine(source, options.clone()), start_engine(source, options));
    // Counting steps turns fast-forwarding off.
    reference_engine.set_step_counting(true);
    reference_engine.advance(0);
    for _ in 0..slice_count {
        bytecode_engine.advance(SLICE_STEPS);
        while reference_engine.get_current_step() < bytecode_engine.get_current_step()
            && reference_engine.is_running()
        {
            reference_engine
                .advance(bytecode_engine.get_current_step() - reference_engine.get_current_step());
        }
        assert_eq!(capture_state(&bytecode_engine), capture_state(&reference_engine), "{case}");
    }
}

#[test]
#[expect(clippy::disallowed_methods, reason = "the tests, not the engine, read the variable")]
fn random_programs_match_interpreter() {
    let case_count =
        std::env::var("FUNGE_CASES").map_or(40, |case_count| case_count.parse().unwrap());
    for seed in 0..case_count {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let language = *rng.choice(Language::ALL).unwrap();
        let mut choose_fragment = || {
            let fragments = match rng.u8(..30) {
                0 => RARE_FRAGMENTS,
                1..=3 if language.is_98() => FUNGE_98_FRAGMENTS,
                4..=8 => return " ",
                _ => COMMON_FRAGMENTS,
            };
            rng.choice(Vec::from_iter(fragments.split(' '))).unwrap()
        };
        let rows = [0; 5].map(|_| String::from_iter([0; 9].map(|_| choose_fragment())));
        let text = rows.join("\n") + "\n         \n         .";
        let div_zero = if seed % 3 == 0 { DivZero::Ask } else { DivZero::Zero };
        let options = Options { seed, max_memory: 200_000, ..Options::default() };
        let source = make_source(&text, Dialect { div_zero, ..language.into() });
        assert_matches_interpreter(
            &source,
            options,
            6,
            &format!("seed {seed}, {language}:\n{text}"),
        );
    }
}

#[test]
fn cold_branch_of_hot_loop_matches_interpreter() {
    for (language, cold_branch) in [
        (Language::Befunge93, "\"2\"10p"),
        (Language::Befunge93, "0,\"2\"10p"),
        (Language::Befunge93, "\"$\"55*0p"),
        (Language::Befunge93, "99*9*05p"),
        (Language::Befunge93, "::-:%$"),
        (Language::Befunge98, "'$ff*0p"),
        (Language::Befunge98, "1{"),
    ] {
        // The lower arm is taken once the count is 4,096.
        let text = format!(">1+:9%05p:88*:*-!#v_\n{:18}>{cold_branch}v\n^{}", "", "<".repeat(40));
        assert_matches_interpreter(&make_source(&text, language), Options::default(), 10, &text);
    }
}

#[test]
fn cell_edit_invalidates_bytecode() {
    let mut engine = start_engine(&make_source("1+", Language::Befunge93), Options::default());
    engine.advance(100_000);
    engine.pause();
    engine.apply_edit(Edit::Cell { position: Vector::ZERO, value: b'3'.into() }).unwrap();
    engine.start_command(ExecutionCommand::Continue);
    engine.advance(100_000);
    assert_eq!(engine.vm().thread.stack.peek(0), 50_000 + 3 * 50_000);
}
