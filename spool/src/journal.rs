//! The append-only journal that makes a spool durable.
//!
//! Each journal file starts with a checkpoint. Starting one syncs nothing: until the next sync
//! has moved the head to it, recovery replays the journal before it and carries on into this one.
//!
//! Invariants:
//! - A sync returns only after every chunk written before it, then the journal, then the head.
//! - At most one journal lies past the head, which bounds both recovery and unsynced data.
//! - After a failed sync we cannot know what reached the disk. The journal then refuses
//!   everything until it is recovered again.

use std::io::IoSlice;
use std::path::Path;
use std::sync::{Arc, Weak};

use sessile_ownership::codec::{Decoder, Encoder, Malformed};
use sessile_ownership::sync::Mutex;
use sessile_ownership::{Error, Space, StorageError, Usage};

use crate::disk::{FileId, Pooled, SYNC};
use crate::head::{Generation, Head};
use crate::record::MAX_JOURNAL_BYTES;
use crate::spool::Kind;
use crate::table::Unsynced;
use crate::{Disk, Open, Record, Spool};

/// A journal asks for a checkpoint once it names this many times its own limit in chunks.
const NAMED_PER_JOURNAL_BYTE: u64 = 16;

/// The writer's side of a durable spool. Appends and checkpoints come from one thread at a time,
/// and syncs from any.
pub struct Journal {
    spool: Arc<Spool>,
    tip: Mutex<Tip>,
    /// Held during a sync. True once the journal is shut.
    syncing: Mutex<bool>,
}

/// How a checkpoint relates to the records before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Continuity {
    /// They lead to exactly its state, so it need not be synced to count.
    Journaled,
    /// It holds more than they say. It is synced at once.
    Unjournaled,
}

#[derive(Default)]
pub(crate) struct Tip {
    /// 0 until the first checkpoint.
    pub generation: Generation,
    pub len_bytes: u32,
    pub synced_bytes: u32,
    /// The end of the last record that says anything.
    pub content_bytes: u32,
    /// The end of the checkpoint.
    pub checkpoint_bytes: u32,
    pub named_bytes: u64,
    pub is_published: bool,
    /// Whether recovery would reach records that are appended now.
    pub is_reachable: bool,
    pub file: Weak<Pooled>,
}

/// The first record of a journal.
pub(crate) struct Checkpoint<'a> {
    /// The length of the journal before, if replaying it leads here. Otherwise 0.
    pub follows_bytes: u32,
    pub usage: Usage,
    pub table: &'a [u8],
    pub books: &'a [u8],
    pub state: &'a [u8],
}

impl<'a> Checkpoint<'a> {
    fn encode(&self, out: &mut Vec<u8>) {
        out.int(self.follows_bytes);
        out.int(self.usage.live_bytes);
        out.int(self.usage.debt_bytes);
        [self.table, self.books, self.state].into_iter().for_each(|bytes| out.bytes(bytes));
    }

    pub fn decode(payload: &'a [u8]) -> Result<Self, Malformed> {
        let input = &mut Decoder(payload);
        Ok(Self {
            follows_bytes: input.int()?,
            usage: Usage { live_bytes: input.int()?, debt_bytes: input.int()? },
            table: input.bytes()?,
            books: input.bytes()?,
            state: input.bytes()?,
        })
    }
}

impl Journal {
    /// Starts a durable spool in a new `folder`. It can be recovered after its first checkpoint,
    /// once the folder's own name is durable.
    ///
    /// # Errors
    /// If the folder cannot be created.
    pub fn create(disk: &Disk, folder: &Path) -> Result<(Self, Space), StorageError> {
        disk.fs().create_folder(folder).map_err(StorageError::io("create", folder))?;
        let spool = Spool::new(disk, folder, Kind::Durable);
        let space = Space::new(disk.budget(), spool.clone());
        Ok((Self::resume(spool, Tip { is_published: true, ..Tip::default() }), space))
    }

    pub(crate) fn resume(spool: Arc<Spool>, tip: Tip) -> Self {
        Self { spool, tip: Mutex::new(tip), syncing: Mutex::default() }
    }

    /// The spool.
    pub fn spool(&self) -> &Spool {
        &self.spool
    }

    /// Hands `record` to the operating system. It then survives the process, and other processes
    /// see it. Returns whether it is time for a checkpoint.
    ///
    /// # Errors
    /// If the write fails. The same record, or a longer one, can be appended again.
    ///
    /// # Panics
    /// If a checkpoint must come first: after [`create`](Self::create), or when recovery said so.
    pub fn append(&self, record: &mut Record) -> Result<bool, Error> {
        self.check()?;
        let mut tip = self.tip.lock();
        if !tip.is_reachable {
            assert!(!tip.is_published, "a checkpoint comes first");
            drop(tip);
            self.sync()?;
            tip = self.tip.lock();
        }
        self.write(&mut tip, record, Open::Write)?;
        tip.content_bytes = tip.len_bytes;
        tip.named_bytes += record.named_bytes();
        let limit = self.spool.disk.tuning().journal_bytes;
        Ok(tip.len_bytes - tip.checkpoint_bytes >= limit
            || tip.named_bytes >= NAMED_PER_JOURNAL_BYTE * u64::from(limit))
    }

    /// Starts a new journal from `state`, which names every root of `space`. They must all be
    /// stored. Waits for the disk if the checkpoint before this one is not yet durable.
    ///
    /// # Errors
    /// If the journal cannot be started, or a sync that it needs fails.
    pub fn checkpoint(
        &self,
        space: &Space,
        state: &[u8],
        continuity: Continuity,
    ) -> Result<(), Error> {
        self.check()?;
        if !self.tip.lock().is_published {
            self.sync()?;
        }
        let spool = &*self.spool;
        let (mut table_bytes, mut books_bytes) = (Vec::new(), Vec::new());
        let (generation, usage) = space.with_books(|books| {
            books.encode(&mut books_bytes);
            spool.with_table(|table| {
                let generation = table.journals.last().copied().unwrap_or_default().next();
                table.plan(generation, spool.disk.tuning().segment_bytes);
                table.encode(&books.pinned_only, &mut table_bytes);
                let pinned = books.pinned_only.len_bytes();
                let live_bytes = table.usage.live_bytes.saturating_sub(pinned);
                (generation, Usage { live_bytes, debt_bytes: table.usage.debt_bytes + pinned })
            })
        })?;

        let mut tip = self.tip.lock();
        let is_reachable = continuity == Continuity::Journaled && tip.is_reachable;
        let follows_bytes = if is_reachable { tip.content_bytes } else { 0 };
        let mut record = Record::default();
        Checkpoint { follows_bytes, usage, table: &table_bytes, books: &books_bytes, state }
            .encode(record.payload());
        let mut next = Tip { generation, is_reachable, ..Tip::default() };
        spool.disk.close(spool.id, Some(FileId::Journal(generation)));
        self.write(&mut next, &mut record, Open::Create)?;
        (next.content_bytes, next.checkpoint_bytes) = (next.len_bytes, next.len_bytes);
        spool.with_table(|table| {
            table.generation = generation;
            table.journals.insert(generation);
            table.unsynced.folder = true;
        });
        *tip = next;
        drop(tip);
        if is_reachable { Ok(()) } else { self.sync() }
    }

    /// Makes everything so far durable. Appends go on meanwhile.
    ///
    /// # Errors
    /// If it fails. When the sync itself failed, rather than opening a file, so does every later
    /// call.
    pub fn sync(&self) -> Result<(), Error> {
        let is_shut = self.syncing.lock();
        if *is_shut {
            return Err(Error::Retired);
        }
        self.check()?;
        let tip = self.tip.lock();
        let head = Head { generation: tip.generation, synced_bytes: tip.len_bytes };
        let (is_dirty, is_published) = (tip.content_bytes > tip.synced_bytes, tip.is_published);
        drop(tip);

        let unsynced = self.spool.with_table(|table| std::mem::take(&mut table.unsynced));
        if let Err(error) = self.sync_files(&unsynced, is_dirty.then_some(head), is_published) {
            self.spool.with_table(|table| {
                table.unsynced.segments.extend(unsynced.segments);
                table.unsynced.bytes += unsynced.bytes;
                table.unsynced.folder |= unsynced.folder;
            });
            let error = Arc::new(error);
            if matches!(*error, StorageError::Io { action: SYNC, .. }) {
                self.spool.failed_sync.get_or_init(|| error.clone());
            }
            return Err(error.into());
        }
        let mut tip = self.tip.lock();
        if is_dirty && tip.generation == head.generation {
            self.spool.with_table(|table| table.published = head.generation);
            (tip.synced_bytes, tip.is_published, tip.is_reachable) =
                (head.synced_bytes, true, true);
            if is_published {
                // An empty record and a note tell recovery how far damage cannot be a torn tail.
                // Each is only a further witness, so failing to write it loses nothing.
                _ = self.write(&mut tip, &mut Record::default(), Open::Write);
                drop(tip);
                _ = head.write_note(&self.spool.disk, self.spool.folder());
            }
        }
        Ok(())
    }

    /// Waits for syncs and reclamation under way, and refuses later ones, so that the folder can
    /// pass to another writer. Detach the space first.
    pub fn shut(&self) {
        *self.syncing.lock() = true;
        *self.spool.reclaiming.lock() = true;
    }

    /// What a power loss could take right now.
    pub fn unsynced_bytes(&self) -> u64 {
        let tip = self.tip.lock();
        u64::from(tip.content_bytes.saturating_sub(tip.synced_bytes))
            + self.spool.with_table(|table| table.unsynced.bytes)
    }

    /// Whether the next checkpoint would first have to wait for a sync.
    pub fn is_behind(&self) -> bool {
        !self.tip.lock().is_published
    }

    /// Whether there are records since the checkpoint.
    pub fn has_records(&self) -> bool {
        let tip = self.tip.lock();
        tip.content_bytes > tip.checkpoint_bytes
    }

    /// Whether a checkpoint would let space come back: any, or with `much` a segment's worth.
    pub fn has_space_to_release(&self, much: bool) -> bool {
        let segment_bytes = self.spool.disk.tuning().segment_bytes.into();
        self.spool.with_table(|table| {
            table.has_sparse
                && (!much
                    || table.has_too_many_holes()
                    || table.unplanned_debt_bytes() > segment_bytes)
        })
    }

    /// Whether files are waiting for the reclaimer, or for readers to leave.
    pub fn has_files_to_reclaim(&self) -> bool {
        self.spool.with_table(|table| table.has_plans() || table.journals.len() > 1)
    }

    /// Fails once a sync has failed.
    #[inline]
    pub fn check(&self) -> Result<(), Error> {
        self.spool
            .failed_sync
            .get()
            .map_or(Ok(()), |cause| Err(StorageError::SyncFailed(cause.clone()).into()))
    }

    fn sync_files(
        &self,
        unsynced: &Unsynced,
        head: Option<Head>,
        is_published: bool,
    ) -> Result<(), StorageError> {
        let (spool, folder) = (&*self.spool, self.spool.folder());
        for &id in &unsynced.segments {
            let synced = spool.file(id)?.file.sync();
            synced.map_err(StorageError::io(SYNC, &spool.segment(id).path(false)))?;
        }
        if let Some(Head { generation, .. }) = head {
            let synced = self.file(generation, Open::Write)?.file.sync();
            synced.map_err(StorageError::io(SYNC, &generation.path(folder)))?;
        }
        if unsynced.folder {
            spool.disk.sync_folder(folder)?;
        }
        head.filter(|_| !is_published).map_or(Ok(()), |head| head.write(&spool.disk, folder))
    }

    #[inline]
    fn write(&self, tip: &mut Tip, record: &mut Record, how: Open) -> Result<(), StorageError> {
        let open = match tip.file.upgrade() {
            Some(open) => open,
            None => {
                self.file(tip.generation, how).inspect(|open| tip.file = Arc::downgrade(open))?
            }
        };
        let offset = u64::from(tip.len_bytes);
        let written = record.framed((tip.generation, tip.len_bytes), tip.synced_bytes, |bytes| {
            if offset + bytes.len() as u64 > MAX_JOURNAL_BYTES {
                return Err(std::io::ErrorKind::FileTooLarge.into());
            }
            open.file.write_all_at(offset, &mut [IoSlice::new(bytes)]).map(|()| bytes.len() as u32)
        });
        tip.len_bytes += written.map_err(|error| {
            StorageError::io("write", &tip.generation.path(self.spool.folder()))(error)
        })?;
        Ok(())
    }

    fn file(&self, generation: Generation, how: Open) -> Result<Arc<Pooled>, StorageError> {
        let spool = &*self.spool;
        spool.disk.pooled((spool.id, FileId::Journal(generation)), || {
            Ok(Pooled {
                file: spool.disk.open(&generation.path(spool.folder()), how)?,
                packing: None,
            })
        })
    }
}
