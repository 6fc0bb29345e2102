use super::define::{fixed, fixed_or_reflect};
use super::operands::Outcome;
use crate::vm::Context;

fingerprint! { "BASE" "Input and output in other bases":
    b'B' "Output in binary" (n) -> () => fixed(1, 0, |cx| output_unsigned(cx, 2));
    b'H' "Output in hexadecimal" (n) -> () => fixed(1, 0, |cx| output_unsigned(cx, 16));
    b'I' "Input in a base" (base) -> (n) => fixed_or_reflect(1, 1, input_in_base);
    b'N' "Output in a base" (n base) -> () => fixed_or_reflect(2, 0, output_in_base);
    b'O' "Output in octal" (n) -> () => fixed(1, 0, |cx| output_unsigned(cx, 8));
}

fn output_unsigned(cx: &mut Context<'_>, base: u32) -> Outcome {
    let value = cx.pop();
    print_digits(cx, cx.to_unsigned(value), base)
}

fn output_in_base(cx: &mut Context<'_>) -> Outcome {
    match cx.pop_array() {
        [value @ (0..), base @ 2..=36] => print_digits(cx, value as u64, base as u32),
        [value @ (0..), 1] => {
            for _ in 0..value {
                cx.vm.charge_steps(1)?;
                cx.print("0")?;
            }
            cx.print(" ")
        }
        _ => Ok(false),
    }
}

fn print_digits(cx: &mut Context<'_>, value: u64, base: u32) -> Outcome {
    let radix = u64::from(base);
    let quotients = std::iter::successors(Some(value), |&quotient| {
        (quotient >= radix).then(|| quotient / radix)
    });
    let digits: Vec<char> = quotients
        .filter_map(|quotient| char::from_digit((quotient % radix) as u32, base))
        .collect();
    cx.print(digits.iter().rev().chain([&' ']).collect::<String>())
}

fn input_in_base(cx: &mut Context<'_>) -> Outcome {
    let base @ 2..=36 = cx.pop() else { return Ok(false) };
    let (_, max_value) = cx.vm.dialect().word.to_cell_type().get_value_range();
    let number = cx.vm.console.read_number(cx.host, base as u32, max_value)?;
    let line_end = cx.vm.dialect().number_line_end;
    match number {
        Some(_) => cx.vm.console.finish_number(cx.host, line_end)?,
        None => cx.record_failed_read(),
    }
    cx.push_or_reflect(number.map(|number| [number]))
}
