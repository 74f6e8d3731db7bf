//! The few figures that describe a whole session, so that nothing has to walk its messages.

use sessile_context::{MessageId, Revision};
use sessile_ownership::codec::{Decoder, Encoder, Malformed, ensure};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Header {
    /// New for each host, since the one before may have shown changes that a crash then took.
    pub epoch: u64,
    pub revision: Revision,
    /// Removals up to here have no tombstone any more.
    pub horizon: Revision,
    pub tombstones: u64,
    /// The highest message number that was given out.
    pub last_number: u64,
    /// The end of the current branch.
    pub tip: Option<MessageId>,
    /// Whether a child of the tip would continue the last run.
    pub tip_ends_last_run: bool,
    pub streamed: Option<MessageId>,
    /// Messages of every role but meta.
    pub messages: u64,
    pub meta_messages: u64,
    pub streaming: u64,
    /// Distinct attachments.
    pub attachments: u64,
    /// The input that an import made the session from, while nothing else has changed it.
    pub origin: Option<Origin>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Origin {
    pub len_bytes: u64,
    pub checksum: u32,
}

/// No count gets near this, so a decoded one cannot overflow.
const MAX_COUNT: u64 = 1 << 62;

impl Header {
    pub fn encode(&self, out: &mut Vec<u8>) {
        let number = |id: Option<MessageId>| id.map_or(0, |id| id.0);
        let origin = self.origin.unwrap_or(Origin { len_bytes: 0, checksum: 0 });
        out.int(self.epoch);
        for figure in [
            self.revision.0,
            self.horizon.0,
            self.tombstones,
            self.last_number,
            number(self.tip),
            self.tip_ends_last_run.into(),
            number(self.streamed),
            self.messages,
            self.meta_messages,
            self.streaming,
            self.attachments,
            origin.len_bytes,
            origin.checksum.into(),
        ] {
            out.int(figure);
        }
    }

    pub fn decode(input: &mut Decoder<'_>) -> Result<Self, Malformed> {
        let epoch = input.int()?;
        let mut next =
            || input.int().and_then(|figure| ensure(figure < MAX_COUNT).map(|()| figure));
        Ok(Self {
            epoch,
            revision: Revision(next()?),
            horizon: Revision(next()?),
            tombstones: next()?,
            last_number: next()?,
            tip: message_id(next()?),
            tip_ends_last_run: next()? > 0,
            streamed: message_id(next()?),
            messages: next()?,
            meta_messages: next()?,
            streaming: next()?,
            attachments: next()?,
            origin: Some(Origin { len_bytes: next()?, checksum: next()? as u32 })
                .filter(|origin| origin.len_bytes > 0),
        })
    }
}

/// 0 stands for no message.
pub(crate) fn message_id(number: u64) -> Option<MessageId> {
    (number > 0).then_some(MessageId(number))
}
