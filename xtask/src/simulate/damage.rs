//! Flipped bits, truncated files and missing files, in closed sessions and in crashed ones.

use std::io::IoSlice;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use sessile::{Cut, Error, Finding, MessageId, NewMessage, NewPart, Role, StorageError};
use sessile_spool::sim::SimDisk;
use sessile_spool::{FileSystem, Open};

use super::content::{Content, Message};
use super::model::{Crash, State};
use super::operations::{self, CLOSE, COMMIT, FLUSH, NOTE, OPEN};
use super::world::{FOLDER, Setup, World};

const FLIPS_PER_FILE: usize = 24;
const TRUNCATIONS_PER_FILE: usize = 6;

#[derive(Debug, Clone, Copy)]
enum Harm {
    Flip { offset_bytes: usize, bit: u8 },
    Truncate { len_bytes: usize },
    Remove,
}

/// Returns how many damaged files it checked.
pub fn run(setup: Setup) -> Result<u64> {
    let mut world = World::new(setup)?;
    for _ in 0..60 {
        operations::next(&mut world).1(&mut world)?;
    }
    if world.session.is_none() {
        OPEN.1(&mut world)?;
    }
    let is_closed = setup.seed.is_multiple_of(2);
    let ending: &[_] = if is_closed { &[NOTE, CLOSE] } else { &[NOTE, COMMIT, NOTE, FLUSH] };
    ending.iter().try_for_each(|(_, operation)| operation(&mut world))?;

    let (snapshot, mut checked) = (world.disk.snapshot(), 0);
    for (path, bytes) in world.disk.files(&Path::new(FOLDER).join("sessions/live")) {
        let (rng, len) = (&mut world.rng, bytes.len());
        let mut harms = vec![Harm::Remove, Harm::Truncate { len_bytes: 0 }];
        if len > 0 {
            let flip = |_| Harm::Flip { offset_bytes: rng.usize(..len), bit: rng.u8(..8) };
            harms.extend((0..FLIPS_PER_FILE).map(flip));
            let truncate = |_| Harm::Truncate { len_bytes: rng.usize(..len) };
            harms.extend((0..TRUNCATIONS_PER_FILE).map(truncate));
        }
        for harm in harms {
            let allowed = world.live.survivors(Crash::PowerLoss);
            let disk = snapshot.after_kill();
            harm.apply(&disk, &path, &bytes)?;
            let case = Case { setup, disk, path: &path, harm, allowed };
            case.check().with_context(|| format!("{harm:?} in {}", path.display()))?;
            checked += 1;
        }
    }
    Ok(checked)
}

impl Harm {
    fn apply(self, disk: &SimDisk, path: &Path, bytes: &[u8]) -> std::io::Result<()> {
        let mut bytes = bytes.to_vec();
        match self {
            Self::Flip { offset_bytes, bit } => bytes[offset_bytes] ^= 1 << bit,
            Self::Truncate { len_bytes } => bytes.truncate(len_bytes),
            Self::Remove => return disk.remove_file(path),
        }
        disk.open(path, Open::Create)?.write_all_at(0, &mut [IoSlice::new(&bytes)])
    }
}

struct Case<'a> {
    setup: Setup,
    disk: SimDisk,
    path: &'a Path,
    harm: Harm,
    allowed: &'a [State],
}

impl Case<'_> {
    fn check(&self) -> Result<()> {
        self.read(None).context("a reader")?;
        let store = self.setup.open(&self.disk)?;
        let mut added = None;
        let written = store.session("live").and_then(|session| {
            added = Some(session.start(NewMessage::new(Role::User, [NewPart::text("More.")]))?);
            session.close()
        });
        if let Err(error) = written {
            self.check_error(&error, false).context("a writer")?;
        }
        self.read(added).context("a reader after a writer")
    }

    /// The session refuses to open, or `verify` names all that cannot be read and the rest is right.
    fn read(&self, added: Option<MessageId>) -> Result<()> {
        // A writer may have packed the segment, which moves the damage.
        let is_in_place = added.is_none();
        let cut = match self.setup.open(&self.disk)?.cut("live") {
            Ok(cut) => cut,
            Err(error) => return self.check_error(&error, is_in_place),
        };
        let mut findings = Vec::new();
        cut.verify(|finding| findings.push(finding))?;
        for finding in &findings {
            self.check_error(&Error::Storage(finding.damage.clone()), false)?;
        }
        match Content::read(&cut) {
            Ok(mut content) => {
                added.inspect(|id| content.remove(*id));
                let found = Some(Arc::new(content));
                ensure!(self.allowed.contains(&found), "wrong data, or silent loss: {found:?}");
            }
            Err(error) => {
                self.check_error(&error, is_in_place)?;
                ensure!(!findings.is_empty(), "verify misses this: {error}");
                let mut states = self.allowed.iter().flatten();
                let is_right = states.any(|content| rest_is_readable(&cut, content, &findings));
                ensure!(is_right, "a message that no finding names is unreadable: {findings:?}");
            }
        }
        Ok(())
    }

    fn check_error(&self, error: &Error, is_in_place: bool) -> Result<()> {
        let Error::Storage(cause) = error else { bail!("not damage: {error}") };
        let StorageError::Damaged { path, offset_bytes, .. } = &**cause else {
            bail!("not damage: {error}")
        };
        ensure!(path.file_stem() == self.path.file_stem(), "another file: {error}");
        if let (Harm::Flip { offset_bytes: flipped, .. }, true) = (self.harm, is_in_place) {
            ensure!(path == self.path && *offset_bytes <= flipped as u64, "elsewhere: {error}");
        }
        Ok(())
    }
}

fn rest_is_readable(cut: &Cut, content: &Content, findings: &[Finding]) -> bool {
    let is_named = |id| findings.iter().flat_map(|f| &f.messages).any(|range| range.contains(id));
    content.messages.iter().filter(|(id, _)| !is_named(id)).all(|(id, expected)| {
        let message = cut.message(*id).ok().flatten();
        message.is_some_and(|m| Message::read(cut, &m).is_ok_and(|found| found == *expected))
    })
}
