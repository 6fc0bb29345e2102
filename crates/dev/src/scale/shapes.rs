//! Generated inputs, each a worst case for some component of funge.

use std::io;
use std::path::{Path, PathBuf};

pub struct Shape {
    pub name: &'static str,
    extension: &'static str,
    generator: Generator,
}

enum Generator {
    /// Generates one program with approximately the given cell count.
    Program(fn(usize) -> String),
    /// A directory with one small program per 100 cells.
    Files,
}

pub struct Input {
    /// A program file or a directory of programs.
    pub path: PathBuf,
    pub cell_count: usize,
}

const fn define_shape(
    name: &'static str,
    extension: &'static str,
    generator: fn(usize) -> String,
) -> Shape {
    Shape { name, extension, generator: Generator::Program(generator) }
}

pub const SHAPES: [Shape; 20] = [
    Shape { name: "files", extension: "bf", generator: Generator::Files },
    define_shape("long-row", "b98", |cell_count| "12+$".repeat(cell_count / 4) + "@ \n"),
    define_shape("many-rows", "b98", |cell_count| {
        "v\n".to_owned() + &"1 \n$\n".repeat(cell_count / 2) + "@\n"
    }),
    define_shape("sparse", "b98", |cell_count| {
        format!("v{}1\n{}@\n", " ".repeat(cell_count), "\n".repeat(cell_count))
    }),
    define_shape("zigzag", "b98", |cell_count| generate_zigzag("12+$", 2000, cell_count / 1000)),
    define_shape("random", "b98", |cell_count| generate_grid("?", cell_count)),
    define_shape("puts", "b98", |cell_count| generate_square_zigzag("p", cell_count)),
    define_shape("input-puts", "bf", |cell_count| {
        add_wide_directive(generate_square_zigzag("~~~p", cell_count))
    }),
    define_shape("gets", "bf", |cell_count| {
        add_wide_directive(generate_square_zigzag("~~g$", cell_count))
    }),
    define_shape("branches", "bf", |cell_count| {
        add_wide_directive(generate_square_zigzag("~#@_", cell_count))
    }),
    define_shape("letters", "bf", |cell_count| {
        add_wide_directive(generate_square_zigzag("hello", cell_count))
    }),
    define_shape("pops", "b98", |cell_count| generate_square_zigzag("$", cell_count)),
    define_shape("dead-words", "b98", |cell_count| {
        "@\n".to_owned() + &generate_grid("some words ", cell_count)
    }),
    define_shape("dead-code", "b98", |cell_count| {
        "@\n".to_owned() + &generate_grid(">:#,_@     ", cell_count)
    }),
    define_shape("non-ascii", "bf", |cell_count| {
        add_wide_directive(generate_square_zigzag("1é\u{a0}$\t", cell_count))
    }),
    define_shape("non-ascii-row", "b98", |cell_count| "\"é\"0/$".repeat(cell_count / 7) + "@\n"),
    define_shape("threads", "b98", |cell_count| generate_square_zigzag("#@t", cell_count)),
    define_shape("vector-delta", "b98", |cell_count| {
        format!("f:*:*:*{}0x\n", r":1+0\".repeat(cell_count / 5))
    }),
    define_shape("directives", "b98", |cell_count| {
        "@\n".to_owned() + &"funge: allow(no-exits)\n".repeat(cell_count / 22)
    }),
    define_shape("noise", "b98", generate_noise),
];

impl Shape {
    /// Writes the input into `directory`, with an empty `.out` file for each program.
    pub fn write_input(&self, directory: &Path, cell_count: usize) -> io::Result<Input> {
        let write_program = |path: PathBuf, text: String| {
            std::fs::write(path.with_extension("out"), "")?;
            let path = path.with_extension(self.extension);
            std::fs::write(&path, text).map(|()| path)
        };
        let path = match self.generator {
            Generator::Program(generator) => {
                write_program(directory.join(self.name), generator(cell_count))?
            }
            Generator::Files => {
                for index in 0..cell_count / 100 {
                    let parent = directory.join((index / 100).to_string());
                    std::fs::create_dir_all(&parent)?;
                    write_program(parent.join(index.to_string()), generate_small_program(index))?;
                }
                directory.to_owned()
            }
        };
        Ok(Input { path, cell_count })
    }
}

/// A countdown with a comment and trailing blanks. It divides by zero if `index % 10 == 0`.
fn generate_small_program(index: usize) -> String {
    let divisor = index % 10;
    format!("&\"{index}\"${divisor}/$ 9>1-:v  \n{}^   _@\n\nCounts down.\n", {
        " ".repeat(index.to_string().len() + 9)
    })
}

fn add_wide_directive(text: String) -> String {
    text + "funge: dialect=93-wide\n"
}

fn generate_grid(pattern: &str, cell_count: usize) -> String {
    (pattern.repeat(cell_count.isqrt() / pattern.len()) + "\n").repeat(cell_count.isqrt())
}

fn generate_square_zigzag(pattern: &str, cell_count: usize) -> String {
    generate_zigzag(pattern, cell_count.isqrt(), cell_count.isqrt())
}

/// Generates one path that repeats `pattern` along each row, alternately east and west.
fn generate_zigzag(pattern: &str, width: usize, height: usize) -> String {
    let east_row = pattern.repeat((width - 2) / pattern.len());
    let west_row: String = east_row.chars().rev().collect();
    format!(">{east_row}v\nv{west_row}<\n").repeat(height.div_ceil(2)) + "@\n"
}

/// Generates random printable cells, excluding `@`, `q` and `t`.
fn generate_noise(cell_count: usize) -> String {
    let alphabet: Vec<char> = (' '..='~').filter(|cell| !"@qt".contains(*cell)).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let cell = |cell| if cell == '\n' { cell } else { alphabet[rng.usize(..alphabet.len())] };
    generate_grid(".", cell_count).chars().map(cell).collect()
}
