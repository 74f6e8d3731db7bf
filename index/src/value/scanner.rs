//! Checks JSON that comes in pieces, and says where its values and keys start and end.
//!
//! Its state has a fixed size, and a piece may end anywhere.

use super::{JsonError, Kind, MAX_DEPTH};

pub struct Scanner {
    /// The offset of the next byte.
    offset: u64,
    state: State,
    in_key: bool,
    depth: usize,
    /// One bit for each open container: whether it is an object.
    objects: [u64; MAX_DEPTH / 64],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    /// The last byte taken starts a value.
    Value(Kind),
    /// The last byte taken starts a key.
    Key,
    /// The last byte taken ends the innermost value or key.
    End,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Value,
    ValueOrClose,
    Key,
    KeyOrClose,
    Colon,
    /// A comma or a close is due; outside any container, only whitespace.
    After,
    String,
    Escape,
    /// This many hexadecimal digits are due.
    Hex(u8),
    /// The letters that are due, the next in the lowest byte.
    Word(u32),
    Number(Number),
}

/// What a number had last.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    Minus,
    Zero,
    Integer,
    Point,
    Fraction,
    E,
    ExponentSign,
    Exponent,
}

impl Scanner {
    /// Expects one value at `offset`.
    pub fn new(offset: u64) -> Self {
        Self { offset, state: State::Value, in_key: false, depth: 0, objects: [0; _] }
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Whether the value has ended.
    pub fn is_done(&self) -> bool {
        self.state == State::After && self.depth == 0
    }

    /// Takes bytes off `input` up to the next event, or all of them.
    #[inline]
    pub fn next(&mut self, input: &mut &[u8]) -> Result<Option<Event>, JsonError> {
        loop {
            let plain = match self.state {
                State::String => plain_len(input),
                State::Number(Number::Integer | Number::Fraction) => {
                    input.iter().take_while(|byte| byte.is_ascii_digit()).count()
                }
                _ => 0,
            };
            self.offset += plain as u64;
            *input = &input[plain..];
            let Some((&byte, rest)) = input.split_first() else { return Ok(None) };
            if let State::Number(number) = self.state
                && number.is_whole()
                && number.then(byte).is_none()
            {
                return Ok(self.end());
            }
            let event = self.take(byte)?;
            self.offset += 1;
            *input = rest;
            if event.is_some() {
                return Ok(event);
            }
        }
    }

    /// Ends the input, which may end a number.
    pub fn finish(&mut self) -> Result<Option<Event>, JsonError> {
        match self.state {
            State::Number(number) if number.is_whole() && self.depth == 0 => Ok(self.end()),
            _ if self.is_done() => Ok(None),
            _ => Err(JsonError::Unfinished { len_bytes: self.offset }),
        }
    }

    #[inline]
    fn take(&mut self, byte: u8) -> Result<Option<Event>, JsonError> {
        use State::*;
        let invalid = JsonError::Invalid { offset_bytes: self.offset };
        self.state = match (self.state, byte) {
            (String, b'"') if self.in_key => {
                (self.state, self.in_key) = (Colon, false);
                return Ok(Some(Event::End));
            }
            (String, b'"') => return Ok(self.end()),
            (String, b'\\') => Escape,
            (Escape, b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => String,
            (Escape, b'u') => Hex(4),
            (Hex(1), _) if byte.is_ascii_hexdigit() => String,
            (Hex(due), _) if byte.is_ascii_hexdigit() => Hex(due - 1),
            (Word(due), _) if due == u32::from(byte) => return Ok(self.end()),
            (Word(due), _) if due as u8 == byte => Word(due >> 8),
            (Number(number), _) => Number(number.then(byte).ok_or(invalid)?),
            (String | Escape | Hex(_) | Word(_), _) => return Err(invalid),
            (_, _) if is_space(byte) => return Ok(None),
            (Key | KeyOrClose, b'"') => {
                (self.state, self.in_key) = (String, true);
                return Ok(Some(Event::Key));
            }
            (Colon, b':') => Value,
            (After, _) if self.depth == 0 => return Err(invalid),
            (After, b',') if self.in_object() => Key,
            (After, b',') => Value,
            (After | KeyOrClose, b'}') if self.in_object() => return Ok(self.close()),
            (After | ValueOrClose, b']') if !self.in_object() => return Ok(self.close()),
            (Value | ValueOrClose, _) => return self.begin(byte).map(Some),
            _ => return Err(invalid),
        };
        Ok(None)
    }

    #[inline]
    fn begin(&mut self, byte: u8) -> Result<Event, JsonError> {
        let word = |letters: &[u8; 4]| State::Word(u32::from_le_bytes(*letters));
        let offset_bytes = self.offset;
        let kind;
        (kind, self.state) = match byte {
            b'"' => (Kind::String, State::String),
            b'-' => (Kind::Number, State::Number(Number::Minus)),
            b'0' => (Kind::Number, State::Number(Number::Zero)),
            b'1'..=b'9' => (Kind::Number, State::Number(Number::Integer)),
            b't' => (Kind::Bool, word(b"rue\0")),
            b'f' => (Kind::Bool, word(b"alse")),
            b'n' => (Kind::Null, word(b"ull\0")),
            b'[' => (Kind::Array, State::ValueOrClose),
            b'{' => (Kind::Object, State::KeyOrClose),
            _ => return Err(JsonError::Invalid { offset_bytes }),
        };
        if kind.is_container() {
            let bits = self.objects.get_mut(self.depth / 64);
            let bits = bits.ok_or(JsonError::TooDeep { offset_bytes })?;
            let bit = self.depth % 64;
            *bits = *bits & !(1 << bit) | u64::from(kind == Kind::Object) << bit;
            self.depth += 1;
        }
        Ok(Event::Value(kind))
    }

    fn in_object(&self) -> bool {
        let top = self.depth - 1;
        self.objects[top / 64] >> (top % 64) & 1 == 1
    }

    fn close(&mut self) -> Option<Event> {
        self.depth -= 1;
        self.end()
    }

    fn end(&mut self) -> Option<Event> {
        self.state = State::After;
        Some(Event::End)
    }
}

impl Number {
    fn is_whole(self) -> bool {
        matches!(self, Self::Zero | Self::Integer | Self::Fraction | Self::Exponent)
    }

    fn then(self, byte: u8) -> Option<Self> {
        use Number::*;
        Some(match (self, byte) {
            (Minus, b'0') => Zero,
            (Minus | Integer, b'0'..=b'9') => Integer,
            (Zero | Integer, b'.') => Point,
            (Point | Fraction, b'0'..=b'9') => Fraction,
            (Zero | Integer | Fraction, b'e' | b'E') => E,
            (E, b'+' | b'-') => ExponentSign,
            (E | ExponentSign | Exponent, b'0'..=b'9') => Exponent,
            _ => return None,
        })
    }
}

pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

/// How many bytes come before a quote, a backslash or a control character. Tests eight at a time.
#[inline]
fn plain_len(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // A borrow can only spoil the bytes after the first match.
    let below = |word: u64, bound: u64| word.wrapping_sub(ONES * bound) & !word & (ONES * 0x80);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, &word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(word);
        let found = below(word, 0x20) | equal(word, b'"') | equal(word, b'\\');
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count()
}
