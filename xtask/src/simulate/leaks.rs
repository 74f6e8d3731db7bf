//! What a store may hold once its host has closed a session and left.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use sessile_spool::FileSystem;

use super::content::Content;
use super::world::{FOLDER, World};

/// Ends the host. Then the live session must read as the model, every chunk that it counts as live
/// must be reachable, its dead bytes must be counted and few, and no other file may be left.
pub fn check(world: World) -> Result<()> {
    let World { setup, disk, live, imported, store, session, held, .. } = world;
    drop((session, held, store));
    let store = setup.open(&disk)?;
    let (checked, reads) = disk.with_reads(|| {
        let cut = store.cut(live.name)?;
        live.check_current(&Some(Arc::new(Content::read(&cut)?)))?;
        ensure!(cut.verify(|_| {})?.findings == 0, "verify finds damage");
        Ok(())
    });
    checked?;

    let root = Path::new(FOLDER);
    for folder in ["hosts", "staging"] {
        let names = disk.list(&root.join(folder))?;
        ensure!(names.is_empty(), "{folder} still holds {names:?}");
    }
    let (names, most) = (disk.list(root)?, ["FORMAT", "hosts", "sessions", "staging"]);
    ensure!(names.len() == most.len(), "the store holds {names:?}");
    let names = disk.list(&root.join("sessions"))?;
    ensure!(names.iter().all(|n| n == live.name || n == imported.name), "sessions: {names:?}");

    let (mut stored_bytes, mut reached_bytes, mut journals) = (0, 0, 0);
    for (path, bytes) in disk.files(&root.join("sessions").join(live.name)) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let table_bytes = match name.split_once('.').map_or(&*name, |(_, extension)| extension) {
            "segment" => 0,
            "packed" => 8 + 8 * u64::from(u32::from_le_bytes(bytes[..4].try_into()?)),
            other => {
                journals += u32::from(other == "journal");
                ensure!(other == "head" || (other == "journal" && journals == 1), "{name} leaks");
                continue;
            }
        };
        let chunks = reads[&path].iter().filter(|read| read.start >= table_bytes);
        let chunks: BTreeSet<_> = chunks.map(|read| (read.start, read.end)).collect();
        let reached: u64 = chunks.iter().map(|(start, end)| end - start).sum();
        let stored = bytes.len() as u64 - table_bytes;
        let most = reached + reached.max(setup.tuning.segment_bytes.into());
        ensure!(reached > 0 && stored <= most, "{name} leaks: {reached} of {stored} bytes live");
        (stored_bytes, reached_bytes) = (stored_bytes + stored, reached_bytes + reached);
    }
    let report = store.report(live.name)?;
    let (live_bytes, debt_bytes) = (report.spilled_live_bytes, report.reclaim_debt_bytes);
    ensure!(live_bytes == reached_bytes, "{live_bytes} bytes count as live, not {reached_bytes}");
    ensure!(
        stored_bytes <= live_bytes + debt_bytes,
        "{stored_bytes} bytes are stored, but only {live_bytes} live and {debt_bytes} dead"
    );
    Ok(())
}
