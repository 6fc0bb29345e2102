use super::Fingerprint;
use super::float::{Precision, make_semantics};

pub(super) static FINGERPRINT: Fingerprint = Fingerprint {
    name: "FPSP",
    summary: "Single-precision floating point; a number is one value",
    semantics: &make_semantics::<Single>(),
    load_permissions: &[],
};

pub(super) struct Single;

impl Single {
    pub(super) fn decode(value: i64) -> f64 {
        f32::from_bits(value as u32).into()
    }

    pub(super) fn encode(number: f64) -> i64 {
        (number as f32).to_bits().cast_signed().into()
    }
}

impl Precision for Single {
    const WORD_COUNT: u8 = 1;

    fn read(values: &[i64]) -> f64 {
        Self::decode(values[0])
    }

    fn write(values: &mut [i64], number: f64) {
        values[0] = Self::encode(number);
    }
}
