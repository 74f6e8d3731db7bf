//! Ownership, leases, publication and retirement under random schedules.
//!
//! ```text
//! cargo test -p sessile-text-roots --features shuttle --test races
//! ```
//!
//! Each test prints its seed. `SEED=n` picks another, and `SCHEDULES=n` how many to try.

#[expect(dead_code, reason = "the other test binary uses the rest")]
#[path = "../text/fixture.rs"]
mod fixture;

use std::io::ErrorKind;
use std::sync::Arc;

use sessile_ownership::{Error, Job, Ledger};
use sessile_text_roots::{RangeError, Shape, Span, Text, TextRoot};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::thread::{self, JoinHandle};
use shuttle::{Config, Runner};

use fixture::{Fixture, UNLIMITED, bytes_of};

/// Four leaves under two levels, and a tail with room.
const START: &str = "aaaaaaaabbbbbbbbccccccccdddddddde";

/// Runs `scenario` under uniformly random schedules, and under ones with few, long preemptions.
fn explore(limit_bytes: u64, scenario: fn(Arc<Fixture>)) {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let (seed, schedules) = (number("SEED").unwrap_or(1), number("SCHEDULES").unwrap_or(5000));
    println!("SEED={seed} SCHEDULES={schedules}");
    let run = move || scenario(Arc::new(Fixture::with_limit(limit_bytes)));
    let half = schedules as usize / 2;
    let mut config = Config::new();
    config.stack_size = 1 << 20;
    Runner::new(RandomScheduler::new_from_seed(seed, half), config.clone()).run(run);
    Runner::new(PctScheduler::new_from_seed(seed, 3, half), config).run(run);
}

fn spawn(f: &Arc<Fixture>, work: impl FnOnce(&Fixture) + Send + 'static) -> JoinHandle<()> {
    let f = f.clone();
    thread::spawn(move || work(&f))
}

fn join<const N: usize>(threads: [JoinHandle<()>; N]) {
    threads.into_iter().for_each(|thread| thread.join().unwrap());
}

fn start(f: &Fixture) -> Text {
    f.text(Shape::new(8, 2), START)
}

/// Reads all of `root` under one lease. Only a release or retirement may refuse it.
fn read(root: &TextRoot, expected: &str) -> Result<(), Error> {
    match root.read(Span::Bytes(0..root.len().bytes), UNLIMITED) {
        Ok(found) => assert_eq!(found, expected),
        Err(RangeError::Access(error @ (Error::Released | Error::Retired))) => return Err(error),
        Err(error) => panic!("{error}"),
    }
    Ok(())
}

#[test]
fn spills_race_with_appends_and_freezes() {
    explore(1 << 20, |f| {
        let mut text = start(&f);
        let spiller = spawn(&f, |f| (0..2).for_each(|_| f.evict()));
        text.append("12").unwrap();
        let root = text.freeze();
        text.append("3456789").unwrap();
        text.append("0123456").unwrap();
        join([spiller]);
        assert_eq!(bytes_of(text.tree()), format!("{START}1234567890123456").as_bytes());
        drop(text);
        f.budget.settle();
        read(&root, &format!("{START}12")).unwrap();
        drop(root);
        f.assert_empty();
    });
}

#[test]
fn spills_race_with_the_last_releases() {
    explore(1 << 20, |f| {
        f.budget.set_waker(|_| ());
        let mut text = start(&f);
        let root = text.freeze();
        join([
            spawn(&f, Fixture::evict),
            spawn(&f, |f| f.budget.run(Job::Reclaim)),
            spawn(&f, move |_| drop(text)),
            spawn(&f, move |_| read(&root, START).unwrap()),
        ]);
        f.assert_empty();
    });
}

#[test]
fn forks_race_for_one_tail_and_one_right_path() {
    explore(1 << 20, |f| {
        let text = start(&f);
        let extend = |mut text: Text, more: &'static str| {
            spawn(&f, move |f| {
                text.append(&more[..2]).unwrap();
                text.append(&more[2..]).unwrap();
                f.persist(&text).unwrap();
                assert_eq!(bytes_of(text.tree()), format!("{START}{more}").as_bytes());
            })
        };
        let fork = text.fork();
        join([extend(fork, "0123456789"), extend(text, "ABCDEFGHIJ"), spawn(&f, Fixture::evict)]);
        f.assert_empty();
    });
}

#[test]
fn a_lease_keeps_its_chunks_while_its_cut_is_released_and_reclaimed() {
    explore(1 << 20, |f| {
        let mut text = start(&f);
        let tree = text.tree().clone();
        let cut = Arc::new(f.space.freeze(tree));
        f.evict();
        let reader = spawn(&f, {
            let cut = cut.clone();
            move |_| match cut.lease() {
                Ok(tree) => assert_eq!(bytes_of(&*tree), START.as_bytes()),
                Err(error) => assert!(matches!(error, Error::Released)),
            }
        });
        text.clear();
        cut.release();
        f.budget.settle();
        join([reader]);
        f.assert_empty();
    });
}

#[test]
fn nothing_touches_the_backing_or_leaks_once_retirement_returns() {
    explore(1 << 20, |f| {
        f.budget.set_waker(|_| ());
        let (mut stored, dropped) = (start(&f), start(&f));
        let root = stored.freeze();
        f.evict();
        let resident = start(&f);
        let others = [
            spawn(&f, move |_| _ = read(&root, START)),
            spawn(&f, move |f| {
                drop((stored, dropped));
                f.budget.run(Job::Reclaim);
            }),
            spawn(&f, move |f| _ = f.persist(&resident)),
        ];
        f.space.retire();
        let backing = &f.backing;
        let calls = || (backing.reads.arrivals(), backing.writes.arrivals(), backing.chunks());
        let at_retirement = calls();
        join(others);
        assert_eq!(calls(), at_retirement);
        let budget = f.budget.clone();
        drop(f);
        assert_eq!(Ledger { peak_bytes: 0, limit_bytes: 0, ..budget.ledger() }, Ledger::default());
    });
}

#[test]
fn writers_in_a_full_budget_make_room_for_each_other() {
    explore(64 << 10, |f| {
        let write = |f: &Fixture| {
            let mut text = f.text(Shape::new(8192, 2), "");
            (0..5).for_each(|_| text.append(&"x".repeat(7000)).unwrap());
            read(&text.freeze(), &"x".repeat(35_000)).unwrap();
        };
        join([spawn(&f, write), spawn(&f, write), spawn(&f, |f| f.budget.settle())]);
        f.assert_empty();
    });
}

#[test]
fn a_spill_that_fails_midway_loses_nothing() {
    explore(1 << 20, |f| {
        let mut text = start(&f);
        let others =
            [spawn(&f, Fixture::evict), spawn(&f, |f| f.backing.writes.fail(ErrorKind::Other))];
        text.append("0123456789").unwrap();
        join(others);
        assert_eq!(bytes_of(text.tree()), format!("{START}0123456789").as_bytes());
        drop(text);
        f.assert_empty();
    });
}
