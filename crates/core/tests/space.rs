//! Model-based tests of Funge-space against a `BTreeMap`. `FUNGE_CASES` sets the number of seeds.

use std::collections::BTreeMap;

use fastrand::Rng;
use funge_core::syntax::dialect::Playfield;
use funge_core::vm::space::Space;
use funge_core::{BLANK, Dialect, Language, Region, Source, Text, Vector};

struct ReferenceSpace {
    cells: BTreeMap<Vector, i64>,
    torus: Option<Region>,
    cell_type: funge_core::syntax::dialect::CellType,
}

impl ReferenceSpace {
    fn get(&self, position: Vector) -> Option<i64> {
        let is_inside = self.torus.is_none_or(|torus| torus.contains(position));
        is_inside.then(|| self.cells.get(&position).copied().unwrap_or(BLANK))
    }

    fn replace(&mut self, position: Vector, value: i64) -> Option<i64> {
        let old_value = self.get(position)?;
        let value = self.cell_type.wrap(value);
        match value {
            BLANK => self.cells.remove(&position),
            _ => self.cells.insert(position, value),
        };
        Some(old_value)
    }

    fn compute_bounds(&self) -> Option<Region> {
        self.cells.keys().map(|&position| Region::from_cell(position)).reduce(|a, b| a.union(&b))
    }

    /// Returns the nearest non-blank cell along `delta`, or else the furthest along `-delta`.
    fn seek(&self, mut from: Vector, delta: Vector) -> Option<(Vector, i64)> {
        if let Some(torus) = self.torus {
            from = from.zip_with(torus.max, |axis, max| axis.rem_euclid(max + 1));
        }
        let [from, delta] = [from, delta].map(|vector| vector.to_array().map(i128::from));
        let collinear_cells = self.cells.iter().filter_map(|(&position, &value)| {
            let target = position.to_array().map(i128::from);
            let moving_axis = (0..3).find(|&axis| delta[axis] != 0);
            let step_count =
                moving_axis.map_or(0, |axis| (target[axis] - from[axis]) / delta[axis]);
            (0..3)
                .all(|axis| step_count.checked_mul(delta[axis]) == Some(target[axis] - from[axis]))
                .then_some(((step_count < 0, step_count), (position, value)))
        });
        collinear_cells.min().map(|(_, found)| found)
    }
}

fn load_space(text: &[u8], dialect: impl Into<Dialect>) -> Space {
    Space::load(&Source::new(Text::decode(text).unwrap(), dialect))
}

struct TestCase {
    rng: Rng,
    dimensions: usize,
    /// On each axis, most coordinates are within `radius` of one of these values.
    centres: Vec<i64>,
    radius: i64,
    space: Space,
    model: ReferenceSpace,
}

impl TestCase {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut dialect = Dialect::from(*rng.choice(Language::ALL).unwrap());
        let mut choose_length = || rng.choice([1, 2, 9, 30, 300, 100_000, u32::MAX]).unwrap();
        dialect.playfield = Some(Playfield { width: choose_length(), height: choose_length() });
        let mut text: Vec<u8> =
            (0..rng.usize(..60)).map(|_| *rng.choice(b"ab    \n\x0c").unwrap()).collect();
        if rng.u8(..8) == 0 {
            text.extend([[b'\n'; 300], [b' '; 300], [b'c'; 300]].concat());
        }
        let source = Source::new(Text::decode(text).unwrap(), dialect);
        let cells = source.loaded_rows().flat_map(|row| row.cells());
        let cells =
            cells.filter(|&(_, byte)| byte != b' ').map(|(position, byte)| (position, byte.into()));
        let model = ReferenceSpace {
            cells: cells.collect(),
            torus: source.playfield(),
            cell_type: dialect.cell,
        };
        let (space, is_complete) = Space::load_with_limit(&source, 1 << rng.u32(15..22));
        assert!(is_complete);
        let distances = [0, 128, -300, 70_000, 1 << 32, i64::MIN, i64::MAX];
        let mut centres = vec![0];
        centres.extend((0..rng.usize(..3)).map(|_| rng.choice(distances).unwrap()));
        let radius = rng.choice([1, 3, 10, 60]).unwrap();
        Self { rng, dimensions: dialect.language.dimension_count(), centres, radius, space, model }
    }

    fn generate_vector(&mut self, mut generate_axis: impl FnMut(&mut Self) -> i64) -> Vector {
        std::array::from_fn(|index| if index < self.dimensions { generate_axis(self) } else { 0 })
            .into()
    }

    fn generate_position(&mut self) -> Vector {
        self.generate_vector(|case| {
            let offset = case.rng.i64(-case.radius..=case.radius);
            case.rng.choice(&case.centres).unwrap().wrapping_add(offset)
        })
    }

    fn choose_occupied_position(&mut self) -> Vector {
        self.rng.choice(self.model.cells.keys()).copied().unwrap_or_default()
    }

    fn generate_delta(&mut self) -> Vector {
        match self.rng.u8(..if self.model.torus.is_some() { 1 } else { 4 }) {
            0 | 1 => Vector::CARDINALS[self.rng.usize(..2 * self.dimensions)],
            2 => self.generate_vector(|case| case.rng.i64(-2..=2)),
            _ => self.choose_occupied_position() - self.generate_position(),
        }
    }

    fn apply_random_operation(&mut self, seed: u64) {
        let position = self.generate_position();
        match self.rng.u8(..16) {
            operation @ 0..7 => {
                let (position, value) = match operation {
                    0 | 1 => (self.choose_occupied_position(), BLANK),
                    _ => (position, self.rng.choice([BLANK, 0, 65, 255, -1, i64::MIN]).unwrap()),
                };
                let old_value = self.space.replace(position, value);
                assert_eq!(old_value, self.model.replace(position, value), "seed {seed}");
            }
            7 => assert_eq!(self.space.get(position), self.model.get(position), "seed {seed}"),
            8 => assert_eq!(self.space.get_bounds(), self.model.compute_bounds(), "seed {seed}"),
            9 if self.rng.u8(..4) == 0 => self.space = self.space.clone(),
            9 => {
                if let Some(index) = self.space.dense().get_index(position) {
                    self.space.replace_in_array(index, 7);
                    self.space.invalidate_caches();
                    self.model.replace(position, 7);
                }
            }
            operation => {
                let delta = self.generate_delta();
                let from = match operation {
                    10 | 11 => position,
                    _ => self.choose_occupied_position() + delta * self.rng.i64(-3..=3),
                };
                let found = self.space.seek(from, delta);
                assert_eq!(found, self.model.seek(from, delta), "seed {seed}: {from} by {delta}");
            }
        }
    }
}

#[test]
#[expect(clippy::disallowed_methods, reason = "reads FUNGE_CASES")]
fn space_matches_reference_model() {
    for seed in 0..std::env::var("FUNGE_CASES").map_or(300, |cases| cases.parse().unwrap()) {
        let mut case = TestCase::new(seed);
        (0..400).for_each(|_| case.apply_random_operation(seed));
        assert_eq!(
            BTreeMap::from_iter(case.space.iter_occupied()),
            case.model.cells,
            "seed {seed}"
        );
        let outer_bounds = case.space.get_outer_bounds();
        assert!(
            case.model.compute_bounds().is_none_or(|bounds| outer_bounds.contains_region(&bounds)),
            "seed {seed}"
        );
    }
}

// Each test below would take hours if its repeated operation were linear in the space's size.

#[test]
fn seek_time_is_independent_of_distance() {
    for distance in [60_000, i64::MAX] {
        for delta in Vector::CARDINALS {
            let mut space = load_space(b"a", Language::Trefunge);
            space.replace(delta * distance, 1);
            for _ in 0..20_000 {
                assert_eq!(space.seek(delta, delta), Some((delta * distance, 1)));
            }
        }
    }
}

#[test]
fn bounds_query_after_each_write_is_linear() {
    for delta in [Vector::EAST, Vector::NORTH, Vector::xy(1, 1), Vector::xy(-1000, 0)] {
        let mut space = load_space(b"a", Language::Befunge98);
        let get_expected_bounds =
            |count| Some(Region::from_cell(Vector::ZERO).union(&Region::from_cell(delta * count)));
        for count in 1..=20_000 {
            space.replace(delta * count, 1);
            assert_eq!(space.get_bounds(), get_expected_bounds(count));
        }
        for count in (1..=20_000).rev() {
            space.replace(delta * count, BLANK);
            assert_eq!(space.get_bounds(), get_expected_bounds(count - 1));
        }
    }
}

#[test]
fn memory_is_proportional_to_occupied_cells() {
    let mut space = load_space(b"a", Language::Befunge98);
    (1..=10_000).for_each(|count| _ = space.replace(Vector::xy(count, -count) * 1_000_003, 1));
    assert!(space.get_memory_usage() < 10_000 * 256, "{} bytes", space.get_memory_usage());
}

#[test]
fn filled_region_moves_to_dense_array() {
    let mut space = load_space(b"a", Language::Befunge98);
    let region = Region { min: Vector::xy(-200, 1), max: Vector::xy(200, 500) };
    region.cells().for_each(|position| _ = space.replace(position, position.y * 1000 + position.x));
    assert!(
        region.cells().all(|position| space.get(position) == Some(position.y * 1000 + position.x))
    );
    let dense_count =
        region.cells().filter(|&position| space.dense().get_index(position).is_some()).count();
    assert!(dense_count as u64 > region.volume() * 9 / 10);
}
