//! The instruction table, from which decoding, hover, completion and the docs are derived.

use super::{Permission, Signature};
use crate::Language;

/// The operation that a cell decodes to; [`crate::vm::step`] defines the semantics of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `0` to `9`.
    Digit,
    /// `a` to `f`.
    HexDigit,
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `%`
    Remainder,
    /// `!`
    Not,
    /// `` ` ``
    Greater,
    /// `>`
    East,
    /// `<`
    West,
    /// `^`
    North,
    /// `v`
    South,
    /// `h`
    High,
    /// `l`
    Low,
    /// `?`
    Random,
    /// `[`
    TurnLeft,
    /// `]`
    TurnRight,
    /// `r`
    Reflect,
    /// `x`
    SetDelta,
    /// `_`
    EastWestIf,
    /// `|`
    NorthSouthIf,
    /// `m`
    HighLowIf,
    /// `w`
    Compare,
    /// `#`
    Bridge,
    /// `j`
    Jump,
    /// `;`
    JumpOver,
    /// `k`
    Iterate,
    /// `z` or a blank.
    NoOp,
    /// `@`
    Stop,
    /// `q`
    Quit,
    /// `t`
    Split,
    /// `"`
    Quote,
    /// `'`
    FetchCharacter,
    /// `s`
    StoreCharacter,
    /// `:`
    Duplicate,
    /// `\`
    Swap,
    /// `$`
    Discard,
    /// `n`
    Clear,
    /// `{`
    BeginBlock,
    /// `}`
    EndBlock,
    /// `u`
    UnderStack,
    /// `g`
    Get,
    /// `p`
    Put,
    /// `.`
    OutputNumber,
    /// `,`
    OutputCharacter,
    /// `&`
    InputNumber,
    /// `~`
    InputCharacter,
    /// `i`
    InputFile,
    /// `o`
    OutputFile,
    /// `=`
    Execute,
    /// `y`
    SystemInfo,
    /// `(`
    Load,
    /// `)`
    Unload,
    /// `A` to `Z` in Funge-98, whose semantics a fingerprint binds.
    FingerprintInstruction,
    /// A value that is not an instruction of the language.
    Unknown,
}

/// The categories by which instructions are highlighted and listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Pushes a constant.
    Number,
    /// Computes a value from its operands.
    Arithmetic,
    /// Changes the delta unconditionally.
    Direction,
    /// Selects the delta by a test or at random.
    Branch,
    /// Skips or repeats cells, or starts or ends threads.
    Flow,
    /// Pushes the program's text.
    String,
    /// Manipulates the stack or the stack stack.
    Stack,
    /// Reads or writes a cell.
    Storage,
    /// Uses standard input or output.
    InputOutput,
    /// Uses files, processes, system information or fingerprints.
    System,
}

/// The languages in which an instruction exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Availability {
    /// Whether Befunge-93 lacks the instruction.
    pub requires_98: bool,
    /// The minimum number of dimensions.
    pub min_dimensions: usize,
}

/// One entry of [`INSTRUCTIONS`].
#[derive(Debug, PartialEq, Eq)]
pub struct Instruction {
    /// The ASCII character that encodes the instruction.
    pub character: char,
    /// The operation that `character` decodes to.
    pub op: Op,
    /// The title in hover and in the reference, such as "Go east".
    pub name: &'static str,
    /// The operands and results.
    pub signature: Signature,
    /// The signature in Forth notation, for display.
    pub effect: &'static str,
    /// Whether it can fail in Funge-98, which reflects the IP.
    pub may_reflect: bool,
    /// The permission without which it reflects.
    pub permission: Option<Permission>,
    /// The category for highlighting and listing.
    pub kind: Kind,
    /// The languages that have the instruction.
    pub availability: Availability,
    /// The plain-text explanation in hover and in the reference.
    pub description: &'static str,
}

impl Instruction {
    /// The table entry for the value `cell`, in any language.
    pub fn lookup(cell: i64) -> Option<&'static Self> {
        *INSTRUCTIONS_BY_CHARACTER.get(usize::try_from(cell).ok()?)?
    }

    /// The first entry for `op`. Panics for [`Op::FingerprintInstruction`] and [`Op::Unknown`].
    pub fn from_op(op: Op) -> &'static Self {
        INSTRUCTIONS.iter().find(|it| it.op == op).expect("INSTRUCTIONS has an entry for `op`")
    }

    /// Whether it reads input or writes output.
    pub fn is_input_or_output(&self) -> bool {
        self.kind == Kind::InputOutput
    }

    /// Whether `language` has this instruction.
    pub const fn is_available_in(&self, language: Language) -> bool {
        (language.is_98() || !self.availability.requires_98)
            && language.dimension_count() >= self.availability.min_dimensions
    }
}

impl Op {
    /// Returns [`Self::Unknown`] if `cell` is not an instruction of `language`.
    #[inline]
    pub fn decode(cell: i64, language: Language) -> Self {
        match usize::try_from(cell) {
            Ok(index @ 0..128) => DECODE_TABLES[language as usize][index],
            _ => Self::Unknown,
        }
    }
}

static INSTRUCTIONS_BY_CHARACTER: [Option<&Instruction>; 128] = {
    let (mut table, mut entry_index) = ([None; 128], 0);
    while entry_index < INSTRUCTIONS.len() {
        table[INSTRUCTIONS[entry_index].character as usize] = Some(&INSTRUCTIONS[entry_index]);
        entry_index += 1;
    }
    table
};

static DECODE_TABLES: [[Op; 128]; Language::ALL.len()] = {
    let mut tables = [[Op::Unknown; 128]; Language::ALL.len()];
    let mut language_index = 0;
    while language_index < tables.len() {
        let language = Language::ALL[language_index];
        let mut entry_index = 0;
        while entry_index < INSTRUCTIONS.len() {
            let instruction = &INSTRUCTIONS[entry_index];
            if instruction.is_available_in(language) {
                tables[language_index][instruction.character as usize] = instruction.op;
            }
            entry_index += 1;
        }
        let mut character = b'A';
        while character <= b'Z' && language.is_98() {
            tables[language_index][character as usize] = Op::FingerprintInstruction;
            character += 1;
        }
        language_index += 1;
    }
    tables
};

const ALL: Availability = Availability { requires_98: false, min_dimensions: 1 };
const ALL_2D: Availability = Availability { requires_98: false, min_dimensions: 2 };
const F98: Availability = Availability { requires_98: true, min_dimensions: 1 };
const F98_2D: Availability = Availability { requires_98: true, min_dimensions: 2 };
const F98_3D: Availability = Availability { requires_98: true, min_dimensions: 3 };

macro_rules! table {
    ($($character:literal $op:ident $kind:ident $availability:ident
       $name:literal $pops:tt -> $pushes:tt $([$reflects:ident $(needs $permission:ident)?])?
       $description:literal)+) => {
        &[$(Instruction {
            character: $character,
            op: Op::$op,
            name: $name,
            signature: signature!($pops $pushes),
            effect: signature!(text $pops $pushes),
            may_reflect: !concat!($(stringify!($reflects))?).is_empty(),
            permission: [$($(Some(Permission::$permission),)?)? None][0],
            kind: Kind::$kind,
            availability: $availability,
            description: $description,
        }),+]
    };
}

/// Every instruction except `A` to `Z`, which [`crate::vm::fingerprints`] defines.
pub static INSTRUCTIONS: &[Instruction] = table! {
    '0' Digit Number ALL "Push 0" () -> (0) "Pushes 0."
    '1' Digit Number ALL "Push 1" () -> (1) "Pushes 1."
    '2' Digit Number ALL "Push 2" () -> (2) "Pushes 2."
    '3' Digit Number ALL "Push 3" () -> (3) "Pushes 3."
    '4' Digit Number ALL "Push 4" () -> (4) "Pushes 4."
    '5' Digit Number ALL "Push 5" () -> (5) "Pushes 5."
    '6' Digit Number ALL "Push 6" () -> (6) "Pushes 6."
    '7' Digit Number ALL "Push 7" () -> (7) "Pushes 7."
    '8' Digit Number ALL "Push 8" () -> (8) "Pushes 8."
    '9' Digit Number ALL "Push 9" () -> (9) "Pushes 9."
    'a' HexDigit Number F98 "Push 10" () -> (10) "Pushes 10."
    'b' HexDigit Number F98 "Push 11" () -> (11) "Pushes 11."
    'c' HexDigit Number F98 "Push 12" () -> (12) "Pushes 12."
    'd' HexDigit Number F98 "Push 13" () -> (13) "Pushes 13."
    'e' HexDigit Number F98 "Push 14" () -> (14) "Pushes 14."
    'f' HexDigit Number F98 "Push 15" () -> (15) "Pushes 15."
    '+' Add Arithmetic ALL "Add" (a b) -> ("a+b") "Adds the top two values."
    '-' Subtract Arithmetic ALL "Subtract" (a b) -> ("a-b")
        "Subtracts b, the top value, from a."
    '*' Multiply Arithmetic ALL "Multiply" (a b) -> ("a*b") "Multiplies the top two values."
    '/' Divide Arithmetic ALL "Divide" (a b) -> ("a/b")
        "Divides, rounding towards zero. Division by zero prompts for the result in dialect 93 \
         and pushes 0 in other dialects."
    '%' Remainder Arithmetic ALL "Remainder" (a b) -> ("a%b")
        "Pushes the remainder of a divided by b, with the sign of a; 0 if b is 0."
    '!' Not Arithmetic ALL "Not" (a) -> ("!a") "Pushes 1 if a is 0, otherwise 0."
    '`' Greater Arithmetic ALL "Greater than" (a b) -> ("a>b")
        "Pushes 1 if a is greater than b, otherwise 0."
    '>' East Direction ALL "Go east" () -> () "Sets the direction to east (right)."
    '<' West Direction ALL "Go west" () -> () "Sets the direction to west (left)."
    '^' North Direction ALL_2D "Go north" () -> () "Sets the direction to north (up)."
    'v' South Direction ALL_2D "Go south" () -> () "Sets the direction to south (down)."
    'h' High Direction F98_3D "Go high" () -> () "Sets the direction to high (next layer)."
    'l' Low Direction F98_3D "Go low" () -> () "Sets the direction to low (previous layer)."
    '[' TurnLeft Direction F98_2D "Turn left" () -> () "Rotates the direction 90 degrees left."
    ']' TurnRight Direction F98_2D "Turn right" () -> () "Rotates the direction 90 degrees right."
    'r' Reflect Direction F98 "Reflect" () -> () "Reverses the direction."
    'x' SetDelta Direction F98 "Set delta" ([vector]) -> ()
        "Sets the delta, by which the instruction pointer moves at each step, to this vector."
    '?' Random Branch ALL "Go at random" () -> () "Sets a random cardinal direction."
    '_' EastWestIf Branch ALL "East-west if" (a) -> () "Goes east if a is 0, otherwise west."
    '|' NorthSouthIf Branch ALL_2D "North-south if" (a) -> ()
        "Goes south if a is 0, otherwise north."
    'm' HighLowIf Branch F98_3D "High-low if" (a) -> () "Goes low if a is 0, otherwise high."
    'w' Compare Branch F98_2D "Compare" (a b) -> ()
        "Turns left if a is less than b, right if it is greater, and keeps the direction if equal."
    ' ' NoOp Flow ALL "Blank" () -> () "Is skipped without taking a step."
    '#' Bridge Flow ALL "Bridge" () -> () "Skips the next cell."
    'j' Jump Flow F98 "Jump" (n) -> () "Skips n cells; a negative n jumps backwards."
    ';' JumpOver Flow F98 "Jump over" () -> ()
        "Skips everything up to and including the next semicolon, without taking a step."
    'k' Iterate Flow F98 "Iterate" (n) -> () [reflects]
        "Executes the next instruction n times at this position, then advances to it. 0 skips it."
    'z' NoOp Flow F98 "Do nothing" () -> () "Takes one step and does nothing else."
    '@' Stop Flow ALL "Stop" () -> () "Ends this thread; the program ends with its last thread."
    'q' Quit Flow F98 "Quit" (status) -> () "Ends every thread, with this exit status."
    't' Split Flow F98 "Split" () -> ()
        "Starts a thread with a copy of the stacks, and the opposite delta. It runs first."
    '"' Quote String ALL "String mode" () -> ()
        "Pushes each cell up to the next quote. Funge-98 collapses consecutive spaces into one."
    '\'' FetchCharacter String F98 "Fetch character" () -> (char) "Pushes the next cell and skips it."
    ':' Duplicate Stack ALL "Duplicate" (a) -> (a a) "Copies the top value."
    '\\' Swap Stack ALL "Swap" (a b) -> (b a) "Exchanges the top two values."
    '$' Discard Stack ALL "Discard" (a) -> () "Discards the top value."
    'n' Clear Stack F98 "Clear stack" (...) -> () "Discards every value on the stack."
    '{' BeginBlock Stack F98 "Begin block" (... n) -> (...)
        "Starts a new stack with the top n values, and moves the storage offset to the next cell."
    '}' EndBlock Stack F98 "End block" (... n) -> (...) [reflects]
        "Returns to the stack below with the top n values, and restores the storage offset."
    'u' UnderStack Stack F98 "Stack under stack" (n) -> (...) [reflects]
        "Moves n values, one by one, from the stack below to this one; in the opposite direction \
         if n is negative."
    'g' Get Storage ALL "Get" ([]) -> (v) "Pushes the value of the cell at (x, y)."
    'p' Put Storage ALL "Put" (v []) -> () "Stores v in the cell at (x, y)."
    's' StoreCharacter Storage F98 "Store character" (char) -> ()
        "Stores char in the next cell and skips it."
    '.' OutputNumber InputOutput ALL "Output number" (n) -> () "Prints n in decimal, then a space."
    ',' OutputCharacter InputOutput ALL "Output character" (char) -> () "Prints the low byte of char."
    '&' InputNumber InputOutput ALL "Input number" () -> (n) [reflects]
        "Reads a decimal number. At the end of input Befunge-93 pushes -1 and Funge-98 reflects."
    '~' InputCharacter InputOutput ALL "Input character" () -> (char) [reflects]
        "Reads one byte. At the end of input Befunge-93 pushes -1 and Funge-98 reflects."
    'i' InputFile System F98 "Input file" ([origin] flags {name}) -> ([size] [origin]) [reflects needs Read]
        "Loads a file into Funge-space, or reflects. Needs --allow-read."
    'o' OutputFile System F98 "Output file" ([size] [origin] flags {name}) -> () [reflects needs Write]
        "Saves a region of Funge-space to a file, or reflects. Needs --allow-write."
    '=' Execute System F98 "Execute" ({command}) -> (status) [reflects needs Exec]
        "Runs a shell command, or reflects. Needs --allow-exec."
    'y' SystemInfo System F98 "System information" (n) -> (...)
        "Pushes information about the interpreter and the program. A positive n keeps only the \
         nth value from the top."
    '(' Load System F98 "Load fingerprint" (... n) -> (id 1) [reflects]
        "Binds the instructions of the fingerprint whose ID the n values encode, or reflects."
    ')' Unload System F98 "Unload fingerprint" (... n) -> () [reflects]
        "Restores the previous bindings of the instructions of the fingerprint whose ID the n \
         values encode."
};
