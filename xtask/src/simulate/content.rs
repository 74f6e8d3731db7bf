//! What a session holds, as plain values.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use sessile::{Cut, Direction, Error, MessageId, NewPart, PartKind, Role, Scope, Status};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Content {
    pub messages: BTreeMap<MessageId, Message>,
    pub branch: Vec<MessageId>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    pub role: Role,
    pub status: Status,
    pub parent: Option<MessageId>,
    pub parts: Vec<Arc<Part>>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Part {
    pub kind: PartKind,
    pub bytes: Vec<u8>,
}

impl Content {
    pub fn read(cut: &Cut) -> Result<Self, Error> {
        let all = cut.messages(Scope::All, Direction::Forward).with_meta();
        let messages = all.map(|found| found.and_then(|m| Ok((m.id, Message::read(cut, &m)?))));
        Ok(Self {
            messages: messages.collect::<Result<_, _>>()?,
            branch: cut.branch().map(|found| Ok(found?.id)).collect::<Result<_, Error>>()?,
        })
    }

    pub fn add(&mut self, id: MessageId, message: Message) {
        self.messages.insert(id, message);
        self.branch = std::iter::successors(Some(id), |id| self.messages[id].parent).collect();
        self.branch.reverse();
    }

    pub fn remove(&mut self, id: MessageId) {
        let parent = self.messages.remove(&id).and_then(|removed| removed.parent);
        let children = self.messages.values_mut().filter(|message| message.parent == Some(id));
        children.for_each(|child| child.parent = parent);
        self.branch.retain(|other| *other != id);
    }

    pub fn message(&mut self, id: MessageId) -> &mut Message {
        self.messages.get_mut(&id).expect("operations pick messages from the model")
    }
}

impl Message {
    pub fn read(cut: &Cut, message: &sessile::Message) -> Result<Self, Error> {
        let read_part = |part: Result<sessile::Part, Error>| {
            let sessile::Part { id, kind, len, .. } = part?;
            let (mut reader, mut bytes) = (cut.reader(id)?, Vec::with_capacity(len.bytes as usize));
            while let Some(piece) = reader.next_piece()? {
                bytes.extend_from_slice(&piece);
            }
            Ok(Arc::new(Part { kind, bytes }))
        };
        let parts = cut.parts(message).map(read_part).collect::<Result<_, Error>>()?;
        Ok(Self { role: message.role, status: message.status, parent: message.parent, parts })
    }
}

impl Part {
    pub fn of(part: &NewPart) -> Arc<Self> {
        Arc::new(Self { kind: part.kind().clone(), bytes: part.content().to_vec() })
    }
}

impl fmt::Debug for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} bytes", self.kind.name(), self.bytes.len())
    }
}
