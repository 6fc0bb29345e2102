//! Operations on many cells, with declared effects that an abstract machine can model.

use crate::vm::{Context, Stop};

/// A position in Funge-space, with components of the machine's value type.
#[derive(Clone, Copy, Debug)]
pub struct Address<V> {
    /// The x, y and z components.
    pub axes: [V; 3],
    /// Whether `axes` is relative to the storage offset.
    pub is_relative: bool,
}

/// The cells that an operation accesses, in access order.
#[derive(Clone, Copy, Debug)]
pub struct AccessPattern<V> {
    /// The first cell accessed.
    pub start: Address<V>,
    /// The cells accessed, relative to `start`.
    pub extent: Extent<V>,
}

/// The geometry of an [`AccessPattern`].
#[derive(Clone, Copy, Debug)]
pub enum Extent<V> {
    /// A box of this size.
    Block([V; 3]),
    /// This many cells eastwards, or fewer if the host supplies fewer bytes.
    Row(V),
    /// Cells at a constant stride.
    Line {
        /// The offset from each cell to the next.
        delta: [V; 3],
        /// The number of cells; `None` if it depends on the data.
        count: Option<V>,
    },
    /// Eastwards, up to and including a string's zero terminator.
    String,
    /// A data-dependent distance in the positive direction of every axis.
    Quadrant,
    /// Any cell on the line through the start along this axis.
    Axis(usize),
}

/// The number of values that an operation pops or pushes.
#[derive(Clone, Copy, Debug)]
pub enum ValueCount<V> {
    /// A count that is independent of the operands.
    Fixed(usize),
    /// A count given by this operand.
    Dynamic(V),
    /// One value per cell of the operation's [`AccessPattern`].
    PerCell,
    /// Non-zero values above a zero terminator.
    String,
    /// A count that cannot be determined from the operands.
    Unknown,
}

/// The origin of the values that an operation stores or pushes.
#[derive(Clone, Copy, Debug)]
pub enum ValueSource<V> {
    /// The cells that it reads. It may also store blanks.
    Cells,
    /// The values that it pops, or [`BulkOperation::text`] and its terminator.
    Stack,
    /// Copies of this value.
    Value(V),
    /// It stores bytes from the host, and may push any value.
    Bytes,
    /// It may store or push any value.
    Unknown,
}

/// The host operation on the file named by [`BulkOperation::text`].
#[derive(Clone, Copy, Debug)]
pub enum FileOperation<V> {
    /// The file is read into Funge-space, by `i`.
    Load,
    /// The file is written from Funge-space, by `o`.
    Save,
    /// The file is opened, by FILE's `O`.
    Open {
        /// The absolute position of the file's buffer.
        buffer: [V; 3],
    },
}

/// The part of an instruction whose size depends on data or on the host. The instruction pops its
/// operands, then declares its other effects here. `V` is a value and `T` a string.
pub struct BulkOperation<'a, V, T> {
    /// The cells that `handler` may read.
    pub reads: &'a [AccessPattern<V>],
    /// The cells that `handler` may write.
    pub writes: &'a [AccessPattern<V>],
    /// The number of values that `handler` pops.
    pub pop_count: ValueCount<V>,
    /// The number of values that `handler` pushes.
    pub push_count: ValueCount<V>,
    /// The origin of the values that `handler` stores or pushes.
    pub value_source: ValueSource<V>,
    /// Whether `handler` may reflect, in which case it neither pops nor pushes.
    pub may_reflect: bool,
    /// The popped string operand, such as a path.
    pub text: Option<T>,
    /// The access to the file named by `text`, if any.
    pub file: Option<FileOperation<V>>,
    /// Additional arguments for `handler`.
    pub operands: &'a [V],
    /// The concrete implementation, which must stay within the declared effects; `false` reflects.
    pub handler: BulkHandler,
}

/// A [`BulkOperation`] on the interpreter's concrete values.
pub type ConcreteOperation<'a> = BulkOperation<'a, i64, Vec<i64>>;
pub type BulkHandler = fn(&mut Context<'_>, &ConcreteOperation<'_>) -> Result<bool, Stop>;

impl<V> Address<V> {
    /// Creates an address that ignores the storage offset.
    pub fn absolute(axes: [V; 3]) -> Self {
        Self { axes, is_relative: false }
    }

    /// Creates an address to which the storage offset is added.
    pub fn relative(axes: [V; 3]) -> Self {
        Self { axes, is_relative: true }
    }

    /// Returns the pattern that starts at this address and covers `extent`.
    pub fn with_extent(self, extent: Extent<V>) -> AccessPattern<V> {
        AccessPattern { start: self, extent }
    }
}

impl<V, T> BulkOperation<'_, V, T> {
    /// Creates an operation that declares no cell access and no stack effect.
    pub fn new(handler: BulkHandler) -> Self {
        Self {
            reads: &[],
            writes: &[],
            pop_count: ValueCount::Fixed(0),
            push_count: ValueCount::Fixed(0),
            value_source: ValueSource::Unknown,
            may_reflect: false,
            text: None,
            file: None,
            operands: &[],
            handler,
        }
    }
}
