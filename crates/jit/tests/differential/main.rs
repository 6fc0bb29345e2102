//! Differential tests: compiled code and the interpreter must produce identical VM states.

mod case;
mod programs;
mod structured;

use std::env;

use case::Case;
use fastrand::Rng;
use funge_core::vm::host::Host;
use funge_core::vm::{Stop, ValueWarning};
use funge_core::{Language, Vector, Vm};
use funge_jit::{Jit, Policy, StressPolicy};

impl Case {
    /// Returns the compiled step count and the total step count.
    fn compare_runs(&self, name: &str) -> (u64, u64) {
        let (mut expected, mut expected_host) = self.create_vm();
        let expected_stop = expected.run(&mut expected_host);

        let (mut actual, mut host) = self.create_vm();
        let Self { back_off, max_instruction_count, .. } = *self;
        let (stop, compiled_count) = match self.threshold {
            Some(threshold) => {
                let policy = StressPolicy { threshold, back_off, max_instruction_count };
                self.run_to_end(Jit::with_policy(&mut actual, policy), &mut host)
            }
            None => self.run_to_end(Jit::new(&mut actual), &mut host),
        };

        let capture_state = |vm: &mut Vm| {
            let mut cells: Vec<_> = vm.space.iter_occupied().collect();
            cells.sort();
            let threads: Vec<_> = vm.threads().cloned().collect();
            (
                threads,
                vm.get_memory_usage(),
                vm.space.get_layout(),
                vm.choose_random(1 << 30),
                vm.console.input_offset,
                vm.space.get_bounds(),
                cells,
            )
        };
        let context = format!("{name}, {:?}, {:?}\n{}", self.dialect, self.fingerprint, self.text);
        assert_eq!((stop, actual.step_count), (expected_stop, expected.step_count), "{context}");
        assert_eq!(host, expected_host, "{context}");
        assert_eq!(capture_state(&mut actual), capture_state(&mut expected), "{context}");
        (compiled_count, actual.step_count)
    }

    fn run_to_end(&self, mut jit: Jit<'_, impl Policy>, host: &mut dyn Host) -> (Stop, u64) {
        loop {
            match jit.run_for(self.batch_steps, host) {
                Stop::Paused => {}
                stop => return (stop, jit.count_compiled_steps()),
            }
        }
    }

    fn assert_mostly_compiled(&self) {
        self.assert_percent_compiled(50);
    }

    fn assert_percent_compiled(&self, min_percent: u64) {
        let (compiled_count, step_count) = self.compare_runs("a fixed case");
        assert!(
            compiled_count > step_count * min_percent / 100,
            "{compiled_count} of {step_count} steps were compiled\n{}",
            self.text
        );
    }
}

/// `FUNGE_CASES` and `FUNGE_FIRST_SEED` select the range of seeds.
#[test]
fn generated_programs_match_interpreter() {
    let read_setting = |name, default| env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first_seed, case_count): (u64, u64) =
        (read_setting("FUNGE_FIRST_SEED", 0), read_setting("FUNGE_CASES", 200));
    let worker_count = std::thread::available_parallelism().map_or(1, usize::from);
    let add_counts = |a: (u64, u64), b: (u64, u64)| (a.0 + b.0, a.1 + b.1);
    let run_worker = |worker: usize| {
        let seeds = (first_seed..first_seed + case_count).skip(worker).step_by(worker_count);
        let check_seed = |seed| {
            programs::generate_case(&mut Rng::with_seed(seed)).compare_runs(&format!("seed {seed}"))
        };
        seeds.map(check_seed).fold((0, 0), add_counts)
    };
    let (compiled_count, step_count) = std::thread::scope(|scope| {
        let handles: Vec<_> =
            (0..worker_count).map(|it| scope.spawn(move || run_worker(it))).collect();
        handles.into_iter().map(|worker| worker.join().unwrap()).fold((0, 0), add_counts)
    });
    println!("{case_count} programs, {step_count} steps, {compiled_count} of them compiled");
    assert!(case_count < 200 || compiled_count > step_count / 4);
}

#[test]
fn division_is_exact_at_boundary_values() {
    let divisors = [2, 3, 7, 10, 641, 1 << 20, (1 << 31) - 1, (1 << 31) + 1, i64::MAX, 0, -1, -7];
    for divisor in divisors.into_iter().chain([i64::MIN]) {
        for initial_dividend in [i64::from(i32::MAX), i64::MAX, i64::MIN + 200, 200] {
            // The dividend decrements from `initial_dividend`, in some cases past a range boundary.
            let [divisor, initial_dividend] =
                [divisor, initial_dividend].map(programs::encode_number);
            let body = format!(">:{divisor}/.:{divisor}%.:{divisor}\\/.1-v");
            let return_row = format!("^{:>1$}", '<', body.len() - 1);
            let text = format!(
                "{initial_dividend}v\nv{:>1$}\n{body}\n{return_row}",
                '<',
                initial_dividend.len()
            );
            let mut case = Case::new(&text, Language::Befunge93Wide);
            (case.options.max_steps, case.threshold) =
                (400 * body.len() as u64, Some(50 * body.len() as u64));
            case.assert_mostly_compiled();
        }
    }
}

#[test]
fn divisibility_test_is_exact_at_boundary_values() {
    for boundary in [
        (1 << 23) - 150,
        1 << 23,
        1 << 24,
        i64::from(i32::MAX),
        (1 << 52) - 150,
        1 << 52,
        1 << 53,
        i64::MAX - 300,
    ] {
        for divisor in ["00g7%1+", "00g1-", "00g2/", "00g3/1+"] {
            // The dividend, in cell (0, 0), increments from `boundary - 100`.
            let prologue = format!("{}00pv", programs::encode_number(boundary - 100));
            let body = format!(">00g1+:00p{divisor}%#v");
            let [entry_row, return_row] = [("v", &prologue), ("^", &body)]
                .map(|(arrow, row)| format!("{arrow}{:>1$}", '<', row.len() - 1));
            let text = format!("{prologue}\n{entry_row}\n{body}_00g.\n{return_row}");
            let mut case = Case::new(&text, Language::Befunge93Wide);
            (case.options.max_steps, case.threshold) = (6000, Some(1000));
            case.assert_mostly_compiled();
        }
    }
}

#[test]
fn cached_reciprocal_is_exact_at_boundary_values() {
    let divisors = [1, 2, 3, 641, (1 << 32) + 1, (1 << 62) + 1, i64::MAX - 3, -4, i64::MIN];
    for divisor in divisors {
        for factor in [1, 3 << 30, i64::MAX / 500, i64::MAX / 300] {
            // The divisor increments every 64 iterations, and the largest products wrap.
            let [divisor, factor] = [divisor, factor].map(programs::encode_number);
            let prologue = format!("{divisor}10p{factor}20pv");
            let body = ">1+::20g*\\88*/10g+:30p%.:20g*30g/.v";
            let [entry_row, return_row] = [("v", prologue.len()), ("^", body.len())]
                .map(|(arrow, length)| format!("{arrow}{:>1$}", '<', length - 1));
            let mut case = Case::new(
                &format!("{prologue}\n{entry_row}\n{body}\n{return_row}"),
                Language::Befunge98,
            );
            (case.options.max_steps, case.threshold) = (18_000, Some(1500));
            case.assert_mostly_compiled();
        }
    }
}

#[test]
fn first_overflow_exits_to_interpreter() {
    // The counter at (0, 3) starts at `limit - 500`.
    for (limit, body) in [
        (i64::MAX, ""),
        (i64::MAX / 2, ":+"),
        (i64::MAX / 2, ":0\\-\\-"),
        (i64::MAX / 7, "7*"),
        (3_037_000_499, ":*"),
        (1 << 21, "::**"),
    ] {
        let prologue = format!("{}03pv", programs::encode_number(limit - 500));
        let row = format!(">03g1+:03p:{body}n");
        let text = format!("{prologue}\nv{:>1$}\n{row}\n ", '<', prologue.len() - 1);
        let mut case = Case::new(&text, Language::Befunge98);
        case.options.max_steps = 20_000;
        case.assert_mostly_compiled();
        let (mut vm, mut host) = case.create_vm();
        vm.run(&mut host);
        assert!(matches!(host.value_warnings[..], [(_, ValueWarning::Overflow { .. })]), "{text}");
    }
}

#[test]
fn overflow_in_unpredictable_branch_reports_exact_step() {
    // Conditionally adds cell (2, 4) to the top of the stack, on a pseudo-random bit.
    let prologue = format!("{}24pv", programs::encode_number(i64::MAX / 3000));
    let body = [r#">14g5*3+"a"%:14p2%#v_24g+v"#, "^                  <     <"];
    let text = format!("{prologue}\nv{:>1$}\n{2}\n   ", '<', prologue.len() - 1, body.join("\n"));
    let mut case = Case::new(&text, Language::Befunge93Wide);
    case.threshold = Some(10_000);
    case.assert_mostly_compiled();
    let (mut vm, mut host) = case.create_vm();
    vm.run(&mut host);
    assert!(matches!(host.value_warnings[..], [(_, ValueWarning::Overflow { .. })]));
}

#[test]
fn interpreter_calls_may_have_arbitrary_side_effects() {
    for (text, fingerprint) in [
        // Grows the stack, which reallocates it.
        ("1+:S0\\0\"cba\"AAN", "STRN"),
        // Interleaves its output with that of compiled code, and reflects at the end of input.
        ("'<,#@ID'>,", "STRN"),
        // Grows the dense array, and writes a promoted cell.
        ("01g1+:01p:S0\"x\"A01g3%01g7%01g*P0'!01P\n", "STRN"),
        // Overwrites a digit in the loop's code.
        ("1+:9%'0+11e1+0S5$", "TOYS"),
        // Rebinds a fingerprint instruction.
        ("1+:'A'BXA$", "FING"),
    ] {
        let mut case =
            Case { fingerprint: Some(fingerprint), ..Case::new(text, Language::Befunge98) };
        (case.input, case.threshold) = (b"one line\n".repeat(1000), Some(300));
        case.options.max_steps = 20_000;
        assert!(case.compare_runs(text).0 > 0, "{text} was not compiled");
    }
}

#[test]
fn compiles_each_loop_kind() {
    for (text, language) in [
        // Rewrites one of its own digits.
        (">1+:9%\"0\"+93*9-0p 5$", Language::Befunge93),
        // Has an unpredictable branch.
        ("1>:2%#v_2/v\n ^    >3*1+\n ^+*99%\"a\"<", Language::Befunge93Wide),
        // Chooses a random digit.
        ("v >>4v\n>#^?2>+\n   >3^", Language::Befunge93Wide),
        ("?1+:0\\0p$", Language::Befunge98),
        ("1+:3%jzzz;skipped;'a$3kz", Language::Befunge98),
        ("1+:s :1{:+3*4-5%6+7*8+9%1+2*3+4*5+6*7+8*9+1+2+3+4+5+1}$", Language::Befunge98),
        ("\"AMOR\"4(v\n        >MX+V*$", Language::Befunge98),
        // Fills an array beyond the text.
        ("1+:::\"d\"%\\\"d\"/9%1+p", Language::Befunge98),
        ("1+:2%1+0x", Language::Befunge98),
    ] {
        Case::new(text, language).assert_mostly_compiled();
    }
}

#[test]
fn common_instructions_need_no_side_exit() {
    for (text, fingerprint) in [
        ("1+:::***:.", None),
        ("123n+1+", None),
        ("123OOR+$R2P+2L02-L$$$", Some("FRTH")),
        ("n1232L2P", Some("FRTH")),
        ("1+::7*X9A$", Some("BOOL")),
        ("1+:F3FDQI$", Some("FPDP")),
    ] {
        let case = Case { fingerprint, threshold: None, ..Case::new(text, Language::Befunge98) };
        case.assert_percent_compiled(94);
    }
}

#[test]
fn calls_and_blocks_need_no_side_exit() {
    for (text, fingerprint) in [
        ("z>1+:021C$v\n ^        <\n:*1R", Some("SUBR")),
        ("1+1{:+1u01-u2/1}", None),
        ("1+02-{D$03-}0", Some("FRTH")),
    ] {
        let case = Case { fingerprint, threshold: None, ..Case::new(text, Language::Befunge98) };
        case.assert_percent_compiled(90);
    }
}

#[test]
fn compiles_threads_with_and_without_shared_cells() {
    for other_variable in ['1', '0'] {
        let text = format!(
            "#vt>04g1+04pv\n   ^        <\n >{0}4g1+{0}4pv\n ^        <\n00",
            other_variable
        );
        let mut case = Case { threshold: None, ..Case::new(&text, Language::Befunge98) };
        case.options.max_steps = 3_000_000;
        case.assert_percent_compiled(80);
    }
}

#[test]
fn threads_preserve_output_and_rng_order() {
    let mut case = Case::new(
        "1+:*7%1+:+3*.\n>1+:3%#v?2*4+5%,\n       >z\n'a2+1-,zzzzzzz",
        Language::Befunge98,
    );
    (case.thread_positions, case.threshold) = (vec![Vector::xy(0, 1), Vector::xy(0, 3)], None);
    case.assert_mostly_compiled();
}

#[test]
fn compiles_hundreds_of_short_lived_threads() {
    let rows = [
        r#"'d3*>#vt1-:#v_@"#,
        r#"    ^       <"#,
        r#"      >'d9*>09g1+09p1-:#v_@"#,
        r#"           ^            <"#,
    ];
    let mut case = Case { threshold: None, ..Case::new(&rows.join("\n"), Language::Befunge98) };
    case.options.max_steps = u64::MAX;
    case.assert_mostly_compiled();
}

#[test]
fn lookahead_skips_long_iteration_after_other_thread_quits() {
    let rows = [
        r#"#vt"2"'d*>1-:#v_ff*:*:*:*kz@"#,
        r#"         ^    <"#,
        r#" >"1"'d*>1-:#v_q"#,
        r#"        ^    <"#,
    ];
    let mut case = Case { threshold: None, ..Case::new(&rows.join("\n"), Language::Befunge98) };
    case.options.max_steps = u64::MAX;
    assert!(case.compare_runs("early quit").1 < 100_000);
}

#[test]
fn compiled_stores_update_space_bounds() {
    // Alternately sets and clears the last cell, and prints the width that `y` reports.
    let text = format!(">1+:2%f*84*+'(1pf4+y.v\n^{:>21}{:>19}", '<', 'z');
    let case = Case { threshold: None, ..Case::new(&text, Language::Befunge98) };
    case.assert_percent_compiled(80);
}

#[test]
fn modular_sum_is_exact_with_growing_addend() {
    let text = "v\n>00g1+:00p\"d\"/7++\"a\"%:.";
    Case::new(text, Language::Befunge93Wide).assert_mostly_compiled();
}

#[test]
fn compiles_loop_that_rebinds_fingerprint_instruction() {
    let text = "1+:7M\"AMOR\"4($$M+.\"AMOR\"4)";
    let case = Case::new(text, Language::Befunge98);
    Case { fingerprint: Some("MODU"), threshold: None, ..case }.assert_mostly_compiled();
}

#[test]
fn nested_unpredictable_branches_preserve_stores() {
    let rows = [
        "v",
        r#">10g5*3+"a"%:10p2%#v_720p10g3%#v_30g1+30p>40g20g+30g+40p"#,
        "                               >820p     ^",
        "                   >                     ^",
    ];
    let mut case = Case::new(&rows.join("\n"), Language::Befunge93Wide);
    case.threshold = Some(10_000);
    case.assert_mostly_compiled();
}

#[test]
fn tracing_terminates_on_many_volatile_blanks() {
    // Writes and clears successive cells at the end of its own row, then traverses them.
    let text = format!(">1+:\"d\"%\"d\"+:\"z\"\\0p84*\\0p{}z", " ".repeat(200));
    let mut case = Case::new(&text, Language::Befunge98);
    case.options.max_steps = 10_000;
    assert_eq!(case.compare_runs("changing blanks").1, 10_000);
}

#[test]
fn copies_input_across_buffer_boundaries() {
    let mut case = Case::new("~:1+!#@_,", Language::Befunge93Wide);
    case.input = (0..200_000).map(|index| (index % 251) as u8).collect();
    case.options.max_steps = u64::MAX;
    case.assert_mostly_compiled();
}

#[test]
fn reads_numbers_with_any_separator() {
    let separators = [" ", "\n", "\r\n", " -", "-", ", x", "99999999999999999999 ", " +", "\r"];
    for (language, separators) in
        [(Language::Befunge98, &separators[..]), (Language::Befunge93, &separators[..5])]
    {
        let mut case = Case::new("&:.+", language);
        let numbers =
            (0..40_000).map(|index| format!("{index}{}", separators[index % separators.len()]));
        case.input = numbers.collect::<String>().into_bytes();
        (case.options.max_steps, case.back_off) = (170_000, 20_000);
        case.assert_mostly_compiled();
    }
}

#[test]
fn stack_growth_reaches_memory_limit_at_same_step() {
    let mut case = Case::new("1:+:123$$$", Language::Befunge98);
    case.options.max_memory = 200_000;
    case.assert_mostly_compiled();
}

#[test]
fn distant_write_reaches_memory_limit_at_same_step() {
    let mut case = Case::new("1+::9*:*p   z", Language::Befunge98);
    case.options.max_memory = 200_000;
    case.assert_mostly_compiled();
}

#[test]
fn write_outside_playfield_allocates_no_memory() {
    let mut case = Case::new("101-0p", Language::Befunge93);
    case.options.max_memory = 1000;
    assert_eq!(case.compare_runs("write outside the playfield").1, case.options.max_steps);
}

#[test]
fn compiles_loop_with_stack_near_capacity() {
    for depth in 500..516 {
        let initial_pushes = "1".repeat(depth);
        let text = format!("{initial_pushes}>1+:0`!#v_v\n{0:depth$}^$$$$4321{0}<", " ");
        let mut case = Case::new(&text, Language::Befunge93Wide);
        case.options.max_steps = 20_000;
        case.assert_mostly_compiled();
    }
}
