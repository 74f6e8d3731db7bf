//! A host checkpoints, reclaims and starts again between the calls of a reader in another process.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use sessile::{MessageId, NewPart, Session, Store};
use sessile_spool::sim::SimDisk;

use crate::disk::{open, open_on, say, texts};
use crate::hooked::Hooked;

struct Host {
    store: Store,
    session: Option<Session>,
    rng: Rng,
    /// Each version of the session's texts. All are flushed.
    versions: Vec<Vec<String>>,
}

impl Host {
    fn new(disk: &SimDisk, seed: u64) -> Self {
        let (store, first) = (open(disk), vec![String::new(); 3]);
        let session = store.create("a").unwrap();
        first.iter().for_each(|text| _ = say(&session, text).unwrap());
        session.flush().unwrap();
        Self { store, session: Some(session), rng: Rng::with_seed(seed), versions: vec![first] }
    }

    fn act(&mut self) {
        let session = self.session.get_or_insert_with(|| self.store.session("a").unwrap());
        match self.rng.u8(..8) {
            0 => self.session = None,
            1 => session.checkpoint().unwrap(),
            2 | 3 => self.store.settle(),
            _ => {
                let (mut texts, at) = (self.versions.last().unwrap().clone(), self.rng.usize(..3));
                texts[at] = format!("{:5000}", self.versions.len());
                let part = MessageId(at as u64 + 1).part(0);
                session.set_part(part, NewPart::text(&*texts[at])).unwrap();
                session.flush().unwrap();
                self.versions.push(texts);
            }
        }
    }
}

#[test]
fn a_reader_sees_a_whole_version_that_is_no_older_than_its_start() {
    for seed in 0..40 {
        let disk = SimDisk::default();
        let host = Arc::new(Mutex::new(Host::new(&disk, seed)));
        let meddler = host.clone();
        let reader = open_on(Hooked::new(disk, move |_| {
            let mut host = meddler.lock().unwrap();
            if host.rng.u8(..6) == 0 {
                (0..host.rng.u8(1..6)).for_each(|_| host.act());
            }
        }));
        for _ in 0..30 {
            let oldest = host.lock().unwrap().versions.len() - 1;
            let found = texts(&reader, "a").unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            assert!(host.lock().unwrap().versions[oldest..].contains(&found), "seed {seed}");
        }
    }
}
