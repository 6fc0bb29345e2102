//! The flags of every command that runs a program.

use std::ffi::OsString;
use std::path::Path;

use funge_core::vm::Options;
use funge_core::vm::host::{Permission, Permissions};

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Limits and randomness")]
pub struct RunFlags {
    /// The random seed for `?`, which makes runs reproducible
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Stop after this many instructions; blanks do not count
    #[arg(long, value_name = "N")]
    pub max_steps: Option<u64>,
    /// Stop when the program needs more memory than this, in bytes or with K, M or G [default: 1G,
    /// or less if the system's limit is lower]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub max_memory: Option<usize>,
    #[command(flatten)]
    permissions: PermissionFlags,
}

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Permissions (Funge-98)")]
pub struct PermissionFlags {
    /// Let the program read files
    #[arg(long)]
    allow_read: bool,
    /// Let the program create, change and delete files
    #[arg(long)]
    allow_write: bool,
    /// Let the program start processes
    #[arg(long)]
    allow_exec: bool,
    /// Let the program use the network
    #[arg(long)]
    allow_net: bool,
    /// Let the program read and set environment variables
    #[arg(long)]
    allow_env: bool,
    /// Grant every permission
    #[arg(long, short = 'A')]
    allow_all: bool,
}

impl RunFlags {
    pub fn to_vm_options(&self, program: &Path, arguments: &[OsString]) -> Options {
        let arguments =
            std::iter::once(program.as_os_str()).chain(arguments.iter().map(AsRef::as_ref));
        Options {
            seed: self.seed.unwrap_or_else(funge_host::generate_seed),
            is_invocation_independent: false,
            max_steps: self.max_steps.unwrap_or(u64::MAX),
            max_memory: funge_host::compute_max_memory(self.max_memory),
            permissions: self.permissions.to_permissions(),
            arguments: arguments.map(|argument| argument.as_encoded_bytes().to_vec()).collect(),
        }
    }
}

impl PermissionFlags {
    pub fn to_permissions(&self) -> Permissions {
        Permission::ALL.into_iter().filter(|&permission| self.is_granted(permission)).collect()
    }

    fn is_granted(&self, permission: Permission) -> bool {
        self.allow_all
            || match permission {
                Permission::Read => self.allow_read,
                Permission::Write => self.allow_write,
                Permission::Exec => self.allow_exec,
                Permission::Net => self.allow_net,
                Permission::Env => self.allow_env,
            }
    }
}

fn parse_size(text: &str) -> Result<usize, String> {
    let size = parse_size::Config::new().with_binary().parse_size(text);
    let size = size.map_err(|_| "expected a size such as 500000, 64M or 2G")?;
    Ok(usize::try_from(size).unwrap_or(usize::MAX))
}
