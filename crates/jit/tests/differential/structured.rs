//! Generates structured Funge-98: loops, conditionals, subroutines, blocks, strings and threads.
//! Each routine is one row, with its back edges and branch paths in the rows below.

use fastrand::Rng;

const MAX_NESTING_DEPTH: usize = 3;
const ROWS_PER_ROUTINE: usize = MAX_NESTING_DEPTH + 1;
/// Fingerprints and snippets that use them. SUBR is loaded last, so it shadows their bindings.
const FINGERPRINTS: [(&str, &[&str]); 8] = [
    ("FRTH", &["D$", "2P$", "1L1L", "2L2L2L", ":3%P$", "D3%+7%1+", "02-L2L"]),
    ("STRN", &[":SV$", r#"0"ab"0"cd"N$V$V$"#, ":S0¶P0¶GV$", r#"0"b"0"abc"F2LD"#, "0¶G", ":S12MV$"]),
    ("TOYS", &[":N$", "2N$", ":43 0¶S", "0¶32 4¶K", "22 0¶G22 1¶F", ":B$2/", "L$", "0¶22 9¶M"]),
    ("INDV", &["01¶P", "0¶G$", "0¶V$$"]),
    ("ORTH", &[":Zz", ":3E$", "00G$", "1V"]),
    ("JSTR", &["::10 0¶2P", "10 0¶2G$$$"]),
    ("MODU", &[":7M$", ":3U$"]),
    ("FIXP", &["9D$", ":Q$", ":S$"]),
];

#[derive(Clone, Copy)]
pub struct GeneratorOptions {
    /// A loop runs at most `15 * loop_scale` iterations.
    pub loop_scale: u8,
    /// Whether statements may unbalance the stack or leave the structured control flow.
    pub allows_unbalanced: bool,
}

struct Generator<'a> {
    rng: &'a mut Rng,
    options: GeneratorOptions,
    snippets: &'static [&'static str],
    rows: Vec<Vec<u8>>,
    /// The row of the current routine.
    current_row: usize,
    /// The rows of the subroutines that the current routine may call.
    callees: Vec<usize>,
    /// Code that pushes the row index of the thread's variables.
    data_row: String,
    /// Whether the storage offset is known to be zero.
    has_zero_offset: bool,
}

pub fn generate_program(rng: &mut Rng, options: GeneratorOptions) -> String {
    let (fingerprint, snippets) = FINGERPRINTS[rng.usize(..FINGERPRINTS.len())];
    let thread_count = if rng.u8(..3) == 0 { rng.usize(2..5) } else { 1 };
    let (subroutine_count, shares_data) = (rng.usize(..4), rng.u8(..4) == 0);
    let get_row = |routine: usize| 2 + routine * ROWS_PER_ROUTINE;
    let mut generator = Generator {
        rng,
        options,
        snippets,
        rows: vec![Vec::new(); get_row(thread_count + subroutine_count)],
        current_row: 0,
        callees: Vec::new(),
        data_row: String::new(),
        has_zero_offset: true,
    };
    for name in [fingerprint, "SUBR"] {
        generator.emit_code(&format!("\"{}\"4($$", name.chars().rev().collect::<String>()));
    }
    // Grows the dense array over the data rows before any thread starts.
    generator.emit_code("00'2 01-*p0f'<01-*p");
    for thread in 1..thread_count {
        let jump = format!(">0{}J", encode_number(get_row(thread)));
        let column = generator.get_column() + 1;
        (column..).zip(jump.bytes()).for_each(|(x, byte)| generator.set_cell(x, 1, byte));
        generator.emit_code(&format!("#vt{:1$}", "", jump.len()));
    }
    generator.emit_code(&format!("0{}J", encode_number(get_row(0))));
    for routine in 0..thread_count + subroutine_count {
        let data_index = if shares_data { 0 } else { routine.min(thread_count) };
        generator.data_row = format!("0'{}-", char::from(b'2' + 2 * data_index as u8));
        generator.callees =
            (thread_count.max(routine + 1)..thread_count + subroutine_count).map(get_row).collect();
        (generator.current_row, generator.has_zero_offset) =
            (get_row(routine), routine < thread_count);
        if routine < thread_count {
            generator.emit_main_routine();
        } else {
            generator.emit_subroutine();
        }
    }
    let rows = generator.rows.iter().map(|row| String::from_utf8_lossy(row));
    rows.collect::<Vec<_>>().join("\n")
}

fn encode_number(value: usize) -> String {
    match value {
        0..16 => format!("{value:x}"),
        _ => format!("{}f*{:x}+", encode_number(value / 15), value % 15),
    }
}

/// Each statement expects one value on the stack, and preserves the stack depth.
impl Generator<'_> {
    /// The routine wraps around and repeats, unless it ends its thread.
    fn emit_main_routine(&mut self) {
        self.emit_code("7");
        self.emit_loop(MAX_NESTING_DEPTH);
        let ends_thread = self.options.allows_unbalanced && self.rng.u8(..4) == 0;
        self.emit_code(if ends_thread { "@" } else { "$" });
    }

    /// The subroutine takes one argument and returns one value.
    fn emit_subroutine(&mut self) {
        let has_block = self.rng.bool();
        self.emit_code(if has_block { "1{" } else { "" });
        if self.rng.u8(..3) == 0 {
            self.emit_code("5%:0`!#v_");
            self.set_cell(self.get_column() - 2, MAX_NESTING_DEPTH, b'>');
            self.emit_code(&format!(":1-0{}1C+>", encode_number(self.current_row)));
            self.set_cell(self.get_column() - 1, MAX_NESTING_DEPTH, b'^');
        }
        self.emit_statements(MAX_NESTING_DEPTH - 1);
        self.emit_code(if has_block { "1}1R" } else { "1R" });
    }

    fn emit_statements(&mut self, depth: usize) {
        (0..self.rng.usize(1..5)).for_each(|_| self.emit_statement(depth));
    }

    fn emit_statement(&mut self, depth: usize) {
        match self.rng.u8(..20) {
            0..2 if depth > 0 => self.emit_loop(depth),
            2..5 if depth > 0 => self.emit_conditional(depth),
            5..7 => self.emit_block(depth),
            7..10 if !self.callees.is_empty() => {
                let row =
                    encode_number(*self.rng.choice(&self.callees).expect("`callees` is not empty"));
                self.emit_code(&format!(":0{row}1C$"));
            }
            10..13 => {
                let snippet = self.choose_item(self.snippets);
                let is_unbalanced = ["0¶G", "D3%+7%1+", "01¶P"].contains(&snippet);
                self.emit_code(if is_unbalanced && !self.options.allows_unbalanced {
                    ":$"
                } else {
                    snippet
                });
            }
            13 if self.has_zero_offset => {
                // Overwrites the digit or blank that is executed next.
                let value_code = self.choose_item(&[":9%'0+", ":2%'Z*' +", "'z"]);
                let target = format!(
                    "{}{}p",
                    encode_number(self.get_column() + 40),
                    encode_number(self.current_row)
                );
                self.emit_code(&format!("{:40}", format!("{value_code}{target}")));
                self.emit_code(if value_code.contains('9') { "5$" } else { "z" });
            }
            14 if self.options.allows_unbalanced => {
                let unbalanced_snippet = self.choose_item(&[
                    "$",
                    ":",
                    "n",
                    "1u",
                    "03-u",
                    "0}",
                    "02-{",
                    "&",
                    "~",
                    ":.",
                    ":,",
                    "#@t",
                    "r",
                    "O",
                    "A",
                    "0R",
                    "2C",
                    ":{",
                    ":u",
                    "f3+y",
                    "\"RBUS\"4)",
                    "f{",
                    "2k{",
                    "02-}",
                    "3}",
                ]);
                self.emit_code(unbalanced_snippet);
            }
            _ => {
                let snippet = self.choose_item(&[
                    ":§¶p",
                    "§¶g1+§¶p",
                    "§¶g$",
                    "::f%¶p",
                    ":f%¶g$",
                    ":3*7%$",
                    ";note;",
                    "  ",
                    ":2%jz",
                    "2kz",
                    r#""ab"$$"#,
                    ":'d*:*¶g$",
                    "' §¶p",
                    "f3+y$",
                    ":§¶g+'d%§¶p",
                ]);
                self.emit_code(snippet);
            }
        }
    }

    fn emit_loop(&mut self, depth: usize) {
        let (iteration_count, loop_scale) =
            (self.rng.usize(2..16), self.rng.u8(1..=self.options.loop_scale));
        self.emit_code(&format!(
            "{}{}*",
            encode_number(iteration_count),
            encode_number(loop_scale.into())
        ));
        self.set_cell(self.get_column(), depth, b'^');
        self.emit_code(">");
        self.emit_statements(depth - 1);
        self.emit_code("1-:#v_$");
        self.set_cell(self.get_column() - 3, depth, b'<');
    }

    fn emit_conditional(&mut self, depth: usize) {
        let condition = self.choose_item(&[":2%", ":5%", ":7`", "§¶g2%", "::*7%3`"]);
        self.emit_code(&format!("{condition}#v_"));
        self.set_cell(self.get_column() - 2, depth, b'>');
        self.emit_statements(depth - 1);
        self.set_cell(self.get_column(), depth, b'^');
        self.emit_code(">");
    }

    fn emit_block(&mut self, depth: usize) {
        let (begin, end) = self.choose_item(&[
            ("1{", "1}"),
            (":1{", "0}"),
            ("0{3u:03-u$7", "0}"),
            ("::3{", "3}$$"),
            ("02-{5", "02-}"),
            ("1{1u01-u", "1}"),
        ]);
        let had_zero_offset = std::mem::take(&mut self.has_zero_offset);
        self.emit_code(begin);
        self.emit_statement(depth);
        self.emit_code(end);
        self.has_zero_offset = had_zero_offset;
    }

    /// Appends `code`, replacing `§` with a random variable's column and `¶` with `data_row`.
    fn emit_code(&mut self, code: &str) {
        let code = code.replace('§', &self.rng.u8(..4).to_string()).replace('¶', &self.data_row);
        self.rows[self.current_row].extend(code.bytes());
    }

    fn set_cell(&mut self, x: usize, row_offset: usize, byte: u8) {
        let row = &mut self.rows[self.current_row + row_offset];
        row.resize(row.len().max(x + 1), b' ');
        row[x] = byte;
    }

    fn get_column(&self) -> usize {
        self.rows[self.current_row].len()
    }

    fn choose_item<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }
}
