//! Chunks in the segments of one folder.

use std::io::IoSlice;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use sessile_ownership::sync::Mutex;
use sessile_ownership::{Address, Backing, Charge, Class, Extent, SegmentId, StorageError, Usage};

use crate::disk::{FileId, Pooled, SpoolId};
use crate::segment::{MAX_SEGMENT_CHUNKS, Segment};
use crate::table::Table;
use crate::{Disk, File, Open};

/// A backing in one folder. Get one from [`Scratch`](crate::Scratch),
/// [`Journal`](crate::Journal) or [`Recovery`](crate::Recovery).
pub struct Spool {
    pub(crate) disk: Disk,
    pub(crate) id: SpoolId,
    pub(crate) kind: Kind,
    folder: Box<Path>,
    /// Never held across I/O.
    table: Mutex<(Table, Charge)>,
    /// Held while a segment is being extended, so that it is not given up meanwhile.
    pub(crate) appending: Mutex<()>,
    /// Held while files are reclaimed. True once that has ended for good.
    pub(crate) reclaiming: Mutex<bool>,
    /// The first sync that failed, of anything that a commit depends on.
    pub(crate) failed_sync: OnceLock<Arc<StorageError>>,
    /// A reader's locked journals, which keep the writer from reclaiming what they need.
    pub(crate) locks: Mutex<Vec<Box<dyn File>>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Freed chunks can go at once.
    Scratch,
    /// Freed chunks can go once a durable checkpoint says so.
    Durable,
    Reader,
}

impl Spool {
    pub(crate) fn new(disk: &Disk, folder: &Path, kind: Kind) -> Arc<Self> {
        Arc::new(Self {
            disk: disk.clone(),
            id: disk.next_spool(),
            kind,
            folder: folder.into(),
            table: Mutex::new((Table::default(), disk.budget().charge(0))),
            appending: Mutex::default(),
            reclaiming: Mutex::default(),
            failed_sync: OnceLock::new(),
            locks: Mutex::default(),
        })
    }

    /// The folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn with_table<R>(&self, change: impl FnOnce(&mut Table) -> R) -> R {
        let (table, charge) = &mut *self.table.lock();
        let result = change(table);
        charge.resize(table.heap_bytes());
        result
    }

    pub(crate) fn segment(&self, id: SegmentId) -> Segment<'_> {
        Segment { disk: &self.disk, folder: &self.folder, id }
    }

    pub(crate) fn file(&self, id: SegmentId) -> Result<Arc<Pooled>, StorageError> {
        self.file_as(id, if self.kind == Kind::Reader { Open::Read } else { Open::Write })
    }

    fn file_as(&self, id: SegmentId, how: Open) -> Result<Arc<Pooled>, StorageError> {
        self.disk.pooled((self.id, FileId::Segment(id)), || self.segment(id).open(how))
    }

    /// Writes `chunks` at `offset_bytes` of a segment, and notes that it needs a sync.
    pub(crate) fn write_at(
        &self,
        id: SegmentId,
        offset_bytes: u32,
        how: Open,
        chunks: &[&[u8]],
    ) -> Result<(), StorageError> {
        let open = self.file_as(id, how)?;
        let mut pieces: Vec<_> = chunks.iter().map(|chunk| IoSlice::new(chunk)).collect();
        open.file
            .write_all_at(offset_bytes.into(), &mut pieces)
            .map_err(|error| StorageError::io("write", &self.segment(id).path(false))(error))?;
        if self.kind == Kind::Durable {
            self.with_table(|table| {
                table.unsynced.segments.insert(id);
                table.unsynced.bytes += chunks.iter().map(|chunk| chunk.len() as u64).sum::<u64>();
                table.unsynced.folder |= how == Open::Create;
            });
        }
        Ok(())
    }
}

impl Backing for Spool {
    fn write(&self, class: Class, chunks: &[&[u8]]) -> Result<Vec<Address>, StorageError> {
        if self.kind == Kind::Reader {
            return Err(StorageError::ReadOnly);
        }
        let _appending = self.appending.lock();
        let segment_bytes = self.disk.tuning().segment_bytes;
        let (segment, start) = self.with_table(|table| {
            let open = (*table.open_segment(class)).filter(|id| {
                let row = &table.rows[id];
                row.end_bytes < segment_bytes && row.chunks < MAX_SEGMENT_CHUNKS
            });
            let id = open.unwrap_or(table.next_id);
            *table.open_segment(class) = Some(id);
            (id, table.update(id, |row| row.end_bytes))
        });
        let mut end = start;
        let place = |chunk: &&[u8]| {
            let extent = Extent { segment, offset_bytes: end, len_bytes: chunk.len() as u32 };
            end = extent.end_bytes();
            Address { extent, checksum: crc32fast::hash(chunk) }
        };
        let addresses: Vec<_> = chunks.iter().map(place).collect();
        // After a failure the next write starts at the same offset, over whatever this one left.
        self.write_at(segment, start, if start == 0 { Open::Create } else { Open::Write }, chunks)?;
        self.with_table(|table| {
            table.update(segment, |row| {
                row.end_bytes = end;
                row.live_bytes += end - start;
                row.chunks += chunks.len() as u32;
            });
        });
        Ok(addresses)
    }

    fn read(&self, address: Address, into: &mut [u8]) -> Result<(), StorageError> {
        let id = address.extent.segment;
        self.segment(id).read(&*self.file(id)?, address, into)
    }

    fn free(&self, extent: Extent) -> bool {
        self.kind != Kind::Reader
            && self.with_table(|table| {
                table.free(extent, self.disk.tuning().segment_bytes);
                table.has_sparse && self.kind == Kind::Scratch
            })
    }

    fn reclaim(&self) -> Result<(), StorageError> {
        self.reclaim_files()
    }

    fn usage(&self) -> Usage {
        self.table.lock().0.usage
    }

    fn damage(&self, address: Address, what: &'static str) -> StorageError {
        let extent = address.extent;
        self.file(extent.segment).map_or_else(
            |error| error,
            |open| {
                let offset_bytes = open.locate(extent).unwrap_or_default();
                self.segment(extent.segment).damage(&open, offset_bytes, what)
            },
        )
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        self.disk.close(self.id, None);
    }
}
