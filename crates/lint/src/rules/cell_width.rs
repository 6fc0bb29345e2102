use funge_core::analysis::program::{Condition, Edge, EdgeKind};
use funge_core::analysis::{AccessKind, EventKind, ValueWidth};
use funge_core::syntax::dialect::CellType;
use funge_core::vm::Observer;
use funge_core::{Language, Vector, Vm};
use rustc_hash::FxHashMap;

use super::RuleDefinition;
use crate::context::{Context, describe_witness};
use crate::manual::Page;
use crate::{Diagnostic, Rule, sample};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::CellWidth,
    check: check_program,
    page: Page {
        summary: "A value outside 0 to 127 is stored in a Befunge-93 cell and read back.",
        details: "\
`bef` has signed 8-bit cells, the Funge-98 specification describes unsigned ones, and cfunge,
befunjit-86 and barfs have cells as wide as their stack values. Only 0 to 127 are read back
unchanged in all of them.",
        language: Language::Befunge93,
        reported_example: "01-00p00g.@",
        accepted_example: "100p00g.@",
    },
};

/// The number of short runs that search for a stored value that depends on `?`.
const SEED_COUNT: u64 = 16;
const MAX_STEPS: u64 = 5_000;

/// A non-ASCII value that a concrete run stored and read back.
struct ReadBack {
    writer: Vector,
    reader: Vector,
    value: i64,
    note: Option<String>,
}

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    if context.language.is_98() {
        return Vec::new();
    }
    let stores = context.find_events_by_cell(|event| match event.kind {
        EventKind::ReadBack { value, reader, .. } => {
            let [writer, reader] = [event.node, reader].map(|id| context.graph[id].position);
            Some(ReadBack { writer, reader, value, note: describe_witness(event) })
        }
        _ => None,
    });
    let mut stores = stores.into_iter().map(|(_, store)| store);
    let Some(ReadBack { writer, reader, value, note }) =
        stores.next().or_else(|| find_random_read_back(context))
    else {
        return Vec::new();
    };
    let [signed, unsigned] = [CellType::I8, CellType::U8].map(|cell| cell.wrap(value));
    let message = match signed == value {
        true => format!(
            "a stored {value} is read back unchanged in bef and cfunge, but as {unsigned} from unsigned cells"
        ),
        false => {
            format!("a stored {value} is read back unchanged in cfunge, but as {signed} in bef")
        }
    };
    let finding = Diagnostic::new(RULE.rule, context.get_cell_span(writer), message)
        .with_related(context.get_cell_span(reader), "it is read back here")
        .with_duplicates(stores.map(|store| context.get_cell_span(store.writer)))
        .with_note(note);
    vec![finding.with_help("store only 0 to 127 in a cell, and keep other values on the stack")]
}

fn find_random_read_back(context: &Context<'_>) -> Option<ReadBack> {
    let is_random = |edge: &Edge| edge.kind == EdgeKind::Branch(Condition::Random);
    let mut writes = context.analysis.accesses().iter().filter(|it| it.kind == AccessKind::Write);
    if writes.all(|it| it.values.min() >= 0 && it.values.max() <= 127)
        || !context.iter_edges().any(is_random)
    {
        return None;
    }
    (0..SEED_COUNT).find_map(|seed| {
        let mut observer = ReadBackObserver::default();
        sample::run_with_observer(context.source, b"", seed, MAX_STEPS, &mut observer);
        let note = Some(format!("a run with `--seed {seed}` reaches this instruction"));
        observer.read_back.map(|read_back| ReadBack { note, ..read_back })
    })
}

#[derive(Default)]
struct ReadBackObserver {
    position: Vector,
    /// The cells that hold a non-ASCII value, each with the writer's position and the value.
    non_ascii_cells: FxHashMap<Vector, (Vector, i64)>,
    read_back: Option<ReadBack>,
}

impl Observer for ReadBackObserver {
    fn before_step(&mut self, vm: &Vm, _cell: i64) -> bool {
        self.position = vm.thread.cursor.position;
        self.read_back.is_none()
    }

    fn on_write(&mut self, cell: Vector, _old: i64, _stored: i64, value: i64) {
        match ValueWidth::from_value(value) {
            ValueWidth::Ascii => self.non_ascii_cells.remove(&cell),
            _ => self.non_ascii_cells.insert(cell, (self.position, value)),
        };
    }

    fn on_read(&mut self, cell: Vector, _value: i64) {
        let reader = self.position;
        self.read_back = self.non_ascii_cells.get(&cell).map(|&(writer, value)| ReadBack {
            writer,
            reader,
            value,
            note: None,
        });
    }
}
