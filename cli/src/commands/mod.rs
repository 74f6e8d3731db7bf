//! The subcommands, one a file.

mod import;
mod list;
mod pointer;
mod read;
mod record;
mod remove;
mod show;
mod status;
mod verify;

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;

use sessile::{Cut, Error, Format, Input, PartId, Store};

use crate::failure::Failure;
use crate::output::Stdout;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Store a session file, a recorded stream, or a folder of them
    Import(import::Args),
    /// Store a live stream from stdin or from an agent
    Record(record::Args),
    /// List the sessions
    List,
    /// Show a session's totals, its place on disk and its host
    Status(status::Args),
    /// Print a session's messages
    Show(show::Args),
    /// Print one part's text or an attachment's bytes
    Read(read::Args),
    /// Check all of a session against its checksums
    Verify(verify::Args),
    /// Delete a session
    Remove(remove::Args),
}

impl Command {
    pub fn run(self, store: &Store, out: &mut Stdout) -> Result<(), Failure> {
        match self {
            Self::Import(args) => import::run(&args, store, out),
            Self::Record(args) => record::run(&args, store, out),
            Self::List => list::run(store, out),
            Self::Status(args) => status::run(&args, store, out),
            Self::Show(args) => show::run(&args, store, out),
            Self::Read(args) => read::run(&args, store, out),
            Self::Verify(args) => verify::run(&args, store, out),
            Self::Remove(args) => remove::run(&args, store, out),
        }
    }
}

fn open_input<R: Read>(reader: R, format: Option<Format>) -> Result<Input<R>, Error> {
    match format {
        Some(format) => Ok(Input::with_format(reader, format)),
        None => Input::detect(reader),
    }
}

/// Stdin without a buffer, which would hide bytes from `poll`.
fn open_stdin() -> Result<File, Failure> {
    let duplicate = io::stdin().as_fd().try_clone_to_owned();
    duplicate.map(File::from).map_err(|error| {
        Failure::of(&error).context("cannot read stdin").hint("pipe the input into the command")
    })
}

/// Streams a part's content, a leaf at a time. A piece of text ends with a whole character.
fn for_each_piece(
    cut: &Cut,
    part: PartId,
    mut write: impl FnMut(&[u8]) -> io::Result<()>,
) -> Result<(), Failure> {
    let mut reader = cut.reader(part)?;
    while let Some(piece) = reader.next_piece().map_err(Error::from)? {
        write(&piece)?;
    }
    Ok(())
}
