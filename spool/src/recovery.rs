//! Opening a durable spool, after a clean close, after a crash, or beside its writer.
//!
//! It reads the head and at most two journals, and checks the chunks that their unsynced records
//! name. All of these are bounded, so the time does not grow with what is stored.
//!
//! Invariant: a fault below the synced length that the head, its note or any sound record states is damage.
//! Above it, the sound prefix is kept.
//!
//! Invariant: a record that was dropped for a missing chunk stays dropped. It is in the journal
//! until the next checkpoint is durable, so nothing is written where it looks for that chunk.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sessile_ownership::codec::{Decoder, Malformed};
use sessile_ownership::{Address, Backing, Extents, SegmentId, Space, StorageError};

use crate::disk::NEW_EXTENSION;
use crate::head::{Generation, Head};
use crate::journal::{Checkpoint, Tip};
use crate::record::{Frame, MAX_JOURNAL_BYTES};
use crate::segment::Segment;
use crate::spool::Kind;
use crate::table::Table;
use crate::{Disk, File, Journal, Lock, Open, Spool};

/// A reader starts again when a checkpoint overtakes it, up to this often.
const MAX_ATTEMPTS: usize = 1000;

/// Why a spool is opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// To read it as it is now. Writes nothing, and keeps the writer from reclaiming what it needs.
    Read,
    /// To be its one writer. Making sure of that is the caller's job.
    Write,
}

/// A durable spool whose sound prefix is known, and is ready to be replayed.
pub struct Recovery {
    spool: Arc<Spool>,
    space: Space,
    head: Head,
    state: Vec<u8>,
    journals: Vec<Found>,
    unsynced_bytes: u64,
    /// Whether the folder holds exactly one checkpoint and what it names.
    is_clean: bool,
}

struct Found {
    generation: Generation,
    path: PathBuf,
    file: Box<dyn File>,
    checkpoint_bytes: u32,
    /// The end of the last sound record that says anything.
    content_bytes: u32,
    len_bytes: u64,
}

impl Recovery {
    /// Finds what survives in `folder`.
    ///
    /// # Errors
    /// [`StorageError::Damaged`] if something that was synced is not as it was written.
    pub fn open(disk: &Disk, folder: &Path, access: Access) -> Result<Self, StorageError> {
        let kind = if access == Access::Read { Kind::Reader } else { Kind::Durable };
        let spool = Spool::new(disk, folder, kind);
        if access == Access::Write {
            // The last writer may have died between a rename and its sync. We build on what we see.
            disk.sync_folder(folder)?;
        }
        let (head, mut journals) = open_journals(disk, folder, access)?;
        let mut scan =
            Scan { spool: &spool, live: Extents::default(), unsynced_bytes: 0, lost_in: None };

        let (first, rest) = journals.split_first_mut().expect("the head's journal is open");
        let synced_bytes = head.noted_bytes(disk, folder)?;
        let bytes = first.read()?;
        scan.journal(first, &bytes, synced_bytes)?;
        let bad = |Malformed| StorageError::damaged(&first.path, 0, "bad checkpoint");
        let checkpoint = first.checkpoint(&bytes).map_err(bad)?;
        let table = match access {
            Access::Read => Table::with_usage(checkpoint.usage),
            Access::Write => Table::decode(checkpoint.table).map_err(bad)?,
        };
        let (books, state) = (checkpoint.books.to_vec(), checkpoint.state.to_vec());
        drop(bytes);

        let mut follows = false;
        if let Some(second) = rest.first_mut() {
            let bytes = second.read()?;
            follows =
                second.checkpoint(&bytes).is_ok_and(|c| c.follows_bytes == first.content_bytes);
            if follows {
                scan.journal(second, &bytes, 0)?;
            }
        }
        let Scan { live, unsynced_bytes, lost_in, .. } = scan;
        let is_clean = rest.is_empty() && first.len_bytes == u64::from(first.checkpoint_bytes);
        let first_path = first.path.clone();
        journals.truncate(1 + usize::from(follows));

        let unsynced = spool.with_table(|current| std::mem::replace(current, table).unsynced);
        spool.with_table(|table| table.unsynced = unsynced);
        let is_tidy = match access {
            Access::Read => spool.with_table(|table| {
                table.usage.live_bytes = table.usage.live_bytes.saturating_add(live.len_bytes());
                true
            }),
            Access::Write => take_stock(&spool, head, &live, lost_in)?,
        };
        let space = Space::new(disk.budget(), spool.clone());
        let restored = space.restore(&mut Decoder(&books));
        restored.map_err(|Malformed| StorageError::damaged(first_path, 0, "bad checkpoint"))?;
        if access == Access::Read {
            space.detach();
        }
        Ok(Self {
            spool,
            space,
            head,
            state,
            journals,
            unsynced_bytes,
            is_clean: is_clean && is_tidy,
        })
    }

    /// The space of the spool's chunks. A reader's is detached.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// Decodes the state that was given to [`Journal::checkpoint`].
    ///
    /// # Errors
    /// Damage, if `decode` finds it malformed.
    pub fn state<T>(
        &self,
        decode: impl FnOnce(&mut Decoder<'_>) -> Result<T, Malformed>,
    ) -> Result<T, StorageError> {
        decode(&mut Decoder(&self.state))
            .map_err(|Malformed| StorageError::damaged(&self.journals[0].path, 0, "bad checkpoint"))
    }

    /// What a power loss could take right now.
    pub fn unsynced_bytes(&self) -> u64 {
        self.unsynced_bytes
    }

    /// Calls `apply` with each record's payload and the chunks that it names, in order. Each of
    /// those must be given to [`Space::adopt_leaf`].
    ///
    /// # Errors
    /// The outer error of `apply`, or damage at the record that it finds malformed.
    pub fn replay<E: From<StorageError>>(
        &self,
        mut apply: impl FnMut(&[u8], &[Address]) -> Result<Result<(), Malformed>, E>,
    ) -> Result<(), E> {
        for found in
            self.journals.iter().filter(|found| found.content_bytes > found.checkpoint_bytes)
        {
            let bytes = found.read()?;
            let mut offset = found.checkpoint_bytes;
            while offset < found.content_bytes {
                let bad = move |Malformed| {
                    StorageError::damaged(&found.path, offset.into(), "bad record")
                };
                let frame =
                    Frame::at(&bytes, found.generation, offset).ok_or(Malformed).map_err(bad)?;
                if !frame.payload.is_empty() {
                    apply(frame.payload, &frame.named().map_err(bad)?)?.map_err(bad)?;
                }
                offset = frame.end_bytes;
            }
        }
        Ok(())
    }

    /// Ends a reader's recovery. Its locks last as long as the space.
    pub fn finish_reading(self) -> Space {
        self.spool.locks.lock().extend(self.journals.into_iter().map(|found| found.file));
        self.space
    }

    /// Ends a writer's recovery. Also says whether a checkpoint must come before any append.
    pub fn finish_writing(self) -> (Journal, bool) {
        let len_bytes = self.journals[0].checkpoint_bytes;
        let tip = Tip {
            generation: self.head.generation,
            len_bytes,
            synced_bytes: len_bytes,
            content_bytes: len_bytes,
            checkpoint_bytes: len_bytes,
            is_published: true,
            is_reachable: self.is_clean,
            ..Tip::default()
        };
        (Journal::resume(self.spool, tip), !self.is_clean)
    }
}

impl Found {
    fn read(&self) -> Result<Vec<u8>, StorageError> {
        self.file.read_up_to(MAX_JOURNAL_BYTES).map_err(StorageError::io("read", &self.path))
    }

    fn checkpoint<'a>(&self, bytes: &'a [u8]) -> Result<Checkpoint<'a>, Malformed> {
        Checkpoint::decode(Frame::at(bytes, self.generation, 0).ok_or(Malformed)?.payload)
    }
}

/// Opens the head's journal and the next. The writer removes a journal only after the head has
/// moved past it, so if the head has not moved once they are locked, they are safe.
fn open_journals(
    disk: &Disk,
    folder: &Path,
    access: Access,
) -> Result<(Head, Vec<Found>), StorageError> {
    let mut head = Head::read(disk, folder)?;
    for _ in 0..MAX_ATTEMPTS {
        let mut journals = Vec::new();
        for generation in [head.generation, head.generation.next()] {
            let path = generation.path(folder);
            let Some(file) = disk.open_if_present(&path, Open::Read)? else { break };
            if access == Access::Read
                && !file.lock(Lock::TryShared).map_err(StorageError::io("lock", &path))?
            {
                break;
            }
            let (checkpoint_bytes, content_bytes, len_bytes) = Default::default();
            journals.push(Found {
                generation,
                path,
                file,
                checkpoint_bytes,
                content_bytes,
                len_bytes,
            });
        }
        let before = head;
        if access == Access::Read {
            head = Head::read(disk, folder)?;
        }
        if head == before && journals.is_empty() {
            return Err(StorageError::damaged(
                head.generation.path(folder),
                0,
                "the file is missing",
            ));
        } else if head == before {
            return Ok((head, journals));
        }
    }
    Err(StorageError::io("catch up with", folder)(std::io::ErrorKind::TimedOut.into()))
}

struct Scan<'a> {
    spool: &'a Spool,
    /// The chunks that the kept records name.
    live: Extents,
    unsynced_bytes: u64,
    /// The segment that lacks a chunk which a sound record names.
    lost_in: Option<SegmentId>,
}

impl Scan<'_> {
    fn journal(
        &mut self,
        found: &mut Found,
        bytes: &[u8],
        mut synced: u32,
    ) -> Result<(), StorageError> {
        let generation = found.generation;
        let mut sound = 0;
        for frame in Frame::all(bytes, generation) {
            (sound, synced) = (frame.end_bytes, synced.max(frame.synced_bytes));
        }
        let mut offset = sound;
        while (offset as usize) < bytes.len() {
            let beyond = Frame::at(bytes, generation, offset);
            synced = synced.max(beyond.as_ref().map_or(0, |frame| frame.synced_bytes));
            offset = beyond.map_or(offset + 1, |frame| frame.end_bytes);
        }
        let damage = |offset: u32, what| StorageError::damaged(&found.path, offset.into(), what);
        if sound < synced {
            let cut_short = bytes.len() < synced as usize;
            return Err(damage(
                sound,
                if cut_short { "the file is cut short" } else { "bad record" },
            ));
        }

        found.len_bytes = bytes.len() as u64;
        for frame in Frame::all(bytes, generation) {
            let named =
                frame.named().map_err(|Malformed| damage(frame.offset_bytes, "bad record"))?;
            if frame.end_bytes > synced && !frame.payload.is_empty() {
                if !self.confirm(&named)? {
                    break;
                }
                self.unsynced_bytes += u64::from(frame.end_bytes - frame.offset_bytes);
            }
            self.live.extend(named.iter().map(|address| address.extent));
            if frame.offset_bytes == 0 {
                found.checkpoint_bytes = frame.end_bytes;
            }
            if !frame.payload.is_empty() {
                found.content_bytes = frame.end_bytes;
            }
        }
        Ok(())
    }

    /// Whether unsynced chunks made it.
    fn confirm(&mut self, named: &[Address]) -> Result<bool, StorageError> {
        let mut chunk = Vec::new();
        for address in named {
            let extent = address.extent;
            chunk.resize(extent.len_bytes as usize, 0);
            match self.spool.read(*address, &mut chunk) {
                Err(StorageError::Damaged { .. }) => {
                    self.lost_in = self.lost_in.max(Some(extent.segment));
                    return Ok(false);
                }
                other => other?,
            }
            self.unsynced_bytes += chunk.len() as u64;
            if self.spool.kind == Kind::Durable {
                // After a failed sync the system's cache can hold bytes that no later sync would
                // write. Writing them again makes our first sync cover them.
                self.spool.write_at(extent.segment, extent.offset_bytes, Open::Write, &[&chunk])?;
            }
        }
        Ok(true)
    }
}

/// Brings the checkpoint's table up to date with the folder: what was written after it is live if
/// a record names it, and debt otherwise. Returns whether there was nothing of the kind.
fn take_stock(
    spool: &Spool,
    head: Head,
    live: &Extents,
    lost_in: Option<SegmentId>,
) -> Result<bool, StorageError> {
    let (disk, folder) = (&spool.disk, spool.folder());
    let mut is_tidy = true;
    spool.with_table(|table| {
        (table.generation, table.published) = (head.generation, head.generation)
    });
    for name in disk.list(folder)? {
        if Path::new(&name).extension().is_some_and(|extension| extension == NEW_EXTENSION) {
            disk.remove_file(&folder.join(name))?;
        } else if let Some(generation) = Generation::of_file(&name) {
            is_tidy &= generation <= head.generation;
            spool.with_table(|table| table.journals.insert(generation));
        } else if let Some(id) = Segment::id_of_file(&name) {
            let (known_bytes, is_open) = spool.with_table(|table| {
                (table.rows.get(&id).map(|row| row.end_bytes), table.open.contains(&Some(id)))
            });
            if known_bytes.is_some() && !is_open {
                continue;
            }
            let path = folder.join(name);
            let len = disk
                .open(&path, Open::Read)?
                .len_bytes()
                .map_err(StorageError::io("read", &path))?;
            if known_bytes.map(u64::from) != Some(len) {
                is_tidy = false;
                let end = live.within(id).map(|run| run.end_bytes()).max().unwrap_or(0);
                let end = end.max(len.try_into().unwrap_or(u32::MAX));
                spool.with_table(|table| table.extend(id, end, live));
            }
        }
    }
    spool.with_table(|table| {
        if let Some(id) = lost_in {
            is_tidy = false;
            table.next_id = table.next_id.max(SegmentId(id.0.saturating_add(1)));
        }
        // Nothing is appended behind bytes that may be torn.
        if !is_tidy {
            table.open = [None; 2];
        }
        table.note_sparse(disk.tuning().segment_bytes);
    });
    Ok(is_tidy)
}
