//! The head record: which journal is current, and how much of it is known to be synced.
//!
//! Stored: 8 bytes of magic, the generation, the synced length, and a CRC-32 of all that. It is
//! replaced by a rename, so any fault in it is damage.
//!
//! Replacing it at each commit would triple the syncs. So a commit leaves the same record as a
//! *note*, in `<generation>.synced`, written in place and never synced. A note may be old, torn or
//! missing, but a sound one is true, and exposes a journal that has been cut short.

use std::io::IoSlice;
use std::path::{Path, PathBuf};

use sessile_ownership::StorageError;
use sessile_ownership::codec::{Decoder, Encoder, Malformed, ensure};

use crate::{Disk, Open};

/// The last byte is the version of the spool's format.
const MAGIC: [u8; 8] = *b"SESSILE1";

const MAX_HEAD_BYTES: u64 = 64;

/// Numbers a spool's journals. Each starts with a checkpoint.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Generation(pub u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Head {
    pub generation: Generation,
    pub synced_bytes: u32,
}

impl Generation {
    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    pub fn path(self, folder: &Path) -> PathBuf {
        folder.join(format!("{:08}.journal", self.0))
    }

    pub fn of_file(name: &str) -> Option<Self> {
        name.strip_suffix(".journal")
            .or_else(|| name.strip_suffix(".synced"))?
            .parse()
            .ok()
            .map(Self)
    }

    pub fn note_path(self, folder: &Path) -> PathBuf {
        self.path(folder).with_extension("synced")
    }
}

impl Head {
    pub fn read(disk: &Disk, folder: &Path) -> Result<Self, StorageError> {
        let path = folder.join("head");
        let file = disk.open_if_present(&path, Open::Read)?;
        let file = file.ok_or_else(|| StorageError::damaged(&path, 0, "the file is missing"))?;
        let bytes = file.read_up_to(MAX_HEAD_BYTES).map_err(StorageError::io("read", &path))?;
        Self::decode(&bytes).map_err(|Malformed| StorageError::damaged(path, 0, "bad head record"))
    }

    /// Durable on return.
    pub fn write(self, disk: &Disk, folder: &Path) -> Result<(), StorageError> {
        disk.replace(&folder.join("head"), &self.encode())?;
        disk.sync_folder(folder)
    }

    /// A later note of a journal is never shorter, so it covers the one before.
    pub fn write_note(self, disk: &Disk, folder: &Path) -> Result<(), StorageError> {
        let path = self.generation.note_path(folder);
        let file = disk
            .open_if_present(&path, Open::Write)?
            .map_or_else(|| disk.open(&path, Open::Create), Ok)?;
        file.write_all_at(0, &mut [IoSlice::new(&self.encode())])
            .map_err(StorageError::io("write", &path))
    }

    /// How much of the journal is known to be synced. Call it before reading the journal.
    pub fn noted_bytes(self, disk: &Disk, folder: &Path) -> Result<u32, StorageError> {
        let path = self.generation.note_path(folder);
        let file = disk.open_if_present(&path, Open::Read)?;
        let bytes = file.map(|file| file.read_up_to(MAX_HEAD_BYTES)).transpose();
        let bytes = bytes.map_err(StorageError::io("read", &path))?.unwrap_or_default();
        let note = Self::decode(&bytes).ok().filter(|note| note.generation == self.generation);
        Ok(note.map_or(0, |note| note.synced_bytes).max(self.synced_bytes))
    }

    fn encode(self) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        bytes.int(self.generation.0);
        bytes.int(self.synced_bytes);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let (body, checksum) = bytes.split_last_chunk().ok_or(Malformed)?;
        let input = &mut Decoder(body);
        ensure(crc32fast::hash(body) == u32::from_le_bytes(*checksum) && input.array()? == MAGIC)?;
        let head = Self { generation: Generation(input.int()?), synced_bytes: input.int()? };
        ensure(input.is_empty() && head.synced_bytes > 0)?;
        Ok(head)
    }
}
