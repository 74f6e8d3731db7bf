//! The ledger accounts for the heap. A binary of its own, since it counts every allocation.

use peak_alloc::PeakAlloc;
use sessile::{NewMessage, NewPart, Options, Role, Session, Store};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const BUDGET_BYTES: usize = 8 << 20;

/// The pool of open files, queues' spare room and the like.
const UNCHARGED_BYTES: usize = 256 << 10;

/// Encoded pages on their way out, and the event in hand.
const TRANSIENT_BYTES: usize = 1 << 20;

/// Runs `work`, and compares heap and ledger while what it returns is still held.
fn check<T>(shape: &str, work: impl FnOnce(&Store, &Session) -> T) {
    let folder = tempfile::tempdir().unwrap();
    let store = Options::default()
        .memory_bytes(BUDGET_BYTES as u64)
        .without_threads()
        .open(folder.path())
        .unwrap();
    let base = HEAP.current_usage();
    HEAP.reset_peak_usage();
    let session = store.create("s").unwrap();
    let _held = work(&store, &session);
    let (heap, peak, used) =
        (HEAP.current_usage() - base, HEAP.peak_usage() - base, store.ledger().used_bytes as usize);
    println!("{shape}: heap {heap}, ledger {used}, peak heap {peak}");
    assert!(
        heap <= used + UNCHARGED_BYTES && used <= heap * 3 / 2,
        "{shape}: heap {heap}, ledger {used}"
    );
    assert!(peak <= BUDGET_BYTES + TRANSIENT_BYTES, "{shape}: peak {peak}");
}

/// The event is the caller's, and storing it must not take as much again.
fn check_huge_event() {
    let folder = tempfile::tempdir().unwrap();
    let session =
        Options::default().memory_bytes(1 << 20).open(folder.path()).unwrap().create("s").unwrap();
    let message =
        NewMessage::new(Role::User, (0..5000).map(|n| NewPart::text(format!("{n:4000}"))));
    let base = HEAP.current_usage();
    HEAP.reset_peak_usage();
    let id = session.start(message).unwrap();
    assert!(HEAP.peak_usage() - base < 6 << 20, "{}", HEAP.peak_usage() - base);
    assert_eq!(session.cut().unwrap().text(id.part(4999)).unwrap(), &format!("{:4000}", 4999)[..]);
}

#[test]
fn the_ledger_accounts_for_the_heap() {
    let open = |session: &Session| {
        session.start(NewMessage::streaming(Role::Assistant, [NewPart::text("")])).unwrap().part(0)
    };
    check_huge_event();
    let delta = "x".repeat(1000);
    check("one long text", |_, session| {
        let part = open(session);
        (0..30_000).for_each(|_| session.append(part, &delta).unwrap());
    });
    check("short messages", |_, session| {
        for _ in 0..150_000 {
            session.start(NewMessage::new(Role::User, [NewPart::text(&delta[..40])])).unwrap();
        }
        assert_eq!(session.cut().unwrap().branch().count(), 150_000);
    });
    check("open parts", |_, session| {
        let parts: Vec<_> = (0..5000).map(|_| open(session)).collect();
        parts.iter().cycle().take(30_000).for_each(|&part| session.append(part, &delta).unwrap());
    });
    check("held cuts", |_, session| {
        let cut_after_change = |_| {
            session.append(open(session), &delta).unwrap();
            session.cut().unwrap()
        };
        (0..2000).map(cut_after_change).collect::<Vec<_>>()
    });
    check("open sessions", |store, _| {
        let streaming = |number| {
            let session = store.create(&format!("s{number}")).unwrap();
            session.append(open(&session), &delta).unwrap();
            session.commit().unwrap();
            session
        };
        (0..300).map(streaming).collect::<Vec<_>>()
    });
}
