//! The permissions that instructions may require.

use std::fmt;

/// Access to a host resource, which only an `--allow-*` flag grants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Permission {
    /// Reading files.
    Read,
    /// Writing files.
    Write,
    /// Running processes.
    Exec,
    /// Using sockets.
    Net,
    /// Using environment variables.
    Env,
}

impl Permission {
    /// Every permission, in declaration order.
    pub const ALL: [Self; 5] = [Self::Read, Self::Write, Self::Exec, Self::Net, Self::Env];

    /// The command-line flag that grants it.
    pub const fn flag(self) -> &'static str {
        ["--allow-read", "--allow-write", "--allow-exec", "--allow-net", "--allow-env"]
            [self as usize]
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.flag())
    }
}
