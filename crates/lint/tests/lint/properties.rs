//! `FUNGE_CASES=100000 cargo test -p funge-lint properties` sets the number of random programs.

use funge_core::vm::host::MemoryHost;
use funge_core::vm::{Options, Stop};
use funge_core::{Language, Source, Text, Vm};
use funge_lint::Selector;
use funge_lint::{Applicability, Change};

use crate::{analyze, create_dialect_choice};

const TOKENS: &str = "0 1 2 9 a + - * / % ! > < ^ v v ? _ | # \" : \\ $ . , & ~ g p @ @ @ ; k j x ' s \
                      t y [ ( Q \t \t é “ \u{a0} \u{c} \n \n \n \r funge: allow( dialect=98";

fn generate_program(rng: &mut fastrand::Rng) -> String {
    let tokens: Vec<&str> = TOKENS.split(' ').collect();
    let generate_token = |rng: &mut fastrand::Rng| match rng.u8(..40) {
        0 => " ".repeat(75),
        1..8 => " ".to_owned(),
        _ => rng.choice(&tokens).unwrap().to_string(),
    };
    (0..rng.usize(..40)).map(|_| generate_token(rng)).collect()
}

fn run_to_exit(source: &Source) -> Option<(Vec<u8>, Stop)> {
    let mut host = MemoryHost::with_input("4 2 x");
    let stop = Vm::new(source, Options { max_steps: 2_000, ..Options::default() }).run(&mut host);
    matches!(stop, Stop::Exited(_)).then_some((host.output, stop))
}

#[test]
fn ranges_are_in_bounds_and_fixes_preserve_behaviour() {
    let case_count = std::env::var("FUNGE_CASES").map_or(40, |count| count.parse().unwrap());
    for seed in 0..case_count {
        let mut rng = fastrand::Rng::with_seed(seed);
        let language = *rng.choice(Language::ALL).unwrap();
        let text = generate_program(&mut rng);
        let analysis = analyze(language, &text);
        let source = analysis.source();
        let outcome = run_to_exit(source);
        for finding in funge_lint::check(&analysis, Selector::All.to_rule_set()) {
            for range in finding.ranges().chain(finding.related.iter().map(|it| &it.range)) {
                let line = source.get_line_span(source.get_line_index(range.start)).unwrap();
                assert!(range.start <= range.end && range.end <= line.end, "{text:?}: {finding:?}");
            }
            let mut messages = [&finding.message, &finding.label, &finding.help].into_iter();
            assert!(!messages.any(|it| it.contains(char::is_control)), "{text:?}: {finding:?}");
            let fixes = outcome.iter().flat_map(|_| {
                funge_lint::compute_fixes(&analysis, &finding, create_dialect_choice(language))
            });
            for fix in fixes {
                let Change::Text(edits) = &fix.change else { continue };
                let fixed = Text::decode(funge_lint::apply_edits(source.bytes(), edits)).unwrap();
                if fix.applicability != Applicability::Unsafe {
                    let fixed = Source::new(fixed, source.dialect());
                    assert_eq!(run_to_exit(&fixed), outcome, "{language} {text:?}: {fix:?}");
                }
            }
        }
    }
}
