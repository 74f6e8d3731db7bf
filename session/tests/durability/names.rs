//! Nothing leads out of the store: no name, and no link in it.

use std::fs;
use std::os::unix::fs::symlink;

use sessile::{Error, Input, MAX_NAME_BYTES, Store};

use crate::disk::{read_folder, say, texts, write_folder};
use crate::fixture::first_store;

/// The errors of every call that takes a name, and `None` for each that succeeds.
fn errors(store: &Store, name: &str) -> [Option<Error>; 7] {
    let file = br#"{"type":"session","version":3,"id":"s","cwd":"/w"}"#;
    let write = |session: sessile::Session| say(&session, "Hello").and_then(|_| session.close());
    [
        store.create(name).err(),
        store.session(name).and_then(write).err(),
        store.session_or_create(name).and_then(write).err(),
        store.import(name, Input::detect(&file[..]).unwrap(), |_| {}).err(),
        texts(store, name).err(),
        store.report(name).err(),
        store.remove(name).err(),
    ]
}

#[test]
fn names_that_could_mean_another_path_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path().join("store")).unwrap();
    let (absolute, long) = (folder.path().join("outside"), "a".repeat(MAX_NAME_BYTES + 1));
    let names =
        ["", ".", "..", "../a", "a/..", "a/../../b", "a/b", "a/", "a\\b", "a\0", "a\n", ".a"];
    for name in names.into_iter().chain([absolute.to_str().unwrap(), &long]) {
        for error in errors(&store, name) {
            assert!(matches!(error, Some(Error::InvalidName { .. })), "{name:?}: {error:?}");
        }
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

/// Puts a link to the same place of another store at `path`, and tries everything on `imported`.
fn check_link(path: &str) -> Result<[Option<Error>; 7], Error> {
    let (inside, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for folder in [&inside, &outside] {
        write_folder(folder.path(), &first_store());
        write_folder(folder.path(), &[("staging/1-1.0/left".into(), vec![1])].into());
    }
    let (link, before) = (inside.path().join(path), read_folder(outside.path()));
    _ = fs::remove_dir_all(&link).or_else(|_| fs::remove_file(&link));
    symlink(outside.path().join(path), link).unwrap();
    let errors = Store::open(inside.path()).map(|store| errors(&store, "imported"));
    assert!(read_folder(outside.path()) == before, "a link at {path} was followed");
    errors
}

#[test]
fn a_link_is_no_session() {
    assert!(check_link("sessions/imported").unwrap().iter().all(Option::is_some));
}

#[test]
fn a_link_in_place_of_one_of_the_stores_folders_is_not_followed() {
    for path in ["sessions", "staging", "hosts"] {
        assert!(check_link(path).is_err(), "{path} may be a link");
    }
    check_link("staging/1-1.0").unwrap();
}

#[test]
fn a_link_in_place_of_a_sessions_file_is_not_followed() {
    let files = first_store().into_keys().filter(|path| path.starts_with("sessions/imported"));
    for path in files {
        let [.., read, _, _] = check_link(path.to_str().unwrap()).unwrap();
        assert!(read.is_some(), "{path:?} was read");
    }
    check_link("sessions/imported/host").unwrap();
    check_link("sessions/imported/head.new").unwrap();
}

#[test]
fn the_store_itself_may_be_behind_a_link() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("real")).unwrap();
    symlink("real", folder.path().join("link")).unwrap();
    for path in ["link", "link/deeper/store"] {
        let store = Store::open(folder.path().join(path)).unwrap();
        say(&store.create("a").unwrap(), "Hello").unwrap();
        assert_eq!(texts(&store, "a").unwrap(), ["Hello"]);
    }
}
