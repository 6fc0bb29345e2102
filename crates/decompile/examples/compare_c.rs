//! Compiles the C translations of seeded random programs with `cc`, and compares them with the VM.
//!
//! Usage: `compare_c PROGRAM_COUNT [FIRST_SEED]`. `.ci/decompile` runs it.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitCode};

use fastrand::Rng;
use funge_core::syntax::dialect::{CellType, Playfield, WordType};
use funge_core::syntax::directives::CellNames;
use funge_core::vm::host::MemoryHost;
use funge_core::vm::{Options, Stop};
use funge_core::{Dialect, Language, Source, Text, Vm};

const MAX_STEPS: u64 = 20_000;
/// Programs that execute fewer steps on every input test too little to be worth a compilation.
const MIN_STEPS: u64 = 40;
const GUARD_STATUS: i32 = 70;
const INPUTS: [&[u8]; 4] =
    [b"", b"3\n1\n4\n1 5 9\n", b"0 -7 x\xff\r\n62 118", b"99999999999999999999\n2\r\nv<"];
const FRAGMENTS_93: &str = r##"0 1 2 3 9 + - * / % ! ` : : \ \ $ . :. :. , & & ~ > < ^ v > < ^ v _ | :_ :| !_ # ? @ g p
    00g 00p 10g 10p :1g :2p 1- 1-: 2%_ "a?" 0"ih">:#,_ >:#,_$ >,:#<_ >1-:#<_ "v"31p "<"52p "@"40p :#v_ :#^_ &&\ 99*:*:*:*"##;
const FRAGMENTS_98: &str = r##"a f n w [ ] r z j 2j !j 2%j x 01x 3k: k$ k. 4%k: 'a s ; ;x; { } 1{ 1} u 1u 01-u q ~: 'v21p"##;
/// Templates in which `X` is random straight-line code. They reach what random grids rarely do.
const TEMPLATES: [&str; 7] = [
    "X&9%>:!#@_X:.1-v\n    ^         <",
    "\"RBUS\"4($$X012C.X012C..@\nX1R",
    "\"RBUS\"4($$&7%011C.@\n:0`!#v_:1-011C*1R\n     >X1R",
    "X&2%#v_X v\n     >X  >X..@",
    "X&7%>:0`!#v_\\X\\1-v\n    ^            <\n          >$...@",
    "X&3%'0+b0p X .X.@",
    "&2%#v_0\"a\"v\n    >0\"cb\">\"X\">:#,_X..@",
];

fn generate_text(rng: &mut Rng, is_98: bool) -> String {
    let mut fragments = Vec::from_iter(FRAGMENTS_93.split_whitespace());
    fragments.extend(FRAGMENTS_98.split_whitespace().filter(|_| is_98));
    if is_98 && rng.u8(..3) == 0 {
        let template = TEMPLATES[rng.usize(..TEMPLATES.len())];
        let generate_cell = |cell| {
            if cell == 'X' {
                rng.choice(b"012:\\$+-*.&~!".map(char::from)).unwrap_or(cell)
            } else {
                cell
            }
        };
        return template.chars().map(generate_cell).collect();
    }
    let (width, height) = (rng.usize(8..28), rng.usize(1..7));
    let mut generate_row = |_| {
        let mut row = String::new();
        while row.len() < width {
            row += if rng.u8(..5) == 0 { " " } else { fragments[rng.usize(..fragments.len())] };
        }
        row + "\n"
    };
    (0..height).map(&mut generate_row).collect()
}

fn generate_source(seed: u64) -> Source {
    let rng = &mut Rng::with_seed(seed);
    let languages = [Language::Befunge93, Language::Befunge98, Language::Befunge98];
    let mut dialect = Dialect::from(if rng.u8(..20) == 0 {
        Language::Unefunge
    } else {
        languages[rng.usize(..3)]
    });
    if rng.u8(..3) == 0 {
        dialect.cell = CellType::ALL[rng.usize(..CellType::ALL.len())];
        dialect.word = WordType::ALL[rng.usize(..WordType::ALL.len())];
        dialect.playfield = dialect.playfield.map(|_| Playfield { width: 24, height: 6 });
    }
    let text = generate_text(rng, dialect.language.is_98());
    Source::new(Text::decode(text).expect("the text is ASCII"), dialect)
}

#[derive(Default, Debug)]
struct Totals {
    proved_count: usize,
    guarded_count: usize,
    refused_count: usize,
    equal_run_count: usize,
    guard_failure_count: usize,
}

fn check_program(seed: u64, directory: &Path, totals: &mut Totals) -> Result<(), String> {
    let source = generate_source(seed);
    let runs = INPUTS.iter().filter_map(|&input| {
        let mut vm = Vm::new(
            &source,
            Options { seed, max_steps: MAX_STEPS, max_memory: 1 << 24, ..Options::default() },
        );
        let mut host = MemoryHost::with_input(input);
        let Stop::Exited(status) = vm.run(&mut host) else { return None };
        Some((input, host.output, status & 255, vm.step_count))
    });
    let runs = Vec::from_iter(runs);
    let is_template = source.bytes().last() != Some(&b'\n');
    if !runs.iter().any(|run| !run.1.is_empty() && (run.3 >= MIN_STEPS || is_template)) {
        return Ok(());
    }
    let analysis = funge_decompile::analyze(source);
    let decompilation = funge_decompile::decompile(&analysis, &[]);
    let listing =
        funge_decompile::format_lines(&decompilation.print_listing(&CellNames::default()));
    let (code, is_guarded) = match funge_decompile::translate_to_c(&analysis, &[], false) {
        Ok(code) => (code, false),
        Err(_) if let Ok(code) = funge_decompile::translate_to_c(&analysis, &[], true) => {
            (code, true)
        }
        Err(_) => {
            totals.refused_count += 1;
            return Ok(());
        }
    };
    *(if is_guarded { &mut totals.guarded_count } else { &mut totals.proved_count }) += 1;
    let [code_path, binary_path, input_path] =
        ["main.c", "main", "input"].map(|it| directory.join(it));
    fs::write(&code_path, code).expect("cannot write the C file");
    let mut compiler = Command::new("cc");
    compiler
        .args(["-std=c99", "-pedantic-errors", "-Wno-overlength-strings", "-o"])
        .args([&binary_path, &code_path]);
    if !compiler.status().expect("cannot run `cc`").success() {
        return Err("the C program does not compile".into());
    }
    for (input, expected_output, expected_status, _) in runs {
        fs::write(&input_path, input).expect("cannot write the input");
        let mut command = Command::new("timeout");
        command.arg("2").arg(&binary_path).arg(seed.to_string());
        let actual = command
            .stdin(File::open(&input_path).expect("cannot open the input"))
            .output()
            .expect("cannot run `timeout`");
        let message = String::from_utf8_lossy(&actual.stderr);
        if actual.stdout == expected_output
            && actual.status.code() == Some(expected_status)
            && message.is_empty()
        {
            totals.equal_run_count += 1;
        } else if is_guarded
            && actual.status.code() == Some(GUARD_STATUS)
            && !message.contains("reach")
            && expected_output.starts_with(&actual.stdout)
        {
            totals.guard_failure_count += 1;
        } else {
            let [input, expected, output] = [input, &expected_output, &actual.stdout]
                .map(|it| it[..it.len().min(200)].escape_ascii());
            return Err(format!(
                "input \"{input}\": expected \"{expected}\", got \"{output}\", {}, {message}\n{listing}",
                actual.status
            ));
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let mut arguments =
        std::env::args().skip(1).map(|it| it.parse::<u64>().expect("expected a number"));
    let program_count =
        arguments.next().expect("usage: compare_c PROGRAM_COUNT [FIRST_SEED]") as usize;
    let (directory, mut totals) =
        (tempfile::tempdir().expect("cannot create a directory"), Totals::default());
    for seed in arguments.next().unwrap_or(0).. {
        if let Err(message) = check_program(seed, directory.path(), &mut totals) {
            let source = generate_source(seed);
            eprintln!(
                "seed {seed}, {:?}\n{}\n{message}",
                source.dialect(),
                String::from_utf8_lossy(source.bytes())
            );
            return ExitCode::FAILURE;
        }
        if totals.proved_count + totals.guarded_count + totals.refused_count == program_count {
            break;
        }
    }
    println!("{totals:?}");
    assert!(
        2 * totals.proved_count > program_count,
        "most programs must be translated without guards"
    );
    ExitCode::SUCCESS
}
