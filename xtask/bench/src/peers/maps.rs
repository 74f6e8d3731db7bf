//! redb and SQLite as ordered maps, with syncing off.

use std::time::Duration;

use anyhow::{Context, Result};
use redb::{ReadableDatabase, ReadableTable};
use rusqlite::Connection;
use tempfile::TempDir;

use crate::folders;
use crate::race::Race;
use crate::rows::index::{CACHE_BYTES, Key, Map, Value, getter, measure};

/// Fixed widths spare redb the lengths.
const ROWS: redb::TableDefinition<&Key, &Value> = redb::TableDefinition::new("rows");

pub fn with_measurements(mut race: Race<'_, [Duration; 5]>) -> Race<'_, [Duration; 5]> {
    race.add("redb", measure::<Redb>);
    race.add("SQLite", measure::<Sqlite>);
    race
}

pub fn with_gets(mut race: Race<'_>) -> Result<Race<'_>> {
    race.add("redb", getter::<Redb>()?);
    race.add("SQLite", getter::<Sqlite>()?);
    Ok(race)
}

struct Redb {
    database: redb::Database,
    _folder: TempDir,
}

impl Map for Redb {
    fn create() -> Result<Self> {
        let folder = folders::scratch()?;
        let path = folder.path().join("redb");
        let database = redb::Builder::new().set_cache_size(CACHE_BYTES as usize).create(path)?;
        Ok(Self { database, _folder: folder })
    }

    fn load(&mut self, rows: impl Iterator<Item = (Key, Value)>) -> Result<()> {
        let mut transaction = self.database.begin_write()?;
        transaction.set_durability(redb::Durability::None)?;
        let mut table = transaction.open_table(ROWS)?;
        for (key, value) in rows {
            table.insert(&key, &value)?;
        }
        drop(table);
        Ok(transaction.commit()?)
    }

    fn get_each(
        &self,
        keys: impl Iterator<Item = Key>,
        mut visit: impl FnMut(&[u8]),
    ) -> Result<()> {
        let table = self.database.begin_read()?.open_table(ROWS)?;
        for key in keys {
            visit(table.get(&key)?.context("a row is missing")?.value());
        }
        Ok(())
    }

    fn scan(&self, mut visit: impl FnMut(&[u8])) -> Result<()> {
        for row in self.database.begin_read()?.open_table(ROWS)?.iter()? {
            visit(row?.1.value());
        }
        Ok(())
    }

    fn update_under_snapshot(&mut self, key: &Key, value: &Value) -> Result<()> {
        let _snapshot = self.database.begin_read()?;
        self.load([(*key, *value)].into_iter())
    }
}

struct Sqlite {
    writer: Connection,
    /// A snapshot is a read transaction on a second connection.
    reader: Connection,
    _folder: TempDir,
}

impl Map for Sqlite {
    fn create() -> Result<Self> {
        let folder = folders::scratch()?;
        let path = folder.path().join("sqlite");
        let writer = Connection::open(&path)?;
        writer.execute_batch(&format!(
            "PRAGMA synchronous = OFF; PRAGMA cache_size = -{};
             CREATE TABLE rows (key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID",
            CACHE_BYTES / 1024
        ))?;
        Ok(Self { writer, reader: Connection::open(&path)?, _folder: folder })
    }

    /// A bulk load is fastest without a journal. Snapshots then need WAL.
    fn load(&mut self, rows: impl Iterator<Item = (Key, Value)>) -> Result<()> {
        self.writer.execute_batch("PRAGMA journal_mode = OFF; BEGIN")?;
        let mut insert = self.writer.prepare("INSERT INTO rows VALUES (?, ?)")?;
        for row in rows {
            insert.execute(row)?;
        }
        Ok(self.writer.execute_batch("COMMIT; PRAGMA journal_mode = WAL")?)
    }

    fn get_each(
        &self,
        keys: impl Iterator<Item = Key>,
        mut visit: impl FnMut(&[u8]),
    ) -> Result<()> {
        let transaction = self.writer.unchecked_transaction()?;
        let mut select = transaction.prepare("SELECT value FROM rows WHERE key = ?")?;
        for key in keys {
            let mut rows = select.query([key])?;
            visit(rows.next()?.context("a row is missing")?.get_ref(0)?.as_blob()?);
        }
        Ok(())
    }

    fn scan(&self, mut visit: impl FnMut(&[u8])) -> Result<()> {
        let mut select = self.writer.prepare("SELECT value FROM rows ORDER BY key")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            visit(row.get_ref(0)?.as_blob()?);
        }
        Ok(())
    }

    fn update_under_snapshot(&mut self, key: &Key, value: &Value) -> Result<()> {
        // A statement that has begun and not ended holds a read transaction.
        let mut begin = self.reader.prepare_cached("SELECT 1 FROM sqlite_schema")?;
        let mut snapshot = begin.query([])?;
        snapshot.next()?;
        self.writer
            .prepare_cached("UPDATE rows SET value = ? WHERE key = ?")?
            .execute((value, key))?;
        Ok(())
    }
}
