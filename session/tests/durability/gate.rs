//! A build refuses a store whose format it does not know, and changes no byte of it.

use std::sync::{Arc, mpsc};
use std::{fs, thread};

use sessile::{Error, Input, Options, StorageError, Store};
use sessile_spool::{OsFileSystem, Tuning};

use crate::disk::{read_folder, write_folder};
use crate::fixture::first_store;
use crate::hooked::Hooked;

type Call = fn(&Store) -> Result<(), Error>;

const WRITES: [Call; 4] = [
    |store| store.create("new").map(drop),
    |store| store.session("crashed").map(drop),
    |store| store.remove("crashed"),
    |store| {
        let file = br#"{"type":"session","version":3,"id":"s","cwd":"/w"}"#;
        store.import("new", Input::detect(&file[..])?, |_| {}).map(drop)
    },
];

const READS: [Call; 3] = [
    |store| Store::open(store.folder()).map(drop),
    |store| store.cut("crashed").map(drop),
    |store| store.report("crashed").map(drop),
];

const NEWER: &str = "1 segments-journal-index\n2 from-the-future\n";

fn is_newer(error: &Error) -> bool {
    matches!(error, Error::NewerFormat { feature, .. } if feature == "from-the-future")
}

fn check(ledger: &str, is_expected: impl Fn(&Error) -> bool) {
    let folder = tempfile::tempdir().unwrap();
    write_folder(folder.path(), &first_store());
    let store = Store::open(folder.path()).unwrap();
    fs::write(folder.path().join("FORMAT"), ledger).unwrap();
    let before = read_folder(folder.path());
    for call in WRITES.iter().chain(&READS) {
        let error = call(&store).unwrap_err();
        assert!(is_expected(&error), "{error}");
    }
    drop(store);
    assert!(read_folder(folder.path()) == before);
    assert!(!folder.path().join("staging").exists());
}

fn check_damaged(ledger: &str, at_bytes: u64) {
    check(ledger, |error| {
        matches!(error, Error::Storage(cause) if matches!(&**cause,
            StorageError::Damaged { path, offset_bytes, .. }
                if path.ends_with("FORMAT") && *offset_bytes == at_bytes))
    });
}

#[test]
fn a_newer_feature_is_refused() {
    check(NEWER, is_newer);
}

#[test]
fn a_ledger_with_a_gap_is_refused() {
    check_damaged("1 segments-journal-index\n3 from-the-future\n", 25);
    check_damaged("2 segments-journal-index\n", 0);
    check_damaged("", 0);
}

#[test]
fn a_feature_that_came_while_we_waited_for_the_lock_is_refused() {
    for (write, is_host_already) in WRITES.into_iter().flat_map(|w| [(w, false), (w, true)]) {
        let folder = tempfile::tempdir().unwrap();
        write_folder(folder.path(), &first_store());
        let (waits, waiting) = mpsc::channel();
        let hooked = Hooked::new(OsFileSystem, move |will_wait| {
            if will_wait {
                waits.send(()).unwrap();
            }
        });
        let options = Options::default().file_system(Arc::new(hooked), Tuning::default());
        let store = options.open(folder.path()).unwrap();
        if is_host_already {
            store.create("earlier").unwrap();
        }
        let before = read_folder(folder.path());

        let newer_build = fs::File::open(folder.path()).unwrap();
        newer_build.lock().unwrap();
        let error = thread::scope(|scope| {
            let writer = scope.spawn(|| write(&store));
            waiting.recv().unwrap();
            fs::write(folder.path().join("FORMAT"), NEWER).unwrap();
            drop(newer_build);
            writer.join().unwrap().unwrap_err()
        });
        assert!(is_newer(&error), "{error}");
        let mut expected = before;
        expected.insert("FORMAT".into(), NEWER.into());
        assert!(read_folder(folder.path()) == expected);
    }
}
