use super::Fingerprint;
use super::float::{Precision, make_semantics};

pub(super) static FINGERPRINT: Fingerprint = Fingerprint {
    name: "FPDP",
    summary: "Double-precision floating point; a number is two values, its high half on top",
    semantics: &make_semantics::<Double>(),
    load_permissions: &[],
};

struct Double;

impl Precision for Double {
    const WORD_COUNT: u8 = 2;

    fn read(values: &[i64]) -> f64 {
        let [low, high] = [values[0], values[1]].map(|half| u64::from(half as u32));
        f64::from_bits(high << 32 | low)
    }

    fn write(values: &mut [i64], number: f64) {
        let bits = number.to_bits();
        [values[0], values[1]] = [bits, bits >> 32].map(|half| i64::from(half as i32));
    }
}
