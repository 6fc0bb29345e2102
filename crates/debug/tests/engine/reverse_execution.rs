//! Reverse execution restores the exact state, for random programs in every dialect. `FUNGE_CASES`
//! sets the number of programs.

use funge_core::vm::{Options, Thread};
use funge_core::{Language, Source, Text, Vector};
use funge_debug::engine::{
    Breakpoint, Edit, Engine, ExecutionCommand, HistoryLimits, HitCount, Location, Progress,
    StopCause, Watchpoint,
};
use funge_debug::expression::Expression;

use crate::recorder::RecordingHost;

const MAX_STEP_COUNT: usize = 80;

#[derive(Debug, PartialEq)]
struct Snapshot {
    step_count: u64,
    threads: Vec<Thread>,
    cells: Vec<(Vector, i64)>,
    output: Vec<u8>,
    unread_input: Vec<u8>,
    next_random: u64,
    origin_step_count: Option<u64>,
}

fn take_snapshot(engine: &Engine) -> Snapshot {
    let mut cells: Vec<_> = engine.vm().space.iter_occupied().collect();
    cells.sort();
    Snapshot {
        step_count: engine.get_current_step(),
        threads: engine.vm().threads().cloned().collect(),
        cells,
        output: engine.get_output().to_vec(),
        unread_input: engine.get_unread_input().to_vec(),
        origin_step_count: engine.get_step_count_at(Vector::ZERO),
        next_random: engine.vm().clone().choose_random(1 << 30).unwrap() as u64,
    }
}

/// Uses a short checkpoint interval and a low size limit, so that short runs create and evict
/// checkpoints.
#[expect(clippy::disallowed_methods, reason = "the tests, not the engine, read the variable")]
fn for_each_program(check: impl Fn(&mut Engine, &RecordingHost, &mut fastrand::Rng, &str)) {
    let case_count =
        std::env::var("FUNGE_CASES").map_or(150, |case_count| case_count.parse().unwrap());
    for seed in 0..case_count {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let language = *rng.choice(Language::ALL).unwrap();
        let alphabet = b"0123123+-*/!`><^v??_|#\":\\$ppg.,&~    kt{}u'sjx[]wr;hly";
        let alphabet = if language.is_98() { &alphabet[..] } else { &alphabet[..36] };
        let generate_row = |_| (0..7).map(|_| *rng.choice(alphabet).unwrap() as char).collect();
        let text = (0..5).map(generate_row).collect::<Vec<String>>().join("\n");
        let source = Source::new(Text::decode(&text).unwrap(), language);
        let options = Options { seed, max_steps: 2000, ..Options::default() };
        let limits = HistoryLimits {
            checkpoint_interval: [7, 150][seed as usize % 2],
            max_checkpoint_bytes: 300_000,
            ..HistoryLimits::default()
        };
        let host = RecordingHost::default();
        let mut engine = Engine::new(source, options, limits, Box::new(host.clone()));
        engine.pause();
        engine.append_input(b"12 x\n-3\n45 more\n").unwrap();
        engine.close_input();
        check(&mut engine, &host, rng, &format!("seed {seed}, {language}:\n{text}"));
    }
}

fn run_command(engine: &mut Engine, command: ExecutionCommand) -> StopCause {
    engine.start_command(command);
    match engine.run_until_stopped() {
        Progress::Stopped(cause) => cause,
        progress => panic!("{progress:?}"),
    }
}

#[test]
fn step_back_restores_each_previous_state() {
    for_each_program(|engine, host, rng, case| {
        engine.set_step_counting(true);
        engine.run_until_stopped();
        let mut states = Vec::new();
        while states.len() < MAX_STEP_COUNT && engine.vm().end_reason().is_none() {
            let value = rng.i64(33..127);
            match rng.u8(..20) {
                0 => engine
                    .apply_edit(Edit::Push { thread_id: engine.vm().thread.id, value })
                    .unwrap(),
                1 => engine.apply_edit(Edit::Cell { position: Vector::xy(3, 0), value }).unwrap(),
                2 => {
                    _ = funge_debug::console::set_position(
                        engine,
                        engine.vm().thread.id,
                        "2, 0 west",
                    )
                }
                _ => {}
            }
            states.push(take_snapshot(engine));
            run_command(engine, ExecutionCommand::Step(None));
        }
        let final_state = take_snapshot(engine);
        assert_eq!(host.output.take(), final_state.output, "{case}");

        for state in states.iter().rev() {
            assert_eq!(
                run_command(engine, ExecutionCommand::StepBack(None)),
                StopCause::Stepped,
                "{case}"
            );
            assert_eq!(&take_snapshot(engine), state, "{case}");
        }
        assert_eq!(
            run_command(engine, ExecutionCommand::StepBack(None)),
            StopCause::StartOfHistory,
            "{case}"
        );
        for state in &states {
            assert_eq!(&take_snapshot(engine), state, "{case}");
            run_command(engine, ExecutionCommand::Step(None));
        }
        assert_eq!(take_snapshot(engine), final_state, "{case}");
        assert_eq!(host.output.take(), [], "{case}");
    });
}

#[test]
fn reverse_continue_hits_same_breakpoints() {
    for_each_program(|engine, _, rng, case| {
        let cell = Location::Cell(Vector::xy(rng.i64(0..7), 0));
        engine.set_breakpoints(vec![
            Breakpoint { hit_count: Some(HitCount::MultipleOf(3)), ..cell.into() },
            Breakpoint {
                condition: Expression::parse("top % 2", engine).ok(),
                ..Location::from_row(Vector::xy(0, 1)).into()
            },
            Breakpoint {
                condition: Expression::parse("steps > 0", engine).ok(),
                ..Location::Instruction(b'p'.into()).into()
            },
        ]);
        let mut stops = Vec::new();
        while let cause @ StopCause::Breakpoint(_) = run_command(engine, ExecutionCommand::Continue)
        {
            stops.push((cause, engine.get_current_step(), engine.vm().thread.clone()));
        }
        for expected in stops.into_iter().rev() {
            let cause = run_command(engine, ExecutionCommand::ReverseContinue);
            assert_eq!(
                (cause, engine.get_current_step(), engine.vm().thread.clone()),
                expected,
                "{case}"
            );
        }
        assert_eq!(
            run_command(engine, ExecutionCommand::ReverseContinue),
            StopCause::StartOfHistory,
            "{case}"
        );
        assert_eq!(engine.get_current_step(), 0, "{case}");
    });
}

#[test]
fn reverse_continue_hits_same_watchpoints() {
    for_each_program(|engine, _, _, case| {
        engine
            .breakpoints_mut()
            .watchpoints
            .insert(Vector::ZERO, Watchpoint { on_read: true, on_write: true });
        let mut stops = Vec::new();
        while let cause @ StopCause::Watchpoint { .. } =
            run_command(engine, ExecutionCommand::Continue)
        {
            stops.push((cause, engine.iter_recent_steps().next().unwrap().step));
        }
        for expected in stops.into_iter().rev() {
            assert_eq!(
                (run_command(engine, ExecutionCommand::ReverseContinue), engine.get_current_step()),
                expected,
                "{case}"
            );
        }
    });
}

/// Enabling step counts disables fast-forwarding, and replays the run with every step observed.
#[test]
fn fast_forward_matches_observed_run() {
    for_each_program(|engine, _, rng, case| {
        let capture_state = |engine: &Engine| {
            let last_step = Vec::from_iter(engine.iter_recent_steps().take(1));
            let changed_cells = std::collections::BTreeSet::from_iter(engine.iter_changed_cells());
            (
                Snapshot { origin_step_count: None, ..take_snapshot(engine) },
                last_step,
                changed_cells,
            )
        };
        engine.start_command(ExecutionCommand::Continue);
        (0..rng.u8(1..20)).for_each(|_| _ = engine.advance(140));
        engine.pause();
        let fast_forward_state = capture_state(engine);
        engine.set_step_counting(true);
        engine.run_until_stopped();
        assert_eq!(capture_state(engine), fast_forward_state, "{case}");
    });
}
