//! Reports on a session.

use std::sync::Arc;

use sessile_context::{MessageId, Revision};
use sessile_ownership::{Space, StorageError};

use crate::header::Header;

/// The totals of a session's content.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Messages on all branches, without meta records.
    pub messages: u64,
    /// Records that are no speech.
    pub meta_records: u64,
    /// Messages that still take deltas.
    pub streaming: u64,
    /// Distinct attachments.
    pub attachments: u64,
    /// The end of the current branch. It may be a meta record.
    pub tip: Option<MessageId>,
    /// The last change.
    pub revision: Revision,
    /// Differs for each host that has changed the session.
    pub epoch: u64,
}

/// A session's content, its place on disk and its host.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// The content.
    pub summary: Summary,
    /// The process that is writing the session, if any is.
    pub host_process: Option<u32>,
    /// Stored chunks that the session or a cut needs.
    pub spilled_live_bytes: u64,
    /// Those of them that only cuts need. Only the host knows; elsewhere they count as debt.
    pub pinned_only_bytes: u64,
    /// Dead chunks that still take space.
    pub reclaim_debt_bytes: u64,
    /// What has been accepted and a power loss could still take.
    pub unsynced_bytes: u64,
    /// Why background writing or reclaiming is failing. Only the host knows.
    pub fault: Option<Arc<StorageError>>,
}

impl Summary {
    pub(crate) fn of(header: &Header) -> Self {
        let Header {
            messages, meta_messages, streaming, attachments, tip, revision, epoch, ..
        } = *header;
        Self { messages, meta_records: meta_messages, streaming, attachments, tip, revision, epoch }
    }
}

impl Report {
    pub(crate) fn new(
        header: &Header,
        space: &Space,
        unsynced_bytes: u64,
        host_process: Option<u32>,
    ) -> Self {
        let usage = space.usage();
        Self {
            summary: Summary::of(header),
            host_process,
            spilled_live_bytes: usage.live_bytes,
            pinned_only_bytes: space.pinned_bytes(),
            reclaim_debt_bytes: usage.debt_bytes,
            unsynced_bytes,
            fault: space.fault(),
        }
    }
}
