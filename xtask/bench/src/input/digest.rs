//! Compares what was stored with what was given, without holding either.

use std::fmt;
use std::io::{self, Read, Write};

use anyhow::{Result, ensure};

/// The length and checksum of some bytes.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Digest {
    len_bytes: u64,
    crc: u32,
}

impl Digest {
    pub fn of(mut reader: impl Read) -> Result<Self> {
        let mut digest = Self::default();
        io::copy(&mut reader, &mut digest)?;
        Ok(digest)
    }

    pub fn of_pieces<P: AsRef<[u8]>>(pieces: impl IntoIterator<Item = P>) -> Self {
        let mut digest = Self::default();
        pieces.into_iter().for_each(|piece| digest.add(piece.as_ref()));
        digest
    }

    pub fn add(&mut self, bytes: &[u8]) {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.crc);
        hasher.update(bytes);
        *self = Self { len_bytes: self.len_bytes + bytes.len() as u64, crc: hasher.finalize() };
    }

    pub fn check(self, expected: Self) -> Result<()> {
        ensure!(self == expected, "read back {self:?}, but stored {expected:?}");
        Ok(())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:08x}", self.crc)
    }
}

impl Write for Digest {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.add(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
