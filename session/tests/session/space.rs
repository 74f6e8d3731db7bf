use std::collections::VecDeque;

use sessile::*;

use crate::{Fixture, content, eventually, folder_bytes, prose};

#[test]
fn churn_settles_at_a_small_multiple_of_what_is_live() {
    const LIVE_BYTES: u64 = 100 * 20_000;
    let f = Fixture::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut live: VecDeque<_> = (0..100).map(|seed| (f.say(&prose(seed, 20_000)), seed)).collect();
    for seed in 100..4000 {
        let (id, _) = live.remove(rng.usize(..100)).unwrap();
        if rng.bool() {
            f.session.set_part(id.part(0), NewPart::text(prose(seed, 20_000))).unwrap();
            live.push_back((id, seed));
        } else {
            f.session.remove(id).unwrap();
            live.push_back((f.say(&prose(seed, 20_000)), seed));
        }
    }
    eventually(|| folder_bytes(f.folder.path()) <= 3 * LIVE_BYTES);
    let cut = f.other().cut("s").unwrap();
    assert!(
        live.iter().all(|(id, seed)| content(&cut, id.part(0)) == prose(*seed, 20_000).as_bytes())
    );
    f.assert_inside_budget();
}

#[test]
fn the_writer_and_cuts_go_on_while_an_unlink_is_held() {
    let f = Fixture::new();
    let id = f.say(&prose(1, 3_000_000));
    f.session.checkpoint().unwrap();
    f.store.settle();
    f.gates.unlinks.hold();
    f.session.remove(id).unwrap();
    f.gates.unlinks.await_arrival();

    let next = f.say(&prose(2, 3_000_000));
    f.session.checkpoint().unwrap();
    assert!(content(&f.session.cut().unwrap(), next.part(0)) == prose(2, 3_000_000).as_bytes());
    assert!(folder_bytes(f.folder.path()) >= 6_000_000);
    f.gates.unlinks.open();
    eventually(|| folder_bytes(f.folder.path()) < 3_200_000);
}

#[test]
fn removing_a_session_leaves_only_the_store() {
    let f = Fixture::new();
    f.say(&prose(1, 1_000_000));
    drop(f.session);
    f.store.remove("s").unwrap();
    assert!(matches!(f.store.remove("s"), Err(Error::NoSession { .. })));
    assert!(folder_bytes(f.folder.path()) < 100 && f.store.names().unwrap().is_empty());
}
