//! Deliberate bugs between a store and its disk, which the simulation must catch.

use std::io::{self, IoSlice};
use std::path::Path;

use sessile_spool::sim::SimDisk;
use sessile_spool::{File, FileSystem, Lock, Open};

#[derive(Clone, Copy)]
pub enum Bug {
    /// Files whose path ends like this are never synced.
    SkipSync(&'static str),
    /// Folders whose path ends like this are never synced.
    SkipFolderSync(&'static str),
    /// A journal goes as soon as the next is started.
    UnlinkJournalEarly,
    /// A segment goes as soon as its packed copy is started.
    UnlinkSegmentEarly,
    /// Segments are never removed.
    KeepSegments,
}

pub struct Sabotaged(pub SimDisk, pub Bug);

struct NeverSynced(Box<dyn File>);

impl FileSystem for Sabotaged {
    fn open(&self, path: &Path, how: Open) -> io::Result<Box<dyn File>> {
        let (file, text) = (self.0.open(path, how)?, path.to_string_lossy());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let number = |suffix| name.strip_suffix(suffix)?.parse::<u32>().ok();
        let victim = match (self.1, how) {
            (Bug::SkipFolderSync(end), Open::Folder)
            | (Bug::SkipSync(end), Open::Create | Open::Write)
                if text.ends_with(end) =>
            {
                return Ok(Box::new(NeverSynced(file)));
            }
            (Bug::UnlinkJournalEarly, Open::Create) => {
                number(".journal").map(|number| format!("{:08}.journal", number - 1))
            }
            (Bug::UnlinkSegmentEarly, Open::Create) => {
                number(".packed.new").map(|number| format!("{number:08}.segment"))
            }
            _ => None,
        };
        victim.inspect(|name| _ = self.0.remove_file(&path.with_file_name(name)));
        Ok(file)
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.0.create_folder(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        self.0.list(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.0.rename(from, to)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        match self.1 {
            Bug::KeepSegments if path.extension().is_some_and(|end| end == "segment") => Ok(()),
            _ => self.0.remove_file(path),
        }
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        self.0.remove_folder(path)
    }
}

impl File for NeverSynced {
    fn read_at(&self, offset_bytes: u64, into: &mut [u8]) -> io::Result<usize> {
        self.0.read_at(offset_bytes, into)
    }

    fn write_at(&self, offset_bytes: u64, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        self.0.write_at(offset_bytes, pieces)
    }

    fn len_bytes(&self) -> io::Result<u64> {
        self.0.len_bytes()
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }

    fn lock(&self, lock: Lock) -> io::Result<bool> {
        self.0.lock(lock)
    }
}
