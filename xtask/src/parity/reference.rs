//! A session the plain way: whole UTF-16 strings, and a full copy for each frozen view.

use std::collections::BTreeMap;

use sessile::{MessageId, Parent, Role, Status};

use super::schedule::Step;

#[derive(Clone, Default)]
pub struct Reference {
    pub messages: BTreeMap<MessageId, Message>,
    pub tip: Option<MessageId>,
    pub started: u64,
}

#[derive(Clone)]
pub struct Message {
    pub parent: Option<MessageId>,
    pub role: Role,
    pub status: Status,
    pub parts: Vec<Vec<u16>>,
}

impl Reference {
    /// Says whether the change was accepted.
    pub fn apply(&mut self, step: &Step) -> bool {
        self.try_apply(step).is_some()
    }

    fn try_apply(&mut self, step: &Step) -> Option<()> {
        match step {
            Step::Start { role, parent, parts } => {
                let parent = match parent {
                    Parent::Id(id) => Some(*self.messages.get_key_value(id)?.0),
                    Parent::Root => None,
                    Parent::Tip | Parent::Source(_) => self.tip,
                };
                self.started += 1;
                let message = Message {
                    parent,
                    role: *role,
                    status: Status::Streaming,
                    parts: parts.clone(),
                };
                self.messages.insert(*self.tip.insert(MessageId(self.started)), message);
            }
            Step::Append(id, units) => {
                let message =
                    self.messages.get_mut(&id.message).filter(|m| m.status == Status::Streaming)?;
                message.parts.get_mut(id.index.0 as usize)?.extend(units);
            }
            Step::Replace(id, units) => {
                let parts = &mut self.messages.get_mut(&id.message)?.parts;
                if id.index.0 as usize == parts.len() {
                    parts.push(Vec::new());
                }
                parts.get_mut(id.index.0 as usize)?.clone_from(units);
            }
            Step::Settle(id, parts, status) => {
                let message = self.messages.get_mut(id).filter(|m| rank(m.status) < 2)?;
                (rank(*status) >= rank(message.status)).then_some(())?;
                (message.parts, message.status) = (parts.clone(), *status);
            }
            Step::Mark(id, status) => {
                let message = self.messages.get_mut(id)?;
                (*status == message.status || rank(*status) > rank(message.status)).then_some(())?;
                message.status = *status;
            }
            Step::Remove(id) => {
                let parent = self.messages.remove(id)?.parent;
                let links = self.messages.values_mut().map(|message| &mut message.parent);
                links
                    .chain([&mut self.tip])
                    .filter(|link| **link == Some(*id))
                    .for_each(|link| *link = parent);
            }
            Step::Spill | Step::Freeze | Step::FreezeFromFiles | Step::Reopen => {}
        }
        Some(())
    }

    /// `from` and its ancestors, without meta records.
    pub fn ancestry(&self, from: Option<MessageId>) -> impl Iterator<Item = MessageId> {
        std::iter::successors(from, |id| self.messages[id].parent)
            .filter(|id| self.messages[id].role != Role::Meta)
    }
}

fn rank(status: Status) -> u8 {
    match status {
        Status::Streaming => 0,
        Status::Pending => 1,
        Status::Appended | Status::Failed => 2,
    }
}
