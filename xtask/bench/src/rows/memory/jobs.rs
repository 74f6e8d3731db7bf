//! Work on the library, each job in a process of its own. A job prints its figures as a JSON list.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use sessile::{NewMessage, NewPart, Options, PartId, Role, Session, Store};

use crate::input::{Alphabet, Digest, Prose};
use crate::process::own_figure;
use crate::rows::stream::open_part;
use crate::{GIB, MIB, folders};

/// The folder has settled once its size has stood still for this long.
const QUIET: Duration = Duration::from_secs(3);
const LONGEST_SETTLING: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Job {
    OpenParts,
    Sessions,
    Churn,
}

/// Gives each number a text of its own, without holding them all.
struct Texts(String);

impl Job {
    pub fn run(self, folder: &Path) -> Result<()> {
        let texts = Texts(Prose::new(8).text(256 << 10, Alphabet::Ascii));
        let figures = match self {
            Self::OpenParts => open_parts(folder, &texts)?,
            Self::Sessions => sessions(folder, &texts)?,
            Self::Churn => churn(folder, &texts)?,
        };
        println!("{figures:?}");
        Ok(())
    }
}

impl Texts {
    fn get(&self, number: usize, len_bytes: usize) -> &str {
        &self.0[number * 7919 % (self.0.len() - len_bytes)..][..len_bytes]
    }

    /// Gives each part 32,000 units, going round them with deltas of 100, and reads them back.
    fn stream(
        &self,
        parts: &[(&Session, PartId)],
        mut after_round: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        const UNITS: usize = 32_000;
        const DELTA_UNITS: usize = 100;
        for start in (0..UNITS).step_by(DELTA_UNITS) {
            for (number, (session, part)) in parts.iter().enumerate() {
                session.append(*part, &self.get(number, UNITS)[start..][..DELTA_UNITS])?;
            }
            after_round()?;
        }
        for (number, (session, part)) in parts.iter().enumerate() {
            session.commit()?;
            ensure!(
                session.cut()?.text(*part)? == self.get(number, UNITS),
                "part {number} differs"
            );
        }
        Ok(())
    }
}

fn open_parts(folder: &Path, texts: &Texts) -> Result<Vec<u64>> {
    let session = Store::open(folder)?.create("parts")?;
    let parts: Result<Vec<_>> = (0..5_000).map(|_| Ok((&session, open_part(&session)?))).collect();
    texts.stream(&parts?, || Ok(()))?;
    session.close()?;
    Ok(Vec::new())
}

/// Threads and descriptors are counted after each new session and each round of deltas.
fn sessions(folder: &Path, texts: &Texts) -> Result<Vec<u64>> {
    let store = Options::default().memory_bytes(64 * MIB).open(folder)?;
    let (mut threads, mut descriptors) = (0, 0);
    let mut count = || {
        threads = threads.max(own_figure("status", "Threads").unwrap_or(0));
        // The listing has a descriptor of its own.
        descriptors = descriptors.max(fs::read_dir("/dev/fd")?.count() as u64 - 1);
        Ok(())
    };
    let mut sessions = Vec::new();
    for number in 0..10_000 {
        let session = store.create(&format!("s{number}"))?;
        session.start(NewMessage::new(Role::User, [NewPart::text(texts.get(number, 200))]))?;
        sessions.push(session);
        count()?;
    }
    let streaming = sessions.iter().step_by(10);
    let parts: Result<Vec<_>> =
        streaming.map(|session| Ok((session, open_part(session)?))).collect();
    texts.stream(&parts?, count)?;
    store.retire()?;
    Ok(vec![store.ledger().peak_bytes, threads, descriptors])
}

/// Victims are drawn at random, so that survivors are scattered over the segments.
fn churn(folder: &Path, texts: &Texts) -> Result<Vec<u64>> {
    const PART_BYTES: usize = 64 << 10;
    const LIVE: usize = 10 * MIB as usize / PART_BYTES;
    let session = Store::open(folder)?.create("churn")?;
    let part = |number| NewPart::text(texts.get(number, PART_BYTES));
    let start = |number| session.start(NewMessage::streaming(Role::Assistant, [part(number)]));
    let mut live =
        (0..LIVE).map(|number| Ok((start(number)?, number))).collect::<Result<Vec<_>>>()?;
    let mut rng = fastrand::Rng::with_seed(9);
    for number in LIVE..LIVE + GIB as usize / PART_BYTES {
        let (message, text_number) = &mut live[rng.usize(..LIVE)];
        if rng.bool() {
            session.set_part(message.part(0), part(number))?;
        } else {
            session.remove(*message)?;
            *message = start(number)?;
        }
        *text_number = number;
        // Without a flush, text could die in memory and never reach the disk.
        session.flush()?;
    }
    session.commit()?;
    let settled_bytes = settled_bytes(folder)?;
    let cut = session.cut()?;
    for (message, number) in live {
        let expected = Digest::of_pieces([texts.get(number, PART_BYTES)]);
        Digest::of(cut.reader(message.part(0))?)?.check(expected)?;
    }
    Ok(vec![settled_bytes])
}

/// Only waits: the store's own threads must give the space back.
fn settled_bytes(folder: &Path) -> Result<u64> {
    let start = Instant::now();
    let (mut bytes, mut changed) = (folders::len_bytes(folder)?, start);
    while changed.elapsed() < QUIET && start.elapsed() < LONGEST_SETTLING {
        thread::sleep(Duration::from_millis(100));
        let now = folders::len_bytes(folder)?;
        if now != bytes {
            (bytes, changed) = (now, Instant::now());
        }
    }
    Ok(bytes)
}
