//! SQLite, redb and fjall as places to stream deltas to.

use std::path::Path;

use anyhow::Result;
use redb::{ReadableDatabase, ReadableTable};
use rusqlite::Connection;

use crate::MIB;
use crate::input::Digest;
use crate::race::Race;
use crate::rows::stream::{SQLITE_CHUNKS, SQLITE_ROWS, Sink, Work};

/// Just under 32 KiB, so that a chunk and its header fit redb's page of that size.
const CHUNK_BYTES: usize = 32 * 1024 - 64;

const CHUNKS: redb::TableDefinition<u64, &[u8]> = redb::TableDefinition::new("chunks");

pub fn enter(race: &mut Race<'_>, work: Work) {
    race.add(SQLITE_ROWS, move || work.time::<Sqlite<4096>>());
    // SQLite advises larger pages for large blobs.
    race.add(SQLITE_CHUNKS, move || work.time::<Chunked<Sqlite<16384>>>());
    race.add("redb", move || work.time::<Chunked<Redb>>());
    race.add("fjall", move || work.time::<Fjall>());
}

/// Joins deltas into chunks. A flush ends a chunk early, so that no byte is written twice.
struct Chunked<S> {
    sink: S,
    chunk: String,
}

impl<S: Sink> Chunked<S> {
    fn end_chunk(&mut self) -> Result<()> {
        if !self.chunk.is_empty() {
            self.sink.append(&self.chunk)?;
            self.chunk.clear();
        }
        Ok(())
    }
}

impl<S: Sink> Sink for Chunked<S> {
    fn create(folder: &Path) -> Result<Self> {
        Ok(Self { sink: S::create(folder)?, chunk: String::with_capacity(CHUNK_BYTES) })
    }

    #[inline]
    fn append(&mut self, delta: &str) -> Result<()> {
        if self.chunk.len() + delta.len() > CHUNK_BYTES {
            self.end_chunk()?;
        }
        self.chunk.push_str(delta);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.end_chunk()?;
        self.sink.flush()
    }

    fn sync(&mut self) -> Result<()> {
        self.sink.sync()
    }

    fn read_back(&self) -> Result<Digest> {
        self.sink.read_back()
    }
}

/// A row for each append and a transaction for each flush, in WAL mode with NORMAL syncing.
struct Sqlite<const PAGE_BYTES: u32> {
    database: Connection,
    /// Rows wait here for the flush, where one prepared statement inserts them all.
    pending: String,
    ends: Vec<usize>,
}

impl<const PAGE_BYTES: u32> Sink for Sqlite<PAGE_BYTES> {
    fn create(folder: &Path) -> Result<Self> {
        let database = Connection::open(folder.join("sqlite"))?;
        database.execute_batch(&format!(
            "PRAGMA page_size = {PAGE_BYTES}; PRAGMA journal_mode = WAL;
             PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16384;
             CREATE TABLE deltas (id INTEGER PRIMARY KEY, text BLOB NOT NULL)"
        ))?;
        Ok(Self { database, pending: String::new(), ends: Vec::new() })
    }

    fn append(&mut self, delta: &str) -> Result<()> {
        self.pending.push_str(delta);
        self.ends.push(self.pending.len());
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let is_batch = self.ends.len() > 1;
        if is_batch {
            self.database.prepare_cached("BEGIN")?.execute([])?;
        }
        let mut insert = self.database.prepare_cached("INSERT INTO deltas (text) VALUES (?)")?;
        let mut start = 0;
        for end in self.ends.drain(..) {
            insert.execute([&self.pending.as_bytes()[start..end]])?;
            start = end;
        }
        self.pending.clear();
        if is_batch {
            self.database.prepare_cached("COMMIT")?.execute([])?;
        }
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        Ok(self.database.execute_batch("PRAGMA wal_checkpoint(FULL)")?)
    }

    fn read_back(&self) -> Result<Digest> {
        let mut select = self.database.prepare("SELECT text FROM deltas ORDER BY id")?;
        let (mut rows, mut digest) = (select.query([])?, Digest::default());
        while let Some(row) = rows.next()? {
            digest.add(row.get_ref(0)?.as_blob()?);
        }
        Ok(digest)
    }
}

/// redb has no commit that outlives the process without a sync. It gets the cheaper kind, which
/// promises less than a flush of Sessile does.
struct Redb {
    transaction: Option<redb::WriteTransaction>,
    database: redb::Database,
    next_key: u64,
}

impl Sink for Redb {
    fn create(folder: &Path) -> Result<Self> {
        let database =
            redb::Builder::new().set_cache_size(16 * MIB as usize).create(folder.join("redb"))?;
        Ok(Self { transaction: None, database, next_key: 0 })
    }

    fn append(&mut self, delta: &str) -> Result<()> {
        let transaction = match &mut self.transaction {
            Some(transaction) => transaction,
            none => none.insert(self.database.begin_write()?),
        };
        transaction.open_table(CHUNKS)?.insert(self.next_key, delta.as_bytes())?;
        self.next_key += 1;
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let Some(mut transaction) = self.transaction.take() else { return Ok(()) };
        transaction.set_durability(redb::Durability::None)?;
        Ok(transaction.commit()?)
    }

    fn sync(&mut self) -> Result<()> {
        Ok(self.database.begin_write()?.commit()?)
    }

    fn read_back(&self) -> Result<Digest> {
        let mut digest = Digest::default();
        for row in self.database.begin_read()?.open_table(CHUNKS)?.iter()? {
            digest.add(row?.1.value());
        }
        Ok(digest)
    }
}

struct Fjall {
    deltas: fjall::Keyspace,
    database: fjall::Database,
    next_key: u64,
}

impl Sink for Fjall {
    fn create(folder: &Path) -> Result<Self> {
        let database = fjall::Database::builder(folder).open()?;
        let deltas = database.keyspace("deltas", fjall::KeyspaceCreateOptions::default)?;
        Ok(Self { deltas, database, next_key: 0 })
    }

    fn append(&mut self, delta: &str) -> Result<()> {
        self.next_key += 1;
        Ok(self.deltas.insert(self.next_key.to_be_bytes(), delta)?)
    }

    /// By default, each insert has handed its journal entry to the operating system.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        Ok(self.database.persist(fjall::PersistMode::SyncData)?)
    }

    fn read_back(&self) -> Result<Digest> {
        let mut digest = Digest::default();
        for row in self.deltas.iter() {
            digest.add(&row.value()?);
        }
        Ok(digest)
    }
}
