//! A program's open files, by handle.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;

use funge_core::vm::host::{FileAction, FileMode, Reply};
use slab::Slab;

use super::to_reply;

#[derive(Debug, Default)]
pub(super) struct FileTable(Slab<BufReader<File>>);

impl FileTable {
    pub(super) fn open(&mut self, path: &Path, mode: FileMode) -> io::Result<Reply> {
        let mut options = File::options();
        match mode {
            FileMode::Read => options.read(true),
            FileMode::Write => options.write(true).create(true).truncate(true),
            FileMode::Append => options.append(true).create(true),
            FileMode::ReadAndUpdate => options.read(true).write(true),
            FileMode::WriteAndUpdate => options.read(true).write(true).create(true).truncate(true),
            FileMode::AppendAndUpdate => options.read(true).append(true).create(true),
        };
        Ok(Reply::Number(self.0.insert(BufReader::new(options.open(path)?)) as i64))
    }

    pub(super) fn perform_action(
        &mut self,
        handle: usize,
        action: FileAction<'_>,
    ) -> io::Result<Reply> {
        let file = self.0.get_mut(handle).ok_or(ErrorKind::NotFound)?;
        match action {
            FileAction::Close => {
                self.0.remove(handle);
                Ok(Reply::Success)
            }
            FileAction::Read { limit } => read_up_to(file, limit).map(Reply::Bytes),
            FileAction::ReadLine { limit } => {
                let mut line = Vec::new();
                file.take(limit).read_until(b'\n', &mut line)?;
                Ok(Reply::Bytes(line))
            }
            FileAction::Write(bytes) => {
                // Seeking discards the read buffer, so the write occurs at the logical position.
                if !file.buffer().is_empty() {
                    let position = file.stream_position()?;
                    file.seek(SeekFrom::Start(position))?;
                }
                to_reply(file.get_mut().write_all(bytes))
            }
            FileAction::Seek(target) => Ok(Reply::Number(file.seek(target)? as i64)),
        }
    }
}

pub(super) fn read_up_to(reader: impl Read, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(max_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}
