//! A pull parser that checks a line and says where its values stand.
//!
//! Invariant: it neither recurses on the input nor allocates for what it passes over. It does
//! not check UTF-8.

use super::{Str, scan_string};
use crate::MAX_DEPTH;

/// Bytes of a line.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
}

/// Why a scan stopped. [`Scanner::position`] says where.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fault {
    Syntax,
    TooDeep,
}

/// A position in a line. Each method that reads a value takes one of any type.
pub(crate) struct Scanner<'a> {
    line: &'a [u8],
    at: usize,
}

impl Span {
    #[inline]
    pub fn of(self, line: &[u8]) -> &[u8] {
        &line[self.start..self.end]
    }

    pub fn len(self) -> usize {
        self.end - self.start
    }
}

impl<'a> Scanner<'a> {
    pub fn new(line: &'a [u8], at: usize) -> Self {
        Self { line, at }
    }

    pub fn position(&self) -> usize {
        self.at
    }

    /// Passes white space and returns the next byte, or NUL at the end.
    #[inline(always)]
    pub fn peek(&mut self) -> u8 {
        loop {
            match self.line.get(self.at) {
                Some(&byte) if byte > b' ' => return byte,
                Some(b' ' | b'\t' | b'\r' | b'\n') => self.at += 1,
                _ => return 0,
            }
        }
    }

    /// Calls `member` with each key, to read its value. Returns whether it was an object.
    #[inline]
    pub fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, &[u8]) -> Result<(), Fault>,
    ) -> Result<bool, Fault> {
        if !self.eat(b'{') {
            return self.skip().map(|()| false);
        }
        if self.eat(b'}') {
            return Ok(true);
        }
        loop {
            let key = self.key()?.text(self.line);
            member(self, &key)?;
            if !self.eat(b',') {
                return self.expect(b'}').map(|()| true);
            }
        }
    }

    /// Calls `element` to read each element of an array.
    #[inline]
    pub fn array(
        &mut self,
        mut element: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if !self.eat(b'[') {
            return self.skip();
        }
        if self.eat(b']') {
            return Ok(());
        }
        loop {
            element(self)?;
            if !self.eat(b',') {
                return self.expect(b']');
            }
        }
    }

    /// The next value, if it is a string.
    #[inline]
    pub fn string(&mut self) -> Result<Option<Str>, Fault> {
        if self.peek() == b'"' { self.quoted().map(Some) } else { self.skip().map(|()| None) }
    }

    /// The next value's JSON text.
    pub fn raw(&mut self) -> Result<&'a [u8], Fault> {
        Ok(self.spanned(Self::skip)?.of(self.line))
    }

    /// Where the value stands that `read` reads.
    #[inline]
    pub fn spanned(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<(), Fault>,
    ) -> Result<Span, Fault> {
        self.peek();
        let start = self.at;
        read(self)?;
        Ok(Span { start, end: self.at })
    }

    /// Checks the next value and passes over it.
    #[inline]
    pub fn skip(&mut self) -> Result<(), Fault> {
        match self.peek() {
            b'{' | b'[' => self.skip_nested(),
            first => self.skip_scalar(first),
        }
    }

    fn skip_nested(&mut self) -> Result<(), Fault> {
        // One bit for each open container, set for an object.
        let mut objects = [0_u64; MAX_DEPTH / 64];
        let mut depth = 0;
        loop {
            match self.peek() {
                open @ (b'{' | b'[') => {
                    let word = objects.get_mut(depth / 64).ok_or(Fault::TooDeep)?;
                    let is_object = open == b'{';
                    self.at += 1;
                    if !self.eat(if is_object { b'}' } else { b']' }) {
                        *word = *word << 1 | u64::from(is_object);
                        depth += 1;
                        if is_object {
                            self.key()?;
                        }
                        continue;
                    }
                }
                first => self.skip_scalar(first)?,
            }
            loop {
                let Some(level) = depth.checked_sub(1) else { return Ok(()) };
                let is_object = objects[level / 64] & 1 == 1;
                if self.eat(b',') {
                    if is_object {
                        self.key()?;
                    }
                    break;
                }
                self.expect(if is_object { b'}' } else { b']' })?;
                objects[level / 64] >>= 1;
                depth = level;
            }
        }
    }

    #[inline(always)]
    fn skip_scalar(&mut self, first: u8) -> Result<(), Fault> {
        match first {
            b'"' => self.quoted().map(drop),
            b't' => self.word(b"true"),
            b'f' => self.word(b"false"),
            b'n' => self.word(b"null"),
            _ => self.number(),
        }
    }

    fn word(&mut self, word: &[u8]) -> Result<(), Fault> {
        word.iter().all(|&byte| self.eat_here(byte)).then_some(()).ok_or(Fault::Syntax)
    }

    #[inline]
    fn number(&mut self) -> Result<(), Fault> {
        self.eat_here(b'-');
        if !self.eat_here(b'0') {
            self.digits()?;
        }
        if self.eat_here(b'.') {
            self.digits()?;
        }
        if self.eat_here(b'e') || self.eat_here(b'E') {
            if !self.eat_here(b'+') {
                self.eat_here(b'-');
            }
            self.digits()?;
        }
        Ok(())
    }

    #[inline]
    fn digits(&mut self) -> Result<(), Fault> {
        let len = self.line[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += len;
        if len == 0 { Err(Fault::Syntax) } else { Ok(()) }
    }

    #[inline(always)]
    fn key(&mut self) -> Result<Str, Fault> {
        if self.peek() != b'"' {
            return Err(Fault::Syntax);
        }
        let key = self.quoted()?;
        self.expect(b':').map(|()| key)
    }

    #[inline(always)]
    fn quoted(&mut self) -> Result<Str, Fault> {
        let scanned = scan_string(self.line, self.at + 1);
        self.at = scanned.map_or_else(|stop| stop, |string| string.body.end + 1);
        scanned.map_err(|_| Fault::Syntax)
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Result<(), Fault> {
        if self.eat(byte) { Ok(()) } else { Err(Fault::Syntax) }
    }

    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        self.peek() == byte && self.eat_here(byte)
    }

    #[inline(always)]
    fn eat_here(&mut self, byte: u8) -> bool {
        let found = self.line.get(self.at) == Some(&byte);
        if found {
            self.at += 1;
        }
        found
    }
}
