//! A session's current rows: its index, and the few texts that are taking deltas.
//!
//! A *hot* text has been moved out of its row, so that a delta touches its tail and nothing else.
//! It goes back when another needs its place, or before any row changes.

use sessile_context::PartId;
use sessile_index::{Index, MAX_PAGE_ROWS, Shape, View};
use sessile_ownership::codec::{Decoder, Malformed};
use sessile_ownership::{Address, Error, Frozen, Space};
use sessile_spool::Recovery;
use sessile_text_roots::Text;
use smallvec::SmallVec;

use super::ops::{Extension, Op};
use crate::header::Header;
use crate::key::Key;
use crate::state::{Ends, HOT_TEXTS, State, Tables};

pub(crate) struct Rows {
    pub index: Index,
    /// Oldest first.
    pub hot: Vec<Hot>,
    pub header: Header,
    pub space: Space,
    /// Set during an import, which lists the current branch once, at its end. Two branches that
    /// grow in turn would otherwise have it listed again for every record.
    pub defers_branch: bool,
}

pub(crate) struct Hot {
    /// Set once deltas to this part are known to be allowed.
    pub part: Option<PartId>,
    pub key: Key,
    pub text: Text,
    /// How much of the text the journal has, if it does not have all.
    pub logged_bytes: Option<u64>,
}

/// A session is written by appending and read by scanning, which large pages suit.
pub(crate) fn shape() -> Shape {
    Shape::new(MAX_PAGE_ROWS, 16 * 1024)
}

impl Rows {
    pub fn new(space: &Space, view: View, header: Header) -> Self {
        let index = Index::from_view(space, view).with_shape(shape());
        Self { index, hot: Vec::new(), header, space: space.clone(), defers_branch: false }
    }

    /// The checkpoint's rows, with the journal replayed on top.
    pub fn recover(recovery: &Recovery) -> Result<Self, Error> {
        let space = recovery.space();
        let (header, view) =
            recovery.state(|input| Ok((Header::decode(input)?, View::decode(input, space)?)))?;
        let mut rows = Self::new(space, view, header);
        let replayed = recovery.replay(|payload, named| match rows.replay(payload, named) {
            Ok(()) => Ok(Ok(())),
            Err(Fault::Malformed) => Ok(Err(Malformed)),
            Err(Fault::Failed(error)) => Err(error),
        });
        // Dropping the rows must not count as removing them.
        replayed.inspect_err(|_| space.detach())?;
        Ok(rows)
    }

    /// What a checkpoint records. No text may be hot, and the index must be stored.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.header.encode(&mut out);
        self.index.view().encode(&mut out);
        out
    }

    /// Reads rows. Hot texts read as empty.
    pub fn tables(&self) -> Tables<'_> {
        Tables { view: self.index.view(), hot: &[], ends: &[], header: &self.header }
    }

    #[inline]
    pub fn ends(&self) -> Ends {
        std::array::from_fn(|place| {
            self.hot.get(place).map(|hot| hot.text.tree().end()).unwrap_or_default()
        })
    }

    /// Whether `state`, since which nothing but deltas to hot texts has happened, still serves.
    #[inline]
    pub fn has_leaves_of(&self, state: &State) -> bool {
        state.hot.iter().zip(&self.hot).all(|((_, tree), hot)| tree.has_leaves_of(hot.text.tree()))
    }

    pub fn freeze(&self) -> Frozen<State> {
        let hot = self.hot.iter().map(|hot| (hot.key.clone(), hot.text.tree().clone())).collect();
        self.space.freeze(State { view: self.index.view().clone(), hot, header: self.header })
    }

    /// Makes the text of `key` hot, and returns its place. If another must make way, the journal
    /// must already have all of that one.
    pub fn heat(&mut self, key: &[u8]) -> Result<usize, Error> {
        if let Some(place) = self.hot.iter().position(|hot| *hot.key == *key) {
            return Ok(place);
        }
        self.cool_to(HOT_TEXTS - 1)?;
        let text = self.index.take_text(key)?;
        self.hot.reserve_exact(1);
        self.hot.push(Hot { part: None, key: key.into(), text, logged_bytes: None });
        Ok(self.hot.len() - 1)
    }

    /// Puts the oldest hot texts back, until `count` are left.
    pub fn cool_to(&mut self, count: usize) -> Result<(), Error> {
        while self.hot.len() > count {
            let Hot { key, text, .. } = &mut self.hot[0];
            self.index.insert_text(key, text)?;
            self.hot.remove(0);
        }
        Ok(())
    }

    /// Applies the next op of a batch, and with a put those that follow it closely. After an error
    /// they can be applied again.
    pub fn apply_next(&mut self, input: &mut Decoder<'_>) -> Result<(), Error> {
        const MOST_PUTS: usize = 16;
        let op = Op::decode(input).expect("we encoded it");
        let Op::Put(mut last, value) = op else { return self.apply(&op) };
        let mut puts = SmallVec::<[_; MOST_PUTS]>::new();
        puts.push((last, value));
        let mut ahead = input.clone();
        while puts.len() < MOST_PUTS
            && let Ok(Op::Put(key, value)) = Op::decode(&mut ahead)
            && key.first() == last.first()
            && key > last
        {
            puts.push((key, value));
            (last, *input) = (key, ahead.clone());
        }
        if puts.len() == 1 {
            return self.apply(&op);
        }
        self.cool_to(0)?;
        self.index.insert_sorted(&puts)
    }

    fn apply(&mut self, op: &Op<'_>) -> Result<(), Error> {
        self.cool_to(0)?;
        match *op {
            Op::Put(key, value) => self.index.insert(key, value),
            Op::Delete(key) => self.index.remove(key).map(drop),
            Op::DeleteRange(start, end) => self.index.remove_range(start, end),
            Op::Header(header) => {
                self.header = header;
                Ok(())
            }
            Op::Extend(_) => unreachable!("only a replay meets an extension"),
        }
    }

    fn replay(&mut self, payload: &[u8], named: &[Address]) -> Result<(), Fault> {
        let (input, mut named) = (&mut Decoder(payload), named.iter());
        while !input.is_empty() {
            let key = match Op::decode(input)? {
                Op::Extend(key) => key,
                op => {
                    self.apply(&op)?;
                    continue;
                }
            };
            let place = self.heat(key)?;
            let text = &mut self.hot[place].text;
            text.set_held(None);
            loop {
                match Extension::decode(input)? {
                    Extension::Literal(bytes) => text.append_bytes(bytes)?,
                    Extension::Named(len) => {
                        let fits =
                            |at: &&Address| (1..=at.extent.len_bytes.into()).contains(&len.bytes);
                        let address = *named.next().filter(fits).ok_or(Malformed)?;
                        text.append_leaf(self.space.adopt_leaf(address), len)?;
                    }
                    Extension::End { held } => break text.set_held(held),
                }
            }
        }
        named.next().map_or(Ok(()), |_| Err(Fault::Malformed))
    }
}

enum Fault {
    Malformed,
    Failed(Error),
}

impl From<Malformed> for Fault {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
