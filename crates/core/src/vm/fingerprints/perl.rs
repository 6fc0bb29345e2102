use super::Behaviour::Constant;
use super::define::stack_or_reflect;
use super::operands::{Outcome, parse_leading_number};
use crate::vm::host::{Reply, Request};
use crate::vm::{Context, Stop};

fingerprint! { "PERL" "Runs code with the system's perl" needs Exec:
    b'E' "Evaluate to a string" ({code}) -> ({value}) needs Exec
        => stack_or_reflect(evaluate_to_string);
    b'I' "Evaluate to a number" ({code}) -> (n) needs Exec => stack_or_reflect(evaluate_to_number);
    b'S' "Whether Perl runs as another process" () -> (1) => Constant(1);
}

fn evaluate_code(cx: &mut Context<'_>) -> Result<Option<Vec<u8>>, Stop> {
    let code = &cx.pop_text()?;
    let reply = cx.request_data(Request::Perl { code, limit: cx.get_reply_limit() })?;
    let Reply::Evaluated { value, output } = reply else { return Ok(None) };
    cx.print(output)?;
    Ok(Some(value))
}

fn evaluate_to_string(cx: &mut Context<'_>) -> Outcome {
    evaluate_code(cx)?.map_or(Ok(false), |value| cx.push_string(&value))
}

fn evaluate_to_number(cx: &mut Context<'_>) -> Outcome {
    let number = evaluate_code(cx)?.map(|value| [parse_leading_number(value.iter().copied())]);
    cx.push_or_reflect(number)
}
