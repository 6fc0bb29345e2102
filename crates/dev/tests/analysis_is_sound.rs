//! Every run of a generated program stays inside the predicted cells, stack values and depths.
//! `FUNGE_CASES` sets the number of programs, and `FUNGE_FIRST_SEED` the first seed.

use funge_core::analysis::{Options, analyze};
use funge_core::syntax::dialect::{CellType, WordType};
use funge_core::{Dialect, Language, Source, Text};
use funge_dev::{audit, generate, structured};

fn read_env_number(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn analysis_is_sound_on_random_programs() {
    check_generated(generate::generate_program, 3000, 3);
}

#[test]
fn analysis_is_sound_on_structured_programs() {
    check_generated(structured::generate_program, 400, 5);
}

/// Requires every path to be proved in over 1/`proved_ratio` of the programs, so that the test is
/// not vacuous.
fn check_generated(
    generate_program: fn(&mut fastrand::Rng) -> Source,
    default_count: u64,
    proved_ratio: u64,
) {
    let (first_seed, case_count) =
        (read_env_number("FUNGE_FIRST_SEED", 0), read_env_number("FUNGE_CASES", default_count));
    let mut proved_count = 0;
    for seed in first_seed..first_seed + case_count {
        let mut rng = fastrand::Rng::with_seed(seed);
        let source = generate_program(&mut rng);
        // A small `exact_steps` starts the abstract phase earlier, which increases its coverage.
        let exact_steps = Some(rng.u64(..300));
        let analysis =
            analyze(source, &Options { stack_values: true, exact_steps, ..Options::default() });
        proved_count += u64::from(analysis.is_graph_complete() && !analysis.is_exact());
        for run_seed in 0..4 {
            let input = generate::generate_input(&mut rng);
            let violation = audit::audit_run(&analysis, &input, run_seed, 600).find_violation();
            assert!(
                violation.is_none(),
                "seed {seed}: {}\n{:?}\ninput {:?}, {exact_steps:?} exact steps\n{}",
                violation.unwrap(),
                analysis.source().dialect(),
                String::from_utf8_lossy(&input),
                String::from_utf8_lossy(analysis.source().bytes()),
            );
        }
    }
    println!("{proved_count} of {case_count} programs had every path proved by the abstract phase");
    assert!(
        proved_count > case_count / proved_ratio,
        "too few programs exercise the abstract phase"
    );
}

#[test]
fn merge_that_shortens_known_stack_is_propagated() {
    let text = Text::decode("&>%2*'>?k2/1-!19g10g`88*v\n;^;;p;:63p:#v_:#v_va3%ka<").unwrap();
    let dialect =
        Dialect { cell: CellType::I32, word: WordType::I32, ..Language::Befunge98.into() };
    let analysis =
        analyze(Source::new(text, dialect), &Options { stack_values: true, ..Options::default() });
    for seed in 0..4 {
        assert_eq!(audit::audit_run(&analysis, b"1 0 ", seed, 600).find_violation(), None);
    }
}
