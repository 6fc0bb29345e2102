//! Refactoring preserves a program's output and stop reason. `FUNGE_CASES` sets the number of
//! actions, and `FUNGE_FIRST_SEED` the first seed.

use fastrand::Rng;
use funge_core::vm::host::MemoryHost;
use funge_core::vm::{self, Stop};
use funge_core::{Language, Source, Text, Vm};
use funge_dev::comparison::Baseline;
use funge_dev::refactoring::{ACTION_KINDS, generate_action};
use funge_dev::{generate, structured};
use funge_refactor::{ErrorKind, TestedProgram};

/// Actions of each kind per program, to amortize the cost of its analysis.
const ATTEMPTS_PER_KIND: usize = 3;

/// Variables whose addresses are hard to rewrite: after `'` and `s`, under a storage offset, inside
/// a jump, and on a row that executes in both directions.
const IDIOMS: [&str; 5] = [
    "    v\n    '\n>&1+sx70g.v\n^ .'_@#:g24<",
    "&50p'x:.1-:50p0{'y.0}#v_@\n    ^                 <",
    "&01p6j@.g10z01g1-:01p!#v_\n    ^                  <",
    "&01p> #. #g #1 #0 ~'a-_@",
    "&:'0+s 3j.' <0{60g.0}!#@_",
];

/// Programs with an unchecked index, jump, delta, count or stored instruction.
const UNPROVED_IDIOMS: [&str; 5] = [
    "&:&2p&2g+.v\n @,a.g20  <\n          # note",
    "&jv1v2v3v4v5v\n  > > > > > >.@",
    "&2/1-1x\n     v v\n     1 2\n     > >.@",
    "1&k:&k+.v\n @.+1   <",
    "&'0+51p  v\n@.+1 0   <",
];
const TEST_INPUTS: [&[u8]; 3] = [b"2 1 1 0\n", b"4 3 0 1\n", b"0 2 2 5\n"];

fn read_env_number(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn load_examples() -> Vec<Source> {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");
    let files = walkdir::WalkDir::new(directory).sort_by_file_name().into_iter().flatten();
    let load_source = |path: &std::path::Path| {
        let (language, text) =
            (Language::from_path(path)?, Text::decode(std::fs::read(path).ok()?).ok()?);
        (text.bytes().len() < 400).then(|| Source::new(text, language))
    };
    files.filter_map(|file| load_source(file.path())).collect()
}

fn choose_idiom(rng: &mut Rng) -> Source {
    Source::new(Text::decode(rng.choice(IDIOMS).unwrap()).unwrap(), Language::Befunge98)
}

fn mutate_source(source: &Source, rng: &mut Rng) -> Source {
    let mut bytes = source.bytes().to_vec();
    for _ in 0..rng.usize(..3) {
        let index = rng.usize(..bytes.len());
        bytes[index] = rng.choice(*b"  <>^v#_|:\\$!\"0129gp+-?'sj").unwrap();
    }
    source.with_text(Text::decode(bytes).unwrap())
}

fn generate_source(seed: u64, examples: &[Source], rng: &mut Rng) -> Source {
    match seed % 4 {
        0 => structured::generate_program(rng),
        1 if seed % 8 == 1 => mutate_source(&choose_idiom(rng), rng),
        1 => mutate_source(&examples[rng.usize(..examples.len())], rng),
        _ => generate::generate_program(rng),
    }
}

/// The output and exit status with seed 0; `None` unless the run exits within `max_steps`.
fn run_test(source: &Source, input: &[u8], max_steps: u64) -> Option<(Vec<u8>, i32)> {
    let mut host = MemoryHost::with_input(input);
    let options = vm::Options { max_steps, max_memory: 64 << 20, ..Default::default() };
    let Stop::Exited(status) = Vm::new(source, options).run(&mut host) else { return None };
    Some((host.output, status))
}

/// The final run of the tests must never be what rejects an edit: that would mean that the
/// assumptions or the validator are wrong about a test.
#[test]
fn assumed_refactoring_preserves_output_on_test_inputs() {
    let (first_seed, case_count) =
        (read_env_number("FUNGE_FIRST_SEED", 0), read_env_number("FUNGE_CASES", 400));
    let (examples, mut attempt_count, mut assumed_count) = (load_examples(), 0, 0);
    for seed in first_seed.. {
        let mut rng = Rng::with_seed(seed);
        let source = match seed % 3 {
            0 => {
                let text = Text::decode(rng.choice(UNPROVED_IDIOMS).unwrap()).unwrap();
                mutate_source(&Source::new(text, Language::Befunge98), &mut rng)
            }
            _ => generate_source(seed, &examples, &mut rng),
        };
        let tests = TEST_INPUTS.map(|input| Some((input, run_test(&source, input, 1500)?)));
        let (inputs, expected): (Vec<_>, Vec<_>) = tests.into_iter().flatten().unzip();
        if inputs.is_empty() {
            continue;
        }
        let analysis = funge_refactor::analyze(source.clone());
        let program = TestedProgram::new(&analysis, &inputs, &[]);
        let Some(program) = program.ok().filter(|_| !analysis.precision_losses().is_empty()) else {
            continue;
        };
        for action in ACTION_KINDS.iter().filter_map(|it| generate_action(it, &analysis, &mut rng))
        {
            let context =
                format!("seed {seed}, {action:?}\n{}", String::from_utf8_lossy(source.bytes()));
            attempt_count += 1;
            match program.apply(&action) {
                Ok(result) => {
                    assumed_count += u64::from(!result.assumptions.is_empty());
                    for (input, expected) in inputs.iter().zip(&expected) {
                        let actual = run_test(&result.source, input, 100_000);
                        assert_eq!(actual.as_ref(), Some(expected), "{context}");
                    }
                }
                Err(error) => {
                    assert!(
                        !matches!(error.kind, ErrorKind::TestChanges { .. }),
                        "{error}: {context}"
                    )
                }
            }
        }
        if attempt_count >= case_count {
            break;
        }
    }
    println!("{assumed_count} of {attempt_count} actions succeeded with assumptions");
    assert!(assumed_count * 10 > attempt_count, "{assumed_count} of {attempt_count}");
}

#[test]
fn refactoring_preserves_output() {
    let (first_seed, case_count) =
        (read_env_number("FUNGE_FIRST_SEED", 0), read_env_number("FUNGE_CASES", 2000));
    let (examples, mut attempt_count, mut success_counts, mut failure_count) =
        (load_examples(), 0, [0; ACTION_KINDS.len()], 0);
    for seed in first_seed.. {
        let mut rng = Rng::with_seed(seed);
        let source = generate_source(seed, &examples, &mut rng);
        let analysis = funge_refactor::analyze(source.clone());
        let baseline = std::cell::LazyCell::new(|| Baseline::new(&source, 1500));
        let mut actions = Vec::new();
        for (index, kind) in
            ACTION_KINDS.into_iter().enumerate().flat_map(|it| [it; ATTEMPTS_PER_KIND])
        {
            let candidate =
                generate_action(kind, &analysis, &mut rng).filter(|it| !actions.contains(it));
            let Some(action) = candidate else { continue };
            actions.push(action.clone());
            let Ok(refactored) = funge_refactor::apply(&analysis, &action, &[]) else { continue };
            success_counts[index] += 1;
            if let Err(failure) = baseline.compare_output(&refactored.source) {
                let [before, after] =
                    [&source, &refactored.source].map(|it| String::from_utf8_lossy(it.bytes()));
                let dialect = source.dialect();
                println!(
                    "seed {seed}, {action:?}: {failure}\n{dialect:?}\n{before}\nbecame\n{after}"
                );
                failure_count += 1;
            }
        }
        attempt_count += actions.len() as u64;
        if attempt_count >= case_count {
            println!("{attempt_count} actions on {} programs", seed + 1 - first_seed);
            break;
        }
    }
    println!("done: {:?}", Vec::from_iter(ACTION_KINDS.iter().zip(success_counts)));
    assert_eq!(failure_count, 0);
    assert!(
        success_counts.iter().all(|&count| count > 0),
        "some action never succeeds: {success_counts:?}"
    );
}

#[test]
fn computed_return_address_is_not_treated_as_call_site() {
    let text = "\"SYOT\"4($$\"RBUS\"4($$#@&020C@\n\n!0\"AB\"B1R";
    let source = Source::new(Text::decode(text).unwrap(), Language::Befunge98);
    let analysis = funge_refactor::analyze(source);
    let action = funge_refactor::Action::InsertRow(0);
    assert!(funge_refactor::apply(&analysis, &action, &[]).is_err());

    // In Unefunge, every address is collinear with the call.
    let source = structured::generate_program(&mut Rng::with_seed(100_048));
    let analysis = funge_refactor::analyze(source.clone());
    if let Ok(shrunk) = funge_refactor::apply(&analysis, &funge_refactor::Action::Shrink, &[]) {
        assert_eq!(Baseline::new(&source, 1500).compare_output(&shrunk.source), Ok(()));
    }
}
