//! `sessile remove`: deletes a session.

use serde_json::json;
use sessile::Store;

use crate::failure::Failure;
use crate::output::Stdout;

#[derive(clap::Args)]
pub struct Args {
    /// The session
    name: String,
}

pub fn run(Args { name }: &Args, store: &Store, out: &mut Stdout) -> Result<(), Failure> {
    store.remove(name)?;
    Ok(out.result(&json!({ "name": name, "removed": true }), format_args!("Removed {name}"))?)
}
