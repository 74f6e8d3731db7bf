//! Decodes the inside of a JSON string, given in pieces, to WTF-8.
//!
//! The halves of a surrogate pair join, whether each is escaped or raw. The input was checked by the
//! scanner; anything else decodes to something, without a panic.

/// Starts every raw surrogate, and some other characters.
const SURROGATE_LEAD: u8 = 0xED;

#[derive(Default)]
pub struct Unescaper {
    /// An escape or a raw surrogate that is not yet whole.
    partial: [u8; 6],
    partial_len: usize,
    /// A high surrogate that waits for its other half.
    high: Option<u16>,
}

impl Unescaper {
    pub fn push(&mut self, mut raw: &[u8], out: &mut impl FnMut(&[u8])) {
        while let Some((&byte, rest)) = raw.split_first() {
            if self.partial_len == 0 && byte != b'\\' && byte != SURROGATE_LEAD {
                let plain = memchr::memchr2(b'\\', SURROGATE_LEAD, raw).unwrap_or(raw.len());
                self.plain(&raw[..plain], out);
                raw = &raw[plain..];
                continue;
            }
            if self.partial_len > 0 && self.partial[0] == SURROGATE_LEAD && byte & 0xC0 != 0x80 {
                self.finish(out);
                continue;
            }
            raw = rest;
            self.partial[self.partial_len] = byte;
            self.partial_len += 1;
            let unit = match self.partial[..self.partial_len] {
                [b'\\', b'u', a, b, c, d] => [a, b, c, d].into_iter().fold(0, |unit, digit| {
                    unit << 4 | char::from(digit).to_digit(16).unwrap_or(0) as u16
                }),
                [b'\\', b'u', ..] => continue,
                [b'\\', b'b'] => 0x08,
                [b'\\', b'f'] => 0x0C,
                [b'\\', b'n'] => 0x0A,
                [b'\\', b'r'] => 0x0D,
                [b'\\', b't'] => 0x09,
                [b'\\', other] => other.into(),
                [SURROGATE_LEAD, a, b] => 0xD000 | u16::from(a & 0x3F) << 6 | u16::from(b & 0x3F),
                _ => continue,
            };
            self.partial_len = 0;
            self.unit(unit, out);
        }
    }

    /// Gives out what waits, and is ready for another string.
    pub fn finish(&mut self, out: &mut impl FnMut(&[u8])) {
        let (partial, len) = (self.partial, std::mem::take(&mut self.partial_len));
        self.plain(&partial[..len], out);
    }

    fn plain(&mut self, bytes: &[u8], out: &mut impl FnMut(&[u8])) {
        if let Some(high) = self.high.take() {
            encode(high.into(), out);
        }
        out(bytes);
    }

    fn unit(&mut self, unit: u16, out: &mut impl FnMut(&[u8])) {
        match (self.high.take(), unit) {
            (Some(high), 0xDC00..0xE000) => {
                return encode(
                    0x10000 + (u32::from(high & 0x3FF) << 10 | u32::from(unit & 0x3FF)),
                    out,
                );
            }
            (Some(high), _) => encode(high.into(), out),
            (None, _) => {}
        }
        match unit {
            0xD800..0xDC00 => self.high = Some(unit),
            _ => encode(unit.into(), out),
        }
    }
}

fn encode(point: u32, out: &mut impl FnMut(&[u8])) {
    match char::from_u32(point) {
        Some(character) => out(character.encode_utf8(&mut [0; 4]).as_bytes()),
        None => {
            out(&[SURROGATE_LEAD, 0x80 | (point >> 6 & 0x3F) as u8, 0x80 | (point & 0x3F) as u8])
        }
    }
}
