//! How messages, parts and source records are stored in their rows.

use bytes::Bytes;
use sessile_context::{
    Attachment, ContentHash, Encoding, Filler, Hole, MessageId, PartIndex, PartKind, Revision,
    Role, Skeleton, Status, Wtf8, Wtf8Buf,
};
use sessile_ownership::codec::{Decoder, Encoder, Malformed, ensure};
use smallvec::SmallVec;

use crate::header::message_id;

// A value's code is its place in these lists, so they only ever grow at the end.
const ROLES: [Role; 6] =
    [Role::System, Role::User, Role::Assistant, Role::Tool, Role::Summary, Role::Meta];
const STATUSES: [Status; 4] =
    [Status::Streaming, Status::Pending, Status::Appended, Status::Failed];
const ENCODINGS: [Encoding; 4] =
    [Encoding::Verbatim, Encoding::JsonString, Encoding::Base64, Encoding::AsciiJsonString];

const NESTED: u8 = 0x80;

/// Marks the encoding of a hole that names no part. An attachment's hash follows it.
const BY_HASH: u8 = 0x80;

#[derive(Clone)]
pub(crate) struct MessageRow {
    pub role: Role,
    pub status: Status,
    /// As it was given. It may since have been removed.
    pub parent: Option<MessageId>,
    pub revision: Revision,
    pub parts: u32,
    /// How many of the parts are attachments, plus the source's other attachments.
    pub attachments: u32,
    /// Empty if the source gave none.
    pub source_id: SmallVec<[u8; 16]>,
}

#[derive(PartialEq, Eq)]
pub(crate) struct PartRow {
    pub kind: PartKind,
    pub nested: bool,
}

impl MessageRow {
    pub fn encode(&self, id: MessageId, out: &mut Vec<u8>) {
        out.push(code(&ROLES, self.role) << 4 | code(&STATUSES, self.status));
        out.int(self.parent.map_or(0, |parent| id.0 - parent.0));
        out.int(self.revision.0);
        out.int(self.parts);
        out.int(self.attachments);
        out.extend_from_slice(&self.source_id);
    }

    pub fn decode(id: MessageId, input: &mut Decoder<'_>) -> Result<Self, Malformed> {
        let codes = input.byte()?;
        let back: u64 = input.int()?;
        Ok(Self {
            role: lookup(&ROLES, codes >> 4)?,
            status: lookup(&STATUSES, codes & 0xF)?,
            parent: message_id(id.0.checked_sub(back).ok_or(Malformed)?).filter(|_| back > 0),
            revision: Revision(input.int()?),
            parts: input.int()?,
            attachments: input.int()?,
            source_id: SmallVec::from_slice(input.0),
        })
    }
}

impl PartRow {
    pub fn encode(kind: &PartKind, nested: bool, out: &mut Vec<u8>) {
        let mut tag = |code: u8| out.push(if nested { code | NESTED } else { code });
        match kind {
            PartKind::Text => tag(0),
            PartKind::Thinking => tag(1),
            PartKind::Unknown => tag(2),
            PartKind::ToolCall { call_id, name } => {
                tag(3);
                out.bytes(call_id.as_bytes());
                out.bytes(name.as_bytes());
            }
            PartKind::ToolResult { call_id, is_error } => {
                tag(4);
                out.bytes(call_id.as_bytes());
                out.push((*is_error).into());
            }
            PartKind::Attachment(attachment) => {
                tag(5);
                out.bytes(attachment.media_type.as_bytes());
                out.int(attachment.len_bytes);
                out.extend(attachment.hash.0);
                out.push(attachment.dimensions.is_some().into());
                if let Some((width, height)) = attachment.dimensions {
                    out.int(width);
                    out.int(height);
                }
                for label in [&attachment.filename, &attachment.description] {
                    out.push(label.is_some().into());
                    label.iter().for_each(|label| out.bytes(label.as_bytes()));
                }
            }
        }
    }

    pub fn decode(input: &mut Decoder<'_>) -> Result<Self, Malformed> {
        let tag = input.byte()?;
        let kind = match tag & !NESTED {
            0 => PartKind::Text,
            1 => PartKind::Thinking,
            2 => PartKind::Unknown,
            3 => PartKind::ToolCall { call_id: text(input)?, name: text(input)? },
            4 => PartKind::ToolResult { call_id: text(input)?, is_error: input.byte()? > 0 },
            5 => PartKind::Attachment(Box::new(Attachment {
                media_type: text(input)?,
                len_bytes: input.int()?,
                hash: ContentHash(input.array()?),
                dimensions: optional(input, |input| Ok((input.int()?, input.int()?)))?,
                filename: optional(input, text)?,
                description: optional(input, text)?,
            })),
            _ => return Err(Malformed),
        };
        Ok(Self { kind, nested: tag & NESTED != 0 })
    }
}

/// What [`encode_holes`] writes if there are none.
pub(crate) const NO_HOLES: &[u8] = &[0];

/// A source's row is this, then the skeleton's bytes.
pub(crate) fn encode_holes(holes: &[Hole], out: &mut Vec<u8>) {
    out.int(holes.len() as u64);
    for hole in holes {
        out.int(hole.offset_bytes);
        let encoding = code(&ENCODINGS, hole.encoding);
        match &hole.filler {
            Filler::Part(part) => {
                out.int(part.0);
                out.push(encoding);
            }
            Filler::Attachment(blob) => {
                out.int(0_u32);
                out.push(encoding | BY_HASH);
                out.extend(blob.hash().0);
            }
        }
    }
}

pub(crate) fn decode_holes(input: &mut Decoder<'_>) -> Result<Vec<Hole<ContentHash>>, Malformed> {
    let mut holes = Vec::new();
    for _ in 0..input.count(usize::MAX)? {
        let (offset_bytes, part) = (input.int()?, PartIndex(input.int()?));
        let code = input.byte()?;
        let filler = match code & BY_HASH {
            0 => Filler::Part(part),
            _ => Filler::Attachment(Box::new(ContentHash(input.array()?))),
        };
        holes.push(Hole { offset_bytes, filler, encoding: lookup(&ENCODINGS, code & !BY_HASH)? });
    }
    Ok(holes)
}

pub(crate) fn decode_source(row: Bytes) -> Result<Skeleton<ContentHash>, Malformed> {
    let input = &mut Decoder(&row);
    let holes = decode_holes(input)?;
    ensure(holes.iter().all(|hole| hole.offset_bytes <= input.0.len() as u64))?;
    Ok(Skeleton { bytes: vec![row.slice_ref(input.0)], holes })
}

fn code<T: PartialEq>(list: &[T], value: T) -> u8 {
    list.iter().position(|known| *known == value).expect("the list has every value") as u8
}

fn lookup<T: Copy>(list: &[T], code: u8) -> Result<T, Malformed> {
    list.get(usize::from(code)).copied().ok_or(Malformed)
}

fn text(input: &mut Decoder<'_>) -> Result<Wtf8Buf, Malformed> {
    Wtf8::from_bytes(input.bytes()?).map(Into::into).map_err(|_| Malformed)
}

fn optional<T>(
    input: &mut Decoder<'_>,
    read: impl FnOnce(&mut Decoder<'_>) -> Result<T, Malformed>,
) -> Result<Option<T>, Malformed> {
    (input.byte()? > 0).then(|| read(input)).transpose()
}
