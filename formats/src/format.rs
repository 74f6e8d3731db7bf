//! The formats that can be decoded.

use std::fmt;
use std::str::FromStr;

/// A family of records that one [`Decoder`](crate::Decoder) reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Format {
    /// pi's session files (versions 1 to 3) and its event streams (JSON and RPC mode).
    Pi,
}

/// A name that no [`Format`] has.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown format `{name}`: expected {}", Format::ALL.map(Format::name).join(", "))]
pub struct UnknownFormat {
    /// The name that was given.
    pub name: String,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 1] = [Self::Pi];

    /// The format's name in arguments and output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pi => "pi",
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Format {
    type Err = UnknownFormat;

    fn from_str(name: &str) -> Result<Self, UnknownFormat> {
        let found = Self::ALL.into_iter().find(|format| format.name() == name);
        found.ok_or_else(|| UnknownFormat { name: name.to_owned() })
    }
}
