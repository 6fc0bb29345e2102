use super::define::stack_or_reflect;
use super::operands::Outcome;
use crate::vm::Context;
use crate::vm::host::Request;

fingerprint! { "DIRF" "Directories" needs Write | Read:
    b'C' "Change directory" ({path}) -> () needs Read
        => stack_or_reflect(|cx| send_path_request(cx, |path| Request::ChangeDirectory { path }));
    b'M' "Make a directory" ({path}) -> () needs Write
        => stack_or_reflect(|cx| send_path_request(cx, |path| Request::MakeDirectory { path }));
    b'R' "Remove an empty directory" ({path}) -> () needs Write
        => stack_or_reflect(|cx| send_path_request(cx, |path| Request::RemoveDirectory { path }));
}

pub(super) fn send_path_request(
    cx: &mut Context<'_>,
    make_request: fn(&[u8]) -> Request<'_>,
) -> Outcome {
    let path = cx.pop_text()?;
    cx.try_request(make_request(&path))
}
