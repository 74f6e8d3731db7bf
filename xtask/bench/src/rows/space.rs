//! A space for a text or an index that is measured without a session.

use anyhow::Result;
use sessile_ownership::{Budget, Limits, Space};
use sessile_spool::{Disk, Scratch, Workers};
use tempfile::TempDir;

use crate::{GIB, folders};

/// Limits under which nothing spills, as nothing does in a rope.
pub const RESIDENT: Limits =
    Limits { limit_bytes: 4 * GIB, spill_above_bytes: 2 * GIB, spill_down_to_bytes: GIB };

/// A scratch spool with its background threads.
pub struct ScratchSpace {
    _workers: Workers,
    scratch: Scratch,
    _folder: TempDir,
}

impl ScratchSpace {
    pub fn new(limits: Limits) -> Result<Self> {
        let (budget, folder) = (Budget::new(limits), folders::scratch()?);
        let scratch = Scratch::create(&Disk::new(&budget), folder.path())?;
        Ok(Self { _workers: Workers::start(&budget)?, scratch, _folder: folder })
    }

    pub fn get(&self) -> &Space {
        self.scratch.space()
    }
}
