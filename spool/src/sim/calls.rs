//! The calls of [`FileSystem`] and [`File`] on a simulated disk.

use std::io::{self, ErrorKind, IoSlice};
use std::path::Path;
use std::sync::Arc;

use sessile_ownership::sync::MutexGuard;

use super::contents::Contents;
use super::fault::Call;
use super::names::Inode;
use super::{Failure, SimDisk, State};
use crate::{File, FileSystem, Lock, Open};

struct SimFile {
    disk: SimDisk,
    id: u64,
    inode: Inode,
    how: Open,
}

impl SimDisk {
    fn begin(&self, call: Call) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.0.state.lock();
        state.injector.admit(call)?;
        Ok(state)
    }
}

impl State {
    fn contents(&mut self, inode: Inode) -> &mut Contents {
        Arc::make_mut(self.now.files.entry(inode).or_default())
    }

    fn create_file(&mut self, path: &Path) -> io::Result<Inode> {
        let names = &mut self.now.names;
        let inode = match names.find(path) {
            Ok(inode) => inode.as_file()?,
            Err(_) => names.create(names.place(path)?, false),
        };
        let contents = self.contents(inode);
        if !contents.cached.is_empty() {
            contents.truncate();
        }
        self.note_step();
        Ok(inode)
    }

    fn check_empty(&self, inode: Inode) -> io::Result<()> {
        let first = self.now.names.children(inode).next();
        first.map_or(Ok(()), |_| Err(ErrorKind::DirectoryNotEmpty.into()))
    }

    fn remove(&mut self, inode: Inode) -> io::Result<()> {
        self.check_empty(inode)?;
        self.now.names.relocate(inode, None);
        self.note_step();
        Ok(())
    }
}

impl FileSystem for SimDisk {
    fn open(&self, path: &Path, how: Open) -> io::Result<Box<dyn File>> {
        let mut state =
            self.begin(if how == Open::Create { Call::CreateFile } else { Call::Open })?;
        let inode = match how {
            Open::Create => state.create_file(path)?,
            Open::Folder => state.now.names.find(path)?.as_folder()?,
            Open::Read | Open::Write => state.now.names.find(path)?.as_file()?,
        };
        state.opened += 1;
        Ok(Box::new(SimFile { disk: self.clone(), id: state.opened, inode, how }))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        let mut state = self.0.state.lock();
        if state.now.names.find(path).is_ok() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        state.injector.admit(Call::Name)?;
        let place = state.now.names.place(path)?;
        state.now.names.create(place, true);
        state.note_step();
        Ok(())
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        let names = &self.begin(Call::Open)?.now.names;
        Ok(names.children(names.find(path)?.as_folder()?).map(|(name, _)| name.into()).collect())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut state = self.begin(Call::Name)?;
        let (inode, place) = (state.now.names.find(from)?, state.now.names.place(to)?);
        if let Ok(replaced) = state.now.names.find(to) {
            let replaced = if inode.is_folder { replaced.as_folder() } else { replaced.as_file() };
            state.check_empty(replaced?)?;
        }
        state.now.names.relocate(inode, Some(place));
        state.note_step();
        Ok(())
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        let mut state = self.begin(Call::Remove)?;
        let inode = state.now.names.find(path)?.as_file()?;
        state.remove(inode)
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        let mut state = self.begin(Call::Remove)?;
        let inode = state.now.names.find(path)?.as_folder()?;
        state.remove(inode)
    }
}

impl File for SimFile {
    fn read_at(&self, offset_bytes: u64, into: &mut [u8]) -> io::Result<usize> {
        let mut state = self.disk.begin(Call::Read)?;
        let cached = &state.now.files[&self.inode.as_file()?].cached;
        let rest = cached.get(offset_bytes as usize..).unwrap_or_default();
        let count = rest.len().min(into.len());
        into[..count].copy_from_slice(&rest[..count]);
        if let Some(reads) = &mut state.reads {
            reads.push((self.inode, offset_bytes..offset_bytes + count as u64));
        }
        Ok(count)
    }

    fn write_at(&self, offset_bytes: u64, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        if matches!(self.how, Open::Read | Open::Folder) {
            return Err(rustix::io::Errno::BADF.into());
        }
        let mut state = self.disk.0.state.lock();
        let mut bytes = pieces.iter().map(|piece| &**piece).collect::<Vec<_>>().concat();
        let failure = state.injector.admit(Call::Write).err();
        if failure.is_some() {
            bytes.truncate(bytes.len().div_ceil(2));
        }
        state.contents(self.inode).write(offset_bytes as usize, &bytes);
        state.note_step();
        match failure {
            None | Some(Failure::ShortWrite) => Ok(bytes.len()),
            Some(failure) => Err(failure.into()),
        }
    }

    fn len_bytes(&self) -> io::Result<u64> {
        let state = self.disk.begin(Call::Read)?;
        Ok(state.now.files[&self.inode.as_file()?].cached.len() as u64)
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = self.disk.0.state.lock();
        let admitted = state.injector.admit(Call::Sync);
        match (self.inode.is_folder, admitted) {
            (true, Ok(())) => state.now.names.sync(self.inode),
            (true, Err(_)) => {}
            (false, Ok(())) => state.contents(self.inode).sync(),
            (false, Err(_)) => state.contents(self.inode).fail_sync(),
        }
        state.note_step();
        Ok(admitted?)
    }

    fn lock(&self, lock: Lock) -> io::Result<bool> {
        let wants_all = lock != Lock::TryShared;
        let is_barred = |state: &State| {
            state.locks.iter().any(|(&id, &(inode, has_all))| {
                id != self.id && inode == self.inode && (has_all || wants_all)
            })
        };
        let must_wait = |state: &mut State| lock == Lock::Exclusive && is_barred(state);
        let mut state = self.disk.0.unlocked.wait_while(self.disk.begin(Call::Lock)?, must_wait);
        if is_barred(&state) {
            return Ok(false);
        }
        state.locks.insert(self.id, (self.inode, wants_all));
        Ok(true)
    }
}

impl Drop for SimFile {
    fn drop(&mut self) {
        if self.disk.0.state.lock().locks.remove(&self.id).is_some() {
            self.disk.0.unlocked.notify_all();
        }
    }
}
