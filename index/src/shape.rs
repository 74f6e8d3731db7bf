//! The size of pages.

use crate::page::MAX_ROW_LINK_BYTES;
use crate::{MAX_PAGE_BYTES, MAX_PAGE_ROWS};

/// When pages split, and what stays inside them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub(crate) page_rows: usize,
    pub(crate) page_bytes: usize,
}

const MAX_SPLIT_BYTES: usize = 16 * 1024;

// A page passes its split size by at most two rows, each at most half that size.
const _: () = assert!(2 * MAX_SPLIT_BYTES + MAX_PAGE_ROWS * MAX_ROW_LINK_BYTES <= MAX_PAGE_BYTES);

impl Shape {
    /// No stored row is larger than this shape allows.
    pub(crate) const LARGEST: Self = Self { page_rows: MAX_PAGE_ROWS, page_bytes: MAX_SPLIT_BYTES };

    /// Pages that split above 4 to 128 rows, or above 64 bytes to 16 KiB of keys and values. Other
    /// values are clamped.
    ///
    /// Small pages suit scattered lookups, and large ones suit appends and scans.
    pub fn new(page_rows: usize, page_bytes: usize) -> Self {
        let page_rows = page_rows.clamp(4, MAX_PAGE_ROWS);
        Self { page_rows, page_bytes: page_bytes.clamp(64, MAX_SPLIT_BYTES) }
    }

    /// The longest value that stays in its page.
    pub fn inline_value_bytes(self) -> usize {
        self.page_bytes / 4
    }

    pub(crate) fn inline_key_bytes(self) -> usize {
        self.page_bytes / 16
    }
}

/// 128 rows or 4 KiB.
impl Default for Shape {
    fn default() -> Self {
        Self::new(MAX_PAGE_ROWS, 4096)
    }
}
