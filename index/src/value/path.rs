//! Finding a node by its path.

use sessile_text_roots::{Pieces, Wtf8};

use super::walk::Walk;
use super::{Kind, Node, ReadError, Value};

/// One step from a container to a member.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step<'a> {
    /// In an object, the last member with this key, however it is escaped.
    Key(Wtf8<'a>),
    /// In an array, the item at this position.
    Index(u64),
}

impl<'a> From<&'a str> for Step<'a> {
    fn from(key: &'a str) -> Self {
        Self::Key(key.into())
    }
}

impl From<u64> for Step<'_> {
    fn from(position: u64) -> Self {
        Self::Index(position)
    }
}

impl<P: Pieces> Value<'_, P> {
    /// The node at `path`, or `None` if a step leads nowhere.
    ///
    /// # Errors
    /// As [`root`](Self::root).
    pub fn get<'p>(
        &self,
        path: impl IntoIterator<Item = Step<'p>>,
    ) -> Result<Option<Node>, ReadError> {
        self.descend(path, follow)
    }

    /// The node one step below `node`, or `None` if there is none.
    ///
    /// # Errors
    /// As [`root`](Self::root).
    pub fn child<'p>(
        &self,
        node: Node,
        step: impl Into<Step<'p>>,
    ) -> Result<Option<Node>, ReadError> {
        follow(&mut self.walk(), node, step.into())
    }

    /// The node at a JSON Pointer (RFC 6901) such as `/edits/3/path`, or `None` if there is none.
    ///
    /// # Errors
    /// As [`root`](Self::root), or [`ReadError::Pointer`] before anything is read.
    pub fn pointer(&self, pointer: &str) -> Result<Option<Node>, ReadError> {
        let mut tokens = pointer.split('/');
        let mut escapes = pointer.split('~').skip(1);
        if tokens.next() != Some("") || !escapes.all(|rest| rest.starts_with(['0', '1'])) {
            return Err(ReadError::Pointer);
        }
        self.descend(tokens, |walk, node, token| {
            if node.kind != Kind::Array {
                return follow(
                    walk,
                    node,
                    token.replace("~1", "/").replace("~0", "~").as_str().into(),
                );
            }
            match token.parse() {
                Ok(position) if token == "0" || !token.starts_with(['0', '+']) => {
                    follow(walk, node, Step::Index(position))
                }
                _ => Ok(None),
            }
        })
    }

    fn descend<S>(
        &self,
        steps: impl IntoIterator<Item = S>,
        follow: impl Fn(&mut Walk<'_>, Node, S) -> Result<Option<Node>, ReadError>,
    ) -> Result<Option<Node>, ReadError> {
        let mut walk = self.walk();
        let mut node = walk.root()?;
        for step in steps {
            let Some(next) = follow(&mut walk, node, step)? else { return Ok(None) };
            node = next;
        }
        Ok(Some(node))
    }
}

fn follow(walk: &mut Walk<'_>, node: Node, step: Step<'_>) -> Result<Option<Node>, ReadError> {
    match (node.kind, step) {
        (Kind::Object, Step::Key(key)) => walk.find(node, key.as_bytes()),
        (Kind::Array, Step::Index(position)) => {
            let mut place = walk.seek(node, position)?;
            Ok(walk.member(&mut place)?.map(|(_, item)| item))
        }
        _ => Ok(None),
    }
}
