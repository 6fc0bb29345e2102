//! Tests of `y`, `i` and `o`, and of their host requests.

use funge_core::Language::{self, Befunge98, Trefunge, Unefunge};
use funge_core::vm::host::{Host, MemoryHost, Permission, Reply, Request};
use funge_core::vm::{Options, Stop};

use crate::{assert_output, create_limited_options, emit_load, load_vm};

/// Has one file, one environment variable, and a clock fixed at 2001-09-09 01:46:40.25 UTC.
#[derive(Default)]
struct MockHost {
    file: Vec<u8>,
    output: String,
    environment_request_count: usize,
}

impl Host for MockHost {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.output += str::from_utf8(bytes).unwrap();
        Ok(())
    }

    fn read(&mut self, _: &mut Vec<u8>) -> Result<(), Stop> {
        Ok(())
    }

    fn request(&mut self, request: Request<'_>) -> Result<Reply, Stop> {
        Ok(match request {
            Request::Clock | Request::MonotonicClock => Reply::Number(1_000_000_000_250_000),
            Request::UtcOffset => Reply::Number(-2 * 3600),
            Request::Environment => {
                self.environment_request_count += 1;
                Reply::Bytes(b"K=v\0".into())
            }
            Request::ReadFile { .. } => Reply::Bytes(self.file.clone()),
            Request::WriteFile { bytes, .. } => {
                self.file = bytes.into();
                Reply::Success
            }
            _ => Reply::Failed,
        })
    }
}

fn create_permissive_options() -> Options {
    let arguments = vec![b"p".into(), b"ab".into()];
    Options {
        permissions: Permission::ALL.into_iter().collect(),
        arguments,
        ..create_limited_options()
    }
}

/// Returns the final host state, and the stack with its top first.
#[track_caller]
fn run_program(language: Language, program: &str, file: &str) -> (MockHost, Vec<i64>) {
    let mut host = MockHost { file: file.into(), ..MockHost::default() };
    let mut vm = load_vm(language, program, create_permissive_options());
    assert_eq!(vm.run(&mut host), Stop::Exited(0));
    (host, vm.thread.stack.iter().rev().collect())
}

#[test]
fn y_pushes_all_items_in_order() {
    let (_, stack) = run_program(Befunge98, "781{0y@\n z", "");
    assert_eq!(stack[..2], [15, 8]);
    assert_eq!(stack[4..9], [1, std::path::MAIN_SEPARATOR as i64, 2, 0, 0]);
    assert_eq!(stack[9..19], [0, 5, 0, 1, 0, 4, 0, 0, 1, 6]);
    assert_eq!(stack[19..24], [101 << 16 | 9 << 8 | 9, 1 << 16 | 46 << 8 | 40, 2, 1, 3]);
    assert_eq!(stack[24..], b"p\0ab\0\0\0K=v\0\0\x08".map(i64::from));
}

#[test]
fn y_with_operand_picks_item_at_index() {
    for language in [Unefunge, Befunge98, Trefunge] {
        let (_, items) = run_program(language, "56 0{7891{00*0+y@", "");
        for index in 1..=items.len() + 1 {
            let program = format!("56 0{{7891{{{}9*{}+y@", index / 9, index % 9);
            let expected = [items.get(index - 1).copied().unwrap_or(0), 9];
            assert_eq!(run_program(language, &program, "").1, expected, "{program}");
        }
    }
}

#[test]
fn y_requests_environment_once_and_only_with_permission() {
    assert_eq!(run_program(Befunge98, "0y0y0y@", "").0.environment_request_count, 1);
    let mut host = MockHost::default();
    load_vm(Befunge98, "0y@", create_limited_options()).run(&mut host);
    assert_eq!(host.environment_request_count, 0);
    assert_output("1y.5y.@", "1 0 ");
}

#[test]
fn unseeded_run_stops_at_invocation_dependent_values() {
    let get_stop = |program: &str| {
        let options = Options { is_invocation_independent: true, ..create_permissive_options() };
        load_vm(Befunge98, program, options).run(&mut MemoryHost::default())
    };
    for program in ["0y@", "1y@", "5y@", "6y@", "46*y@", "ff*y@", &emit_load("FILE")] {
        assert_eq!(get_stop(program), Stop::NeedsHost, "{program}");
    }
    for program in ["2y@", "7y@", "ay@", "f4+y@", "f8+y@"] {
        assert_eq!(get_stop(program), Stop::Exited(0), "{program}");
    }
}

#[test]
fn i_loads_file_with_any_line_ending_or_bom() {
    for file in ["ab\n c d", "ab\r\n c d\r\n", "\u{feff}ab\r c d\r"] {
        let (host, stack) = run_program(Befunge98, "'#06p 050 0'fi 05g,06g,36g,@", file);
        assert_eq!((&*host.output, stack), ("a#d", vec![5, 0, 2, 4]));
    }
    let (host, stack) = run_program(Befunge98, "051 0'fi 15g.@", "a\nb");
    assert_eq!((&*host.output, stack), ("10 ", vec![5, 0, 1, 3]));
    assert_eq!(run_program(Trefunge, "0090 0'fi 01ag@", "a\x0c\nb").1, [98, 9, 0, 0, 2, 2, 1]);
}

#[test]
fn o_writes_region_and_optionally_trims() {
    let get_written_file = |language, program| run_program(language, program, "").0.file;
    assert_eq!(get_written_file(Befunge98, "33010 0'fo@\nab\n c"), b"ab \n c \n   \n");
    assert_eq!(get_written_file(Befunge98, "33011 0'fo@\nab\n c"), b"ab\n c");
    assert_eq!(get_written_file(Trefunge, "2220011 0'fo@\x0ca\x0c\nb"), b"a\x0c\nb");
    assert_eq!(get_written_file(Unefunge, "300 0'fo@"), b"300\n");
}

#[test]
fn time_and_hrti_read_host_clock() {
    let read_time =
        |code: &str| run_program(Befunge98, &format!("{}{code}@", emit_load("TIME")), "").1;
    assert_eq!(read_time("GYODHMSFW"), [1, 251, 40, 46, 1, 9, 9, 2001]);
    assert_eq!(read_time("DH"), [23, 8]);
    assert_eq!(run_program(Befunge98, &format!("{}MTS@", emit_load("HRTI")), "").1, [250_000, 0]);
}

#[test]
fn turt_draws_only_with_pen_down() {
    let program = format!("{}fN 5F 1P ff*C 9a*R aF 0P 3B Q I@", emit_load("TURT"));
    let (host, stack) = run_program(Befunge98, &program, "");
    assert_eq!(stack, [7, 5]);
    let svg = String::from_utf8(host.file).unwrap();
    assert!(svg.contains(r##"fill="#00000f""##), "{svg}");
    assert!(svg.ends_with("<path d=\"M5.00 0.00L5.00 10.00\" stroke=\"#0000e1\"/>\n</svg>\n"));
}
