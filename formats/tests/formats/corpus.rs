//! A check on real files, which the repository does not hold.

use std::collections::HashSet;
use std::fs;

use sessile_formats::{Batches, Format};

use crate::model::{decode, fold};

/// `SESSILE_CORPUS` names a folder of folders. Those named `pi-*` hold undamaged pi files.
#[test]
#[ignore = "needs SESSILE_CORPUS"]
fn pi_files_are_rebuilt_and_others_refused() {
    let corpus = std::env::var_os("SESSILE_CORPUS").expect("SESSILE_CORPUS names a folder");
    let list = |path| fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
    for folder in list(corpus.into()).filter(|path| path.is_dir()) {
        let name = folder.file_name().unwrap().to_string_lossy().into_owned();
        for path in list(folder) {
            println!("{}", path.display());
            let input = fs::read(path).unwrap();
            let format = Batches::new(&input[..]).detect().ok().flatten();
            assert_eq!(format, name.starts_with("pi-").then_some(Format::Pi));
            if format.is_none() {
                continue;
            }
            let session = fold(decode(&input[..]));
            assert_eq!(session.problems, []);
            let lines: Vec<_> = input.trim_ascii().split(|&byte| byte == b'\n').collect();
            if name == "pi-session" {
                assert!(session.records() == lines);
            } else {
                let lines: HashSet<_> = lines.into_iter().collect();
                assert!(session.records().iter().all(|record| lines.contains(&record[..])));
            }
        }
    }
}
