//! A crash leaves unsynced names and records behind, and the next host must not build on them.

use sessile::Error;
use sessile_spool::sim::SimDisk;

use crate::disk::{open, say, texts};

const POWER_LOSSES: u64 = 30;

#[test]
fn a_store_whose_first_maker_was_killed_is_durable() {
    let disk = SimDisk::default();
    for killed in disk.with_steps(|| open(&disk).create("first").map(drop)).1 {
        let disk = killed.after_kill();
        say(&open(&disk).create("second").unwrap(), "Hello").unwrap();
        for seed in 0..POWER_LOSSES {
            let store = open(&disk.snapshot().after_power_loss(seed));
            assert_eq!(texts(&store, "second").unwrap(), ["Hello"]);
        }
    }
}

#[test]
fn a_session_whose_remover_was_killed_is_whole_or_gone() {
    let disk = SimDisk::default();
    let store = open(&disk);
    say(&store.create("a").unwrap(), "Hello").unwrap();
    for killed in disk.with_steps(|| store.remove("a")).1 {
        let disk = killed.after_kill();
        for step in disk.with_steps(|| open(&disk).create("b").map(drop)).1 {
            for seed in 0..POWER_LOSSES {
                match texts(&open(&step.after_power_loss(seed)), "a") {
                    Err(Error::NoSession { .. }) => {}
                    found => assert_eq!(found.unwrap(), ["Hello"]),
                }
            }
        }
    }
}

#[test]
fn a_record_that_lost_its_chunk_stays_lost_when_the_same_bytes_are_stored_again() {
    let long = "Out of line. ".repeat(400);
    // With an earlier message, the chunk goes into a segment that is already there.
    for earlier in [vec![], vec![&*long]] {
        let disk = SimDisk::default();
        let session = open(&disk).create("a").unwrap();
        earlier.iter().for_each(|text| _ = say(&session, text).unwrap());
        session.checkpoint().unwrap();
        ["Lost", &long].iter().for_each(|text| _ = say(&session, text).unwrap());
        session.flush().unwrap();
        for seed in 0..10 * POWER_LOSSES {
            let disk = disk.snapshot().after_power_loss(seed);
            if texts(&open(&disk), "a").unwrap() != earlier {
                continue;
            }
            let session = open(&disk).session("a").unwrap();
            say(&session, &long).unwrap();
            for step in disk.with_steps(|| session.flush()).1 {
                let found = texts(&open(&step.after_kill()), "a").unwrap();
                assert!(found.iter().all(|text| *text == long), "seed {seed}");
            }
        }
    }
}
