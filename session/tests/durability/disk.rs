//! Stores on a simulated disk, and whole folders as values.

use std::collections::BTreeMap;
use std::fs;
use std::io::IoSlice;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sessile::{Cut, PartId, Session, Store};
use sessile::{Error, MIN_MEMORY_BYTES, MessageId, NewMessage, NewPart, Options, Role};
use sessile_spool::sim::SimDisk;
use sessile_spool::{FileSystem, Open, Tuning};

pub const FOLDER: &str = "/data/store";

/// Files by their paths within a folder.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

pub fn open(disk: &SimDisk) -> Store {
    open_on(disk.clone())
}

pub fn open_on(fs: impl FileSystem + 'static) -> Store {
    let tuning = Tuning { segment_bytes: 16 << 10, ..Tuning::default() };
    let options = Options::default().memory_bytes(MIN_MEMORY_BYTES).without_threads();
    options.file_system(Arc::new(fs), tuning).open(FOLDER).unwrap()
}

pub fn say(session: &Session, text: &str) -> Result<MessageId, Error> {
    session.start(NewMessage::new(Role::User, [NewPart::text(text)]))
}

/// The first part of each message on the branch.
pub fn texts(store: &Store, name: &str) -> Result<Vec<String>, Error> {
    let cut = store.cut(name)?;
    cut.branch().map(|message| text(&cut, message?.id.part(0))).collect()
}

pub fn text(cut: &Cut, part: PartId) -> Result<String, Error> {
    let (mut reader, mut text) = (cut.reader(part)?, String::new());
    while let Some(piece) = reader.next_piece()? {
        text += str::from_utf8(&piece).unwrap();
    }
    Ok(text)
}

pub fn simulate(files: &Files) -> SimDisk {
    let disk = SimDisk::default();
    for (path, bytes) in files {
        let path = Path::new(FOLDER).join(path);
        let folders: Vec<_> = path.ancestors().skip(1).collect();
        folders.iter().rev().for_each(|folder| _ = disk.create_folder(folder));
        disk.open(&path, Open::Create)
            .unwrap()
            .write_all_at(0, &mut [IoSlice::new(bytes)])
            .unwrap();
    }
    disk
}

pub fn read_folder(root: &Path) -> Files {
    let (mut files, mut todo) = (Files::new(), vec![root.to_owned()]);
    while let Some(path) = todo.pop() {
        if path.is_dir() {
            todo.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else {
            files.insert(path.strip_prefix(root).unwrap().into(), fs::read(&path).unwrap());
        }
    }
    files
}

pub fn write_folder(root: &Path, files: &Files) {
    for (path, bytes) in files {
        fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        fs::write(root.join(path), bytes).unwrap();
    }
}
