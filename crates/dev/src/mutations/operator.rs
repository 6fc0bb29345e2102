//! Mutation operators that model common editing mistakes.

use std::collections::BTreeSet;

use funge_core::vm::step::{Cursor, Mode};
use funge_core::{Source, Text, Vector};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MutationOperator {
    MissingArrow,
    MissingQuote,
    MissingDuplicate,
    MissingBridge,
    InsertedCell,
    DeletedCell,
    SwappedCoordinates,
    ShiftedRow,
}

pub struct Mutant {
    pub source: Source,
    /// The first cell that differs.
    pub site: Vector,
}

/// The (position, delta) of each executed cell.
pub type Visits = BTreeSet<(Vector, Vector)>;

pub fn record_visit(visits: &mut Visits, cursor: &Cursor, cell: i64) {
    if cursor.mode == Mode::Code || cell == i64::from(b'"') {
        visits.insert((cursor.position, cursor.delta));
    }
}

impl MutationOperator {
    pub const ALL: [Self; 8] = [
        Self::MissingArrow,
        Self::MissingQuote,
        Self::MissingDuplicate,
        Self::MissingBridge,
        Self::InsertedCell,
        Self::DeletedCell,
        Self::SwappedCoordinates,
        Self::ShiftedRow,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::MissingArrow => "missing arrow",
            Self::MissingQuote => "missing quote",
            Self::MissingDuplicate => "missing `:`",
            Self::MissingBridge => "missing `#`",
            Self::InsertedCell => "inserted cell",
            Self::DeletedCell => "deleted cell",
            Self::SwappedCoordinates => "swapped coordinates",
            Self::ShiftedRow => "shifted row",
        }
    }

    /// Applies this operator at each applicable cell of `visits`, in random order.
    pub fn generate_mutants<'a>(
        self,
        source: &'a Source,
        visits: &Visits,
        rng: &'a mut fastrand::Rng,
    ) -> impl Iterator<Item = Mutant> + use<'a> {
        let mut sites: Vec<_> =
            visits.iter().copied().filter(|&it| self.is_applicable(source, it)).collect();
        sites.dedup_by_key(|&mut (position, _)| self.get_site(position));
        rng.shuffle(&mut sites);
        sites.into_iter().filter_map(move |site| self.create_mutant(source, site, rng.bool()))
    }

    fn get_site(self, position: Vector) -> Vector {
        if self == Self::ShiftedRow { Vector { x: 0, ..position } } else { position }
    }

    fn is_applicable(self, source: &Source, (position, delta): (Vector, Vector)) -> bool {
        let get_operand =
            |distance| source.get_byte(position - delta * distance).filter(u8::is_ascii_hexdigit);
        source.get_byte(position).is_some_and(|byte| match self {
            Self::MissingArrow => b"<>^v".contains(&byte),
            Self::MissingQuote => byte == b'"',
            Self::MissingDuplicate => byte == b':',
            Self::MissingBridge => byte == b'#',
            Self::SwappedCoordinates => {
                b"gp".contains(&byte)
                    && get_operand(1).zip(get_operand(2)).is_some_and(|(y, x)| x != y)
            }
            Self::InsertedCell | Self::DeletedCell | Self::ShiftedRow => true,
        })
    }

    fn create_mutant(
        self,
        source: &Source,
        (position, delta): (Vector, Vector),
        shifts_left: bool,
    ) -> Option<Mutant> {
        let mut bytes = source.bytes().to_vec();
        let site = self.get_site(position);
        let offset = source.get_offset(site)?;
        match self {
            Self::ShiftedRow if shifts_left && bytes[offset] == b' ' => _ = bytes.remove(offset),
            Self::InsertedCell | Self::ShiftedRow => bytes.insert(offset, b' '),
            Self::DeletedCell => _ = bytes.remove(offset),
            Self::SwappedCoordinates => {
                bytes.swap(source.get_offset(site - delta)?, source.get_offset(site - delta * 2)?);
            }
            _ => bytes[offset] = b' ',
        }
        Some(Mutant { source: Source::new(Text::decode(bytes).ok()?, source.dialect()), site })
    }

    /// Whether a finding at `position` localizes a mutation by this operator at `site`.
    pub fn is_localized(self, site: Vector, position: Vector) -> bool {
        let Vector { x, y, .. } = position - site;
        match self {
            // The rest of the row has shifted, so any of its cells is a correct location.
            Self::InsertedCell | Self::DeletedCell | Self::ShiftedRow => y == 0 && x >= -1,
            // The remaining quote may be at either end of the string.
            Self::MissingQuote => y == 0 || x == 0,
            _ => x.abs().max(y.abs()) <= 2,
        }
    }
}
