//! `sessile import`: stores a file, a folder of files, or stdin.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use indicatif::{HumanBytes, HumanCount};
use serde_json::json;
use sessile::{Error, Format, Imported, ReadError, StorageError, Store};
use walkdir::WalkDir;

use super::{open_input, open_stdin};
use crate::failure::Failure;
use crate::interrupt::{Interrupt, OnSignal};
use crate::naming;
use crate::output::{Notes, Stdout, counted, write_stderr};

/// Further files of a folder that fail are only counted.
const MAX_FAILURES_SHOWN: u64 = 20;

#[derive(clap::Args)]
pub struct Args {
    /// A file, a folder to search, or - for stdin
    path: PathBuf,
    /// The session's name [default: the file's stem]; for a folder, a prefix to each name
    #[arg(long)]
    name: Option<String>,
    /// Take the input to be in this format (pi), whatever it seems to be
    #[arg(long)]
    format: Option<Format>,
}

pub fn run(args: &Args, store: &Store, out: &mut Stdout) -> Result<(), Failure> {
    let path = args.path.as_path();
    if let Some(name) = &args.name {
        // A bad name is refused before we wait for input.
        store.contains(name)?;
    }
    let file = if path == "-" {
        if args.name.is_none() {
            let failure = Failure::usage("a session from stdin needs a name");
            return Err(failure.hint("add --name NAME"));
        }
        open_stdin()?
    } else if path.is_dir() {
        return import_folder(args, store, out);
    } else {
        File::open(path).map_err(|error| unreadable(path, &error))?
    };
    let source = if path == "-" { Path::new("stdin") } else { path };
    if file.is_terminal() {
        write_stderr("note: reading records from the terminal; end with Ctrl-D");
    }
    let len_bytes = file.metadata().ok().filter(fs::Metadata::is_file).map(|found| found.len());
    let name = args.name.clone().unwrap_or_else(|| naming::from_stem(None, path));

    let mut importer = Importer::new(args, store, len_bytes)?;
    let result = importer.import(file, source, &name);
    let Importer { interrupt, notes, .. } = importer;
    drop(notes);
    match result {
        // The signal may have ended the pipe's writer too, and its end reached us first.
        Ok(Imported::New(_)) if interrupt.happened() && len_bytes.is_none() => {
            store.remove(&name)?;
            Err(interrupted())
        }
        Ok(imported) => Ok(print(out, path, &name, imported)?),
        Err(_) if interrupt.happened() => Err(interrupted()),
        Err(error) => Err(not_imported(source, error)),
    }
}

struct Importer<'a> {
    store: &'a Store,
    format: Option<Format>,
    interrupt: Interrupt,
    notes: Notes,
    /// The size of the files that are done.
    earlier_bytes: u64,
}

/// A file in the folder.
struct Found {
    path: PathBuf,
    len_bytes: u64,
    /// The name that its stem gives.
    name: String,
}

#[derive(Default)]
struct Tally {
    new: u64,
    already: u64,
    skipped: u64,
    failed: u64,
}

impl<'a> Importer<'a> {
    fn new(args: &Args, store: &'a Store, total_bytes: Option<u64>) -> Result<Self, Failure> {
        let (interrupt, notes) =
            (Interrupt::catch()?, Notes::with_progress("Importing", total_bytes));
        Ok(Self { store, format: args.format, interrupt, notes, earlier_bytes: 0 })
    }

    fn import(&mut self, file: File, source: &Path, name: &str) -> Result<Imported, Error> {
        let input = open_input(self.interrupt.guard(file, OnSignal::Fail), self.format)?;
        let (notes, earlier_bytes) = (&mut self.notes, self.earlier_bytes);
        self.store.import(name, input, |news| notes.take(source.display(), earlier_bytes, news))
    }

    /// Imports a file of `folder`, under the name that an earlier run gave it if one did. So a
    /// name stays when a file with the same stem comes or goes.
    fn import_found(
        &mut self,
        folder: &Path,
        Found { path, name, .. }: &Found,
        shares_stem: bool,
    ) -> Result<(String, Imported), Error> {
        let store = self.store;
        let mut import_as = |name: &str| {
            let file = File::open(path).map_err(|source| ReadError::Io { line: 1, source })?;
            Ok((name.to_owned(), self.import(file, path, name)?))
        };
        let tagged = naming::tagged(name, path.strip_prefix(folder).unwrap_or(path));
        if store.contains(&tagged)? || (shares_stem && !store.contains(name)?) {
            return import_as(&tagged);
        }
        match import_as(name) {
            Err(Error::NameTaken { .. }) if shares_stem => import_as(&tagged),
            other => other,
        }
    }
}

fn import_folder(args: &Args, store: &Store, out: &mut Stdout) -> Result<(), Failure> {
    let (folder, mut tally) = (args.path.as_path(), Tally::default());
    let files = search(args, store, &mut tally);
    let shares_stem = shared_stems(&files, args.format);
    let total_bytes = files.iter().map(|file| file.len_bytes).sum();
    let mut importer = Importer::new(args, store, Some(total_bytes))?;
    for (file, shares_stem) in files.iter().zip(shares_stem) {
        match importer.import_found(folder, file, shares_stem) {
            Ok((name, imported)) => {
                match imported {
                    Imported::New(_) => tally.new += 1,
                    Imported::Already(_) => tally.already += 1,
                }
                let print = || print(out, &file.path, &name, imported).and_then(|()| out.flush());
                match importer.notes.aside(print) {
                    // Exit 0 says that every file is stored, so this must not end the import.
                    Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
                    other => other?,
                }
            }
            Err(_) if importer.interrupt.happened() => return Err(interrupted()),
            Err(error @ (Error::NotASession(_) | Error::EmptyInput)) => {
                tally.skipped += 1;
                importer.notes.skipped(file.path.display(), error);
            }
            Err(error) if concerns_one_file(&error) => {
                importer.notes.aside(|| tally.fail(not_imported(&file.path, error)));
            }
            Err(error) => return Err(not_imported(&file.path, error)),
        }
        importer.earlier_bytes += file.len_bytes;
    }
    drop(importer);
    tally.conclude(folder)
}

/// The files below the folder, in a fixed order. Links to files count, and links to folders do not.
fn search(args: &Args, store: &Store, tally: &mut Tally) -> Vec<Found> {
    let identity = |path: &Path| fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
    let own_folder = identity(&store.folder().join("sessions"));
    let own_ledger = identity(&store.folder().join("FORMAT"));
    let is_ours =
        |path: &Path| identity(path).is_some_and(|id| [own_folder, own_ledger].contains(&Some(id)));
    let (mut files, mut notes) = (Vec::new(), Notes::without_progress());
    let walk = WalkDir::new(&args.path).min_depth(1).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| !is_ours(entry.path())) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => match fs::metadata(entry.path()) {
                Ok(found) if found.is_file() => {
                    let name = naming::from_stem(args.name.as_deref(), entry.path());
                    files.push(Found { path: entry.into_path(), len_bytes: found.len(), name });
                }
                _ => {
                    tally.skipped += 1;
                    notes.skipped(entry.path().display(), "not a regular file");
                }
            },
            Err(error) => {
                let path = error.path().unwrap_or(&args.path).to_owned();
                let cause = error.into_io_error().unwrap_or_else(|| ErrorKind::Other.into());
                tally.fail(unreadable(&path, &cause));
            }
        }
    }
    files
}

/// For each file, whether two or more sessions have its name. Some file systems ignore case.
fn shared_stems(files: &[Found], format: Option<Format>) -> Vec<bool> {
    let mut groups: HashMap<String, Vec<&Path>> = HashMap::new();
    for file in files {
        groups.entry(file.name.to_lowercase()).or_default().push(&file.path);
    }
    let is_session =
        |path: &&&Path| File::open(path).is_ok_and(|file| open_input(file, format).is_ok());
    groups.retain(|_, paths| paths.len() > 1 && paths.iter().filter(is_session).nth(1).is_some());
    files.iter().map(|file| groups.contains_key(&file.name.to_lowercase())).collect()
}

fn concerns_one_file(error: &Error) -> bool {
    match error {
        Error::Storage(error) => matches!(**error, StorageError::Damaged { .. }),
        error => matches!(error, Error::NameTaken { .. } | Error::Input(_)),
    }
}

impl Tally {
    fn fail(&mut self, failure: Failure) {
        self.failed += 1;
        if self.failed <= MAX_FAILURES_SHOWN {
            failure.report();
        }
    }

    fn conclude(&self, folder: &Path) -> Result<(), Failure> {
        let [new, already, skipped] = [self.new, self.already, self.skipped].map(HumanCount);
        write_stderr(&format!("note: {new} imported, {already} already there, {skipped} skipped"));
        if self.failed > 0 {
            let failure =
                Failure::new(format!("could not import {}", counted(self.failed, "file")));
            Err(failure.hint("mend the causes above and run this again; what is stored stays"))
        } else if self.new + self.already == 0 {
            let failure = Failure::new(format!("found no session in {}", folder.display()));
            Err(failure.hint("give a folder with pi session files or recorded event streams"))
        } else {
            Ok(())
        }
    }
}

fn print(out: &mut Stdout, path: &Path, name: &str, imported: Imported) -> io::Result<()> {
    let (Imported::New(ingested) | Imported::Already(ingested)) = imported;
    let is_new = matches!(imported, Imported::New(_));
    let value = json!({
        "name": name,
        "path": path.to_string_lossy(),
        "new": is_new,
        "messages": ingested.summary.messages,
        "input_bytes": ingested.input_bytes,
        "notes": ingested.notes,
    });
    let verb = if is_new { "Imported" } else { "Already imported" };
    let messages = counted(ingested.summary.messages, "message");
    let size = HumanBytes(ingested.input_bytes);
    out.result(&value, format_args!("{verb} {name}: {messages} from {size}"))
}

fn not_imported(source: &Path, error: Error) -> Failure {
    Failure::from(error).context(cannot_import(source))
}

fn unreadable(path: &Path, error: &io::Error) -> Failure {
    Failure::of(error).context(cannot_import(path)).hint("check the path and its permissions")
}

fn cannot_import(source: &Path) -> impl Display {
    format!("cannot import {}", source.display())
}

fn interrupted() -> Failure {
    Failure::new("the import was interrupted")
        .hint("the unfinished session was discarded; run the command again to complete it")
}
