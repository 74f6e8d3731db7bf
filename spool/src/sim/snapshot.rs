//! One instant of a simulated disk, and what a crash leaves of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;

use super::SimDisk;
use super::contents::Contents;
use super::names::{Inode, Names};

/// How likely an unsynced change is to survive. Each power loss draws one figure for names and one
/// for each file, so that "all of this and none of that" is common.
const SURVIVAL: [f32; 5] = [0.0, 0.5, 0.9, 1.0, 1.0];

/// A disk and its cache at one instant, without locks or faults.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub(super) names: Names,
    pub(super) files: BTreeMap<Inode, Arc<Contents>>,
}

impl Snapshot {
    /// A new disk on which every process has ended. The cache is intact, and what was unsynced
    /// still is.
    pub fn after_kill(&self) -> SimDisk {
        SimDisk::starting_from(self.clone())
    }

    /// A new disk with all that was synced. Of the rest, `seed` decides for each write whether it
    /// is kept, lost or torn, and for each create, rename and removal whether it is forgotten.
    pub fn after_power_loss(&self, seed: u64) -> SimDisk {
        let rng = &mut Rng::with_seed(seed);
        let survival = |rng: &mut Rng| SURVIVAL[rng.usize(..SURVIVAL.len())];
        let names = self.names.after_power_loss(survival(rng), rng);
        let files = (names.inodes())
            .filter_map(|inode| Some((inode, self.files.get(&inode)?)))
            .map(|(inode, file)| (inode, file.after_power_loss(survival(rng), rng)))
            .collect();
        SimDisk::starting_from(Self { names, files })
    }

    /// A copy without the files that no crash can bring back.
    pub(super) fn named(&self) -> Self {
        let file = |inode| Some((inode, self.files.get(&inode)?.clone()));
        Self { names: self.names.clone(), files: self.names.inodes().filter_map(file).collect() }
    }
}
