//! Segment files.
//!
//! `<id>.segment` is chunks one after another, with no framing: a chunk's parent has its offset,
//! length and checksum. Rewriting gives `<id>.packed`, which has only the runs that were still
//! live. It starts with their number, each run's original offset and length, and a CRC-32 of that
//! table and the id, all as 32-bit words. Addresses stay the same, so no parent changes.

use std::io::{self, IoSlice};
use std::path::{Path, PathBuf};

use sessile_ownership::{Address, Charge, Extent, SegmentId, StorageError};

use crate::disk::{NEW_EXTENSION, Pooled, SYNC};
use crate::{Disk, File, Open};

/// Bounds a segment's holes and a packed segment's table.
pub(crate) const MAX_SEGMENT_CHUNKS: u32 = 4096;

const MAX_RUNS: usize = 2 * MAX_SEGMENT_CHUNKS as usize;

const COPY_BYTES: usize = 256 * 1024;

/// Where the runs of a rewritten segment are.
pub(crate) struct Packing {
    /// Each run's original offset and its offset in the file, then the end of the file.
    runs: Vec<(u32, u32)>,
    _charge: Charge,
}

/// A segment of one folder.
#[derive(Clone, Copy)]
pub(crate) struct Segment<'a> {
    pub disk: &'a Disk,
    pub folder: &'a Path,
    pub id: SegmentId,
}

impl Segment<'_> {
    pub fn id_of_file(name: &str) -> Option<SegmentId> {
        let stem = name.strip_suffix(".segment").or_else(|| name.strip_suffix(".packed"))?;
        stem.parse().ok().map(SegmentId)
    }

    pub fn path(self, packed: bool) -> PathBuf {
        self.folder.join(format!("{:08}.{}", self.id.0, if packed { "packed" } else { "segment" }))
    }

    /// The plain file goes only after the packed one has come, so one of the two tries succeeds.
    pub fn open(self, how: Open) -> Result<Pooled, StorageError> {
        let plain = self.path(false);
        if how == Open::Create {
            return Ok(Pooled { file: self.disk.open(&plain, how)?, packing: None });
        }
        if let Some(file) = self.disk.open_if_present(&plain, how)? {
            return Ok(Pooled { file, packing: None });
        }
        let file = self.disk.open_if_present(&self.path(true), Open::Read)?;
        let file = file.ok_or_else(|| StorageError::damaged(plain, 0, "the file is missing"))?;
        let packing = Some(self.read_packing(&*file)?);
        Ok(Pooled { file, packing })
    }

    pub fn read(
        self,
        open: &Pooled,
        address: Address,
        into: &mut [u8],
    ) -> Result<(), StorageError> {
        let offset = self.read_extent(open, address.extent, into)?;
        if crc32fast::hash(into) != address.checksum {
            return Err(self.damage(open, offset, "a chunk does not match its checksum"));
        }
        Ok(())
    }

    /// Writes the parts of the first `end_bytes` that `keep` leaves to a packed file, which takes
    /// the segment's place, with syncs if it must be `durable`. Returns how many bytes it kept.
    ///
    /// Bytes are copied unchecked: their parents' checksums still guard them.
    pub fn rewrite(
        self,
        end_bytes: u32,
        durable: bool,
        keep: impl Fn(Extent) -> Vec<Extent>,
    ) -> Result<u32, StorageError> {
        let source = self.open(Open::Read)?;
        let extent = |offset_bytes, len_bytes| Extent { segment: self.id, offset_bytes, len_bytes };
        let runs: Vec<Extent> = match &source.packing {
            None => keep(extent(0, end_bytes)),
            Some(packing) => {
                let present =
                    packing.runs.windows(2).map(|run| extent(run[0].0, run[1].1 - run[0].1));
                present.flat_map(keep).collect()
            }
        };
        let path = self.path(true);
        let new = path.with_added_extension(NEW_EXTENSION);
        let written = self.write_packed(&source, &runs, &new).and_then(|file| {
            if durable { file.sync().map_err(StorageError::io(SYNC, &new)) } else { Ok(()) }
        });
        if let Err(error) = written.and_then(|()| self.disk.rename(&new, &path)) {
            // On a full disk the copy would only make things worse. Opening sweeps it otherwise.
            _ = self.disk.remove_file(&new);
            return Err(error);
        }
        let sync_folder = || if durable { self.disk.sync_folder(self.folder) } else { Ok(()) };
        sync_folder()?;
        self.disk.remove_file(&self.path(false))?;
        sync_folder()?;
        Ok(runs.iter().map(|run| run.len_bytes).sum())
    }

    pub fn remove(self) -> Result<(), StorageError> {
        [false, true].into_iter().try_for_each(|packed| self.disk.remove_file(&self.path(packed)))
    }

    pub fn damage(self, open: &Pooled, offset_bytes: u64, what: &'static str) -> StorageError {
        StorageError::damaged(self.path(open.packing.is_some()), offset_bytes, what)
    }

    /// Returns the offset in the file.
    fn read_extent(
        self,
        open: &Pooled,
        extent: Extent,
        into: &mut [u8],
    ) -> Result<u64, StorageError> {
        let offset = open.locate(extent);
        let offset = offset.ok_or_else(|| self.damage(open, 0, "a chunk is missing"))?;
        open.file.read_exact_at(offset, into).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => self.damage(open, offset, "the file is cut short"),
            _ => StorageError::io("read", &self.path(open.packing.is_some()))(error),
        })?;
        Ok(offset)
    }

    fn write_packed(
        self,
        source: &Pooled,
        runs: &[Extent],
        path: &Path,
    ) -> Result<Box<dyn File>, StorageError> {
        let file = self.disk.open(path, Open::Create)?;
        let words = runs.iter().flat_map(|run| [run.offset_bytes, run.len_bytes]);
        let mut buffer: Vec<u8> =
            [runs.len() as u32].into_iter().chain(words).flat_map(u32::to_le_bytes).collect();
        buffer.extend(self.table_checksum(&buffer).to_le_bytes());
        let mut written = 0;
        let mut drain = |buffer: &mut Vec<u8>| {
            let result = file.write_all_at(written, &mut [IoSlice::new(buffer)]);
            written += buffer.len() as u64;
            buffer.clear();
            result.map_err(StorageError::io("write", path))
        };
        for run in runs {
            for offset_bytes in (run.offset_bytes..run.end_bytes()).step_by(COPY_BYTES) {
                let len_bytes = (run.end_bytes() - offset_bytes).min(COPY_BYTES as u32);
                let start = buffer.len();
                buffer.resize(start + len_bytes as usize, 0);
                let piece = Extent { offset_bytes, len_bytes, ..*run };
                self.read_extent(source, piece, &mut buffer[start..])?;
                if buffer.len() >= COPY_BYTES {
                    drain(&mut buffer)?;
                }
            }
        }
        drain(&mut buffer)?;
        Ok(file)
    }

    fn read_packing(self, file: &dyn File) -> Result<Packing, StorageError> {
        let path = self.path(true);
        let bad = || StorageError::damaged(&path, 0, "bad table of runs");
        let read = |into: &mut [u8]| {
            file.read_exact_at(0, into).map_err(|error| match error.kind() {
                io::ErrorKind::UnexpectedEof => bad(),
                _ => StorageError::io("read", &path)(error),
            })
        };
        let mut count = [0; 4];
        read(&mut count)?;
        let count = Some(u32::from_le_bytes(count) as usize).filter(|&count| count <= MAX_RUNS);
        let mut table = vec![0; 8 + 8 * count.ok_or_else(bad)?];
        read(&mut table)?;
        let (body, checksum) = table.split_at(table.len() - 4);
        if self.table_checksum(body).to_le_bytes() != checksum {
            return Err(bad());
        }
        let mut runs = Vec::with_capacity(table.len() / 8);
        let mut at = table.len() as u32;
        for run in body[4..].as_chunks::<4>().0.as_chunks::<2>().0 {
            let [offset, len] = run.map(u32::from_le_bytes);
            runs.push((offset, at));
            at = at
                .checked_add(len)
                .filter(|_| offset.checked_add(len).is_some())
                .ok_or_else(bad)?;
        }
        runs.push((u32::MAX, at));
        Ok(Packing { runs, _charge: self.disk.budget().charge(table.len() as u64) })
    }

    fn table_checksum(self, table: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.id.0);
        hasher.update(table);
        hasher.finalize()
    }
}

impl Pooled {
    /// Where `extent` is in the file.
    pub fn locate(&self, extent: Extent) -> Option<u64> {
        let Some(Packing { runs, .. }) = &self.packing else {
            return Some(extent.offset_bytes.into());
        };
        let after = runs.partition_point(|run| run.0 <= extent.offset_bytes);
        let ((start, at), (_, end)) = (runs[after.checked_sub(1)?], *runs.get(after)?);
        let offset = u64::from(at) + u64::from(extent.offset_bytes.checked_sub(start)?);
        (offset + u64::from(extent.len_bytes) <= end.into()).then_some(offset)
    }
}
