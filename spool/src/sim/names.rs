//! The folders: in the cache, on the disk, and on their way.
//!
//! A create, a rename and a removal each move one inode. A power loss keeps or forgets each
//! unsynced move whole, whatever it does with the others. A move is durable once a folder that it
//! leaves or enters is synced.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Inode {
    number: u32,
    pub is_folder: bool,
}

const ROOT: Inode = Inode { number: 0, is_folder: true };

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Place {
    folder: Inode,
    name: Arc<str>,
}

#[derive(Clone, Default)]
pub(super) struct Names {
    cached: Entries,
    durable: Entries,
    unsynced: Vec<Move>,
    last_number: u32,
}

/// A store has a few dozen names, so a list is the cheapest to copy and quick enough to search.
#[derive(Clone, Default)]
struct Entries(Arc<Vec<(Place, Inode)>>);

#[derive(Clone)]
struct Move {
    inode: Inode,
    from: Option<Inode>,
    to: Option<Place>,
}

impl Names {
    pub fn find(&self, path: &Path) -> io::Result<Inode> {
        let path = path.to_str().ok_or(ErrorKind::InvalidInput)?;
        let mut names = path.split('/').filter(|name| !matches!(*name, "" | "."));
        names.try_fold(ROOT, |folder, name| {
            let mut children = self.children(folder.as_folder()?);
            Ok(children.find(|child| child.0 == name).ok_or(ErrorKind::NotFound)?.1)
        })
    }

    /// Where `path` is or would be.
    pub fn place(&self, path: &Path) -> io::Result<Place> {
        let name = path.file_name().and_then(|name| name.to_str());
        let (parent, name) = path.parent().zip(name).ok_or(ErrorKind::AlreadyExists)?;
        Ok(Place { folder: self.find(parent)?.as_folder()?, name: name.into() })
    }

    pub fn children(&self, folder: Inode) -> impl Iterator<Item = (&str, Inode)> {
        let inside = self.cached.0.iter().filter(move |(place, _)| place.folder == folder);
        inside.map(|(place, inode)| (&*place.name, *inode))
    }

    pub fn files_beneath(&self, path: &Path) -> Vec<(PathBuf, Inode)> {
        let mut files = Vec::new();
        let mut todo = Vec::from_iter(self.find(path).map(|inode| (path.to_owned(), inode)));
        while let Some((path, inode)) = todo.pop() {
            todo.extend(self.children(inode).map(|(name, child)| (path.join(name), child)));
            if !inode.is_folder {
                files.push((path, inode));
            }
        }
        files
    }

    /// All that has a name now or could have one after a crash, some of it more than once.
    pub fn inodes(&self) -> impl Iterator<Item = Inode> {
        let durable = self.durable.0.iter().map(|(_, inode)| *inode);
        durable.chain(self.unsynced.iter().map(|step| step.inode))
    }

    pub fn create(&mut self, place: Place, is_folder: bool) -> Inode {
        self.last_number += 1;
        let inode = Inode { number: self.last_number, is_folder };
        self.relocate(inode, Some(place));
        inode
    }

    /// Gives `inode` another name, in place of whatever has it, or none.
    pub fn relocate(&mut self, inode: Inode, to: Option<Place>) {
        let from = self.cached.0.iter().find(|entry| entry.1 == inode).map(|entry| entry.0.folder);
        let step = Move { inode, from, to };
        self.cached.apply(&step);
        self.unsynced.push(step);
    }

    pub fn sync(&mut self, folder: Inode) {
        for step in std::mem::take(&mut self.unsynced) {
            if step.from == Some(folder) || step.to.as_ref().is_some_and(|to| to.folder == folder) {
                self.unsynced.retain(|earlier| earlier.inode != step.inode);
                self.durable.apply(&step);
            } else {
                self.unsynced.push(step);
            }
        }
    }

    pub fn after_power_loss(&self, survival: f32, rng: &mut Rng) -> Self {
        let mut durable = self.durable.clone();
        self.unsynced.iter().filter(|_| rng.f32() < survival).for_each(|step| durable.apply(step));
        Self { cached: durable.clone(), durable, unsynced: Vec::new(), ..*self }
    }
}

impl Entries {
    fn apply(&mut self, step: &Move) {
        let entries = Arc::make_mut(&mut self.0);
        entries.retain(|(place, inode)| *inode != step.inode && Some(place) != step.to.as_ref());
        entries.extend(step.to.clone().map(|place| (place, step.inode)));
    }
}

impl Inode {
    pub fn as_folder(self) -> io::Result<Self> {
        if self.is_folder { Ok(self) } else { Err(ErrorKind::NotADirectory.into()) }
    }

    pub fn as_file(self) -> io::Result<Self> {
        if self.is_folder { Err(ErrorKind::IsADirectory.into()) } else { Ok(self) }
    }
}
