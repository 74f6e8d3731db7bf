//! The integers and byte strings that every stored structure is made of.
//!
//! Integers are LEB128 unless a fixed width is named; fixed widths are little-endian. A decoder
//! hands out slices of its input, so no stored length is ever the size of an allocation.

/// Bytes that no encoder wrote.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("malformed encoding")]
pub struct Malformed;

/// Writes the encodings that [`Decoder`] reads.
pub trait Encoder {
    /// An integer, in 1 to 10 bytes.
    fn int(&mut self, value: impl Into<u64>);
    /// A length, then the bytes.
    fn bytes(&mut self, bytes: &[u8]);
}

impl Encoder for Vec<u8> {
    #[inline]
    fn int(&mut self, value: impl Into<u64>) {
        let mut value = value.into();
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }

    #[inline]
    fn bytes(&mut self, bytes: &[u8]) {
        self.int(bytes.len() as u64);
        self.extend_from_slice(bytes);
    }
}

/// Reads from the front of a slice. Each method fails with [`Malformed`] past its end.
#[derive(Debug, Clone)]
pub struct Decoder<'a>(pub &'a [u8]);

impl<'a> Decoder<'a> {
    /// An integer that must fit `T`.
    #[inline]
    pub fn int<T: TryFrom<u64>>(&mut self) -> Result<T, Malformed> {
        let (value, rest) = match *self.0 {
            [low @ ..0x80, ref rest @ ..] => (low.into(), rest),
            [low, high @ ..0x80, ref rest @ ..] => {
                (u64::from(low & 0x7F) | u64::from(high) << 7, rest)
            }
            _ => self.clone().long_int()?,
        };
        self.0 = rest;
        T::try_from(value).map_err(|_| Malformed)
    }

    /// An integer of any length, and what follows it.
    fn long_int(mut self) -> Result<(u64, &'a [u8]), Malformed> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            ensure(shift < 63 || byte <= 1)?;
            value |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Ok((value, self.0));
            }
        }
        Err(Malformed)
    }

    /// One byte.
    #[inline]
    pub fn byte(&mut self) -> Result<u8, Malformed> {
        self.0.split_off_first().copied().ok_or(Malformed)
    }

    /// The next `N` bytes.
    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (array, rest) = self.0.split_first_chunk().ok_or(Malformed)?;
        self.0 = rest;
        Ok(*array)
    }

    /// The next `len` bytes.
    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8], Malformed> {
        self.0.split_off(..len).ok_or(Malformed)
    }

    /// A length, then that many bytes.
    #[inline]
    pub fn bytes(&mut self) -> Result<&'a [u8], Malformed> {
        let len = self.int()?;
        self.take(len)
    }

    /// A count of at most `limit` items that each take at least a byte.
    #[inline]
    pub fn count(&mut self, limit: usize) -> Result<usize, Malformed> {
        let count = self.int()?;
        ensure(count <= limit && count <= self.0.len())?;
        Ok(count)
    }

    /// Whether all input was read.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Fails with [`Malformed`] unless `condition` holds.
#[inline]
pub fn ensure(condition: bool) -> Result<(), Malformed> {
    if condition { Ok(()) } else { Err(Malformed) }
}
