//! Compiles a basic or extended POSIX pattern to a [`Program`], in one pass without recursion.
//!
//! Patterns that POSIX leaves undefined behave as in the GNU C library, which adds escapes such as
//! `\|`, `\+`, `\?`, `\w`, `\s` and `\b`.

use super::bracket;
use super::program::{Anchor, ByteSet, Error, Op, Program, Syntax, is_space, is_word_byte};

/// The maximum count in braces; `RE_DUP_MAX` of the GNU C library.
const MAX_REPEAT_COUNT: usize = 0x7fff;
/// The maximum number of instructions written or moved, since nested counts multiply.
const MAX_OPERATION_COUNT: usize = 1 << 19;

/// Compiles `pattern`. Also returns the cost, in instructions written or moved.
pub(super) fn compile(pattern: &[u8], syntax: Syntax) -> (Result<Program, Error>, usize) {
    let ops = Vec::with_capacity(pattern.len().min(MAX_OPERATION_COUNT));
    let mut compiler = Compiler {
        rest: pattern,
        program: Program { syntax, ops, ..Program::default() },
        group: Group::default(),
        enclosing_groups: Vec::new(),
        previous: PreviousToken::Start,
        closed_groups: 0,
        operation_count: 0,
    };
    (compiler.run().map(|()| compiler.program), compiler.operation_count)
}

struct Compiler<'a> {
    rest: &'a [u8],
    program: Program,
    /// The innermost open group; the whole pattern is group 0.
    group: Group,
    enclosing_groups: Vec<Group>,
    previous: PreviousToken,
    /// A bit mask of the groups that a back reference at the current offset may refer to.
    closed_groups: u16,
    operation_count: usize,
}

#[derive(Default)]
struct Group {
    group_index: usize,
    start: usize,
    branch_start: usize,
    /// The indices of the jumps that end the previous alternatives.
    exit_jumps: Vec<usize>,
    closed_before: u16,
    closed_in_branches: u16,
}

/// The kind of the previous token, which determines how `*` and `^` are parsed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PreviousToken {
    Start,
    Anchor,
    /// A repeatable operand, whose instructions start at this index.
    Atom(usize),
    Repetition(usize),
}

impl Compiler<'_> {
    fn run(&mut self) -> Result<(), Error> {
        while let Some(&first) = self.rest.split_off_first() {
            self.previous = match first {
                b'\\' => {
                    let byte = *self.rest.split_off_first().ok_or(Error::TrailingBackslash)?;
                    self.compile_escaped(byte)?
                }
                _ => self.compile_unescaped(first)?,
            };
            self.charge_operations(1)?;
        }
        self.end_alternatives();
        if self.enclosing_groups.is_empty() { Ok(()) } else { Err(Error::UnbalancedParenthesis) }
    }

    fn compile_unescaped(&mut self, byte: u8) -> Result<PreviousToken, Error> {
        let Syntax { is_extended, is_multiline: is_by_lines, .. } = self.program.syntax;
        Ok(match byte {
            b'(' | b')' | b'|' | b'{' | b'+' | b'?' if is_extended => {
                self.compile_operator(byte)?
            }
            b'*' => self.compile_operator(byte)?,
            b'.' => self.emit_set(ByteSet::from_iter(is_by_lines.then_some(b'\n')).complement()),
            b'[' => {
                let set = bracket::parse_bracket(&mut self.rest, self.program.syntax)?;
                self.emit_set(set)
            }
            b'^' if is_extended || self.previous == PreviousToken::Start => {
                self.emit_anchor(Anchor::LineStart)
            }
            b'$' if is_extended || matches!(self.rest, [] | [b'\\', b')' | b'|', ..]) => {
                self.emit_anchor(Anchor::LineEnd)
            }
            _ => self.emit_literal(byte),
        })
    }

    fn compile_escaped(&mut self, byte: u8) -> Result<PreviousToken, Error> {
        let make_class = |is_member: fn(&u8) -> bool| {
            let set: ByteSet = (0..=127).filter(is_member).collect();
            if byte.is_ascii_uppercase() { set.complement() } else { set }
        };
        Ok(match byte {
            b'(' | b')' | b'|' | b'{' | b'+' | b'?' if !self.program.syntax.is_extended => {
                self.compile_operator(byte)?
            }
            b'1'..=b'9' => {
                let group = byte - b'0';
                if self.closed_groups & 1 << group == 0 {
                    return Err(Error::UnknownGroup);
                }
                self.program.referenced_groups |= 1 << group;
                self.emit_atom(Op::BackReference(group))
            }
            b'w' | b'W' => self.emit_set(make_class(is_word_byte)),
            b's' | b'S' => self.emit_set(make_class(is_space)),
            b'`' => self.emit_anchor(Anchor::TextStart),
            b'\'' => self.emit_anchor(Anchor::TextEnd),
            b'<' => self.emit_anchor(Anchor::WordStart),
            b'>' => self.emit_anchor(Anchor::WordEnd),
            b'b' => self.emit_anchor(Anchor::WordBoundary),
            b'B' => self.emit_anchor(Anchor::NotWordBoundary),
            _ => self.emit_literal(byte),
        })
    }

    fn compile_operator(&mut self, byte: u8) -> Result<PreviousToken, Error> {
        let is_extended = self.program.syntax.is_extended;
        match (byte, self.previous) {
            (b'(', _) => Ok(self.open_group()),
            (b')', _) => match self.enclosing_groups.pop() {
                Some(enclosing_group) => Ok(self.close_group(enclosing_group)),
                None if is_extended => Ok(self.emit_literal(byte)),
                None => Err(Error::UnbalancedParenthesis),
            },
            (b'|', _) => self.begin_alternative(),
            (b'*' | b'{', PreviousToken::Repetition(_)) if !is_extended => {
                Err(Error::NothingToRepeat)
            }
            (_, PreviousToken::Atom(start) | PreviousToken::Repetition(start)) => {
                let (min, max) = match byte {
                    b'*' => (0, None),
                    b'+' => (1, None),
                    b'?' => (0, Some(1)),
                    _ => self.parse_bounds()?,
                };
                self.emit_repetition(start, min, max)
            }
            _ if is_extended || byte == b'{' => Err(Error::NothingToRepeat),
            _ => Ok(self.emit_literal(byte)),
        }
    }

    fn open_group(&mut self) -> PreviousToken {
        self.program.group_count += 1;
        let (group_index, start) = (self.program.group_count, self.program.ops.len());
        self.program.ops.push(Op::Save(2 * group_index as u32));
        let (branch_start, closed_before) = (start + 1, self.closed_groups);
        let group = Group { group_index, start, branch_start, closed_before, ..Group::default() };
        self.enclosing_groups.push(std::mem::replace(&mut self.group, group));
        PreviousToken::Start
    }

    fn close_group(&mut self, enclosing_group: Group) -> PreviousToken {
        self.end_alternatives();
        let Group { group_index, start, .. } = std::mem::replace(&mut self.group, enclosing_group);
        self.program.ops.push(Op::Save(2 * group_index as u32 + 1));
        self.closed_groups |= 1_u16.unbounded_shl(group_index as u32);
        PreviousToken::Atom(start)
    }

    fn begin_alternative(&mut self) -> Result<PreviousToken, Error> {
        let length = self.program.ops.len() - self.group.branch_start;
        self.charge_operations(length)?;
        let (ops, group) = (&mut self.program.ops, &mut self.group);
        ops.insert(group.branch_start, Op::SplitPreferNext(length as i32 + 2));
        group.exit_jumps.push(ops.len());
        ops.push(Op::Jump(0));
        group.branch_start = ops.len();
        group.closed_in_branches |= std::mem::replace(&mut self.closed_groups, group.closed_before);
        Ok(PreviousToken::Start)
    }

    fn end_alternatives(&mut self) {
        let ops = &mut self.program.ops;
        for exit in self.group.exit_jumps.drain(..) {
            ops[exit] = Op::Jump((ops.len() - exit) as i32);
        }
        self.closed_groups |= self.group.closed_in_branches;
    }

    /// Parses `m}`, `m,}`, `m,n}` or `,n}`.
    fn parse_bounds(&mut self) -> Result<(usize, Option<usize>), Error> {
        let closing_delimiter: &[u8] = if self.program.syntax.is_extended { b"}" } else { b"\\}" };
        let length =
            self.rest.windows(closing_delimiter.len()).position(|bytes| bytes == closing_delimiter);
        let (content, remainder) = self.rest.split_at(length.ok_or(Error::UnclosedBrace)?);
        self.rest = &remainder[closing_delimiter.len()..];
        let parse_count = |digits: &str| {
            let parsed = digits.parse().ok().filter(|&it| it <= MAX_REPEAT_COUNT);
            parsed.filter(|_| !digits.starts_with('+')).ok_or(Error::InvalidCount)
        };
        let parse_optional_count =
            |digits: &str| (!digits.is_empty()).then(|| parse_count(digits)).transpose();
        let content = str::from_utf8(content).map_err(|_| Error::InvalidCount)?;
        let (min, max) = match content.split_once(',') {
            Some((min, max)) => {
                (parse_optional_count(min)?.unwrap_or(0), parse_optional_count(max)?)
            }
            None => (parse_count(content)?, parse_optional_count(content)?),
        };
        if max.is_some_and(|max| max < min) { Err(Error::InvalidCount) } else { Ok((min, max)) }
    }

    /// `x{2,4}` becomes `xx(xx?)?`. `x*` becomes `(x+)?`, so that an empty `x` matches once.
    fn emit_repetition(
        &mut self,
        start: usize,
        min: usize,
        max: Option<usize>,
    ) -> Result<PreviousToken, Error> {
        let operand = self.program.ops.split_off(start);
        let copy_count = max.unwrap_or(min.max(1));
        self.charge_operations((operand.len() + 2).saturating_mul(copy_count))?;
        let ops = &mut self.program.ops;
        (0..min).for_each(|_| ops.extend_from_slice(&operand));
        let mut skip_indices = Vec::new();
        for copy_index in min..copy_count {
            skip_indices.push(ops.len());
            ops.push(Op::SplitPreferNext(0));
            ops.extend_from_slice(&operand);
            // An optional iteration must not overwrite the group with an empty match.
            if let (1.., Some(&Op::Save(slot))) = (copy_index, operand.first()) {
                ops.push(Op::AssertProgress(slot));
            }
        }
        ops.extend(max.is_none().then_some(Op::SplitPreferJump(-(operand.len() as i32))));
        for skip_index in skip_indices {
            ops[skip_index] = Op::SplitPreferNext((ops.len() - skip_index) as i32);
        }
        Ok(PreviousToken::Repetition(start))
    }

    fn emit_literal(&mut self, byte: u8) -> PreviousToken {
        match self.program.syntax.ignores_case && byte.is_ascii_alphabetic() {
            true => self.emit_set(
                [byte.to_ascii_lowercase(), byte.to_ascii_uppercase()].into_iter().collect(),
            ),
            false => self.emit_atom(Op::Byte(byte)),
        }
    }

    fn emit_set(&mut self, set: ByteSet) -> PreviousToken {
        self.program.sets.push(set);
        self.emit_atom(Op::Set(self.program.sets.len() as u32 - 1))
    }

    fn emit_atom(&mut self, op: Op) -> PreviousToken {
        self.program.ops.push(op);
        PreviousToken::Atom(self.program.ops.len() - 1)
    }

    fn emit_anchor(&mut self, anchor: Anchor) -> PreviousToken {
        self.program.ops.push(Op::Assert(anchor));
        PreviousToken::Anchor
    }

    fn charge_operations(&mut self, operation_count: usize) -> Result<(), Error> {
        self.operation_count =
            self.operation_count.saturating_add(operation_count).min(MAX_OPERATION_COUNT);
        if self.operation_count < MAX_OPERATION_COUNT { Ok(()) } else { Err(Error::TooLarge) }
    }
}
