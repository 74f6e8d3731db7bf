//! Base64 in bounded steps.

use std::sync::LazyLock;

use base64::engine::general_purpose::{STANDARD_PAD_INDIFFERENT, URL_SAFE_PAD_INDIFFERENT};
use base64::{DecodeSliceError, Engine};

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(crate) static STANDARD: LazyLock<base64::engine::Simd> =
    LazyLock::new(|| base64::engine::Simd::standard(base64::engine::general_purpose::PAD));

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) static STANDARD: LazyLock<base64::engine::GeneralPurpose> =
    LazyLock::new(|| base64::engine::general_purpose::STANDARD);

const STEP_BYTES: usize = 12 << 10;
const STEP_CHARS: usize = STEP_BYTES / 3 * 4;

/// Writes the bytes over the start of `text` and returns their length, if encoding them gives
/// `text` again. Otherwise leaves `text` as it is.
pub(crate) fn decode_in_place(text: &mut [u8]) -> Option<usize> {
    let mut scratch = [0; STEP_BYTES];
    let steps = text.len().div_ceil(STEP_CHARS);
    let mut decode = |text: &mut [u8], step: usize, write: bool| -> Result<_, DecodeSliceError> {
        let chars = &text[step * STEP_CHARS..text.len().min((step + 1) * STEP_CHARS)];
        let len = STANDARD.decode_slice(chars, &mut scratch)?;
        if write {
            text[step * STEP_BYTES..][..len].copy_from_slice(&scratch[..len]);
        }
        Ok(len)
    };
    // A dry run first, because a fault near the end must not find the start overwritten.
    for step in 0..steps {
        let is_padded = decode(text, step, false).ok()? < STEP_BYTES;
        if is_padded && step + 1 < steps {
            return None;
        }
    }
    (0..steps).map(|step| decode(text, step, true).ok()).sum()
}

/// Decodes what JavaScript also takes: line breaks, missing padding, the URL alphabet.
pub(crate) fn decode_loosely(mut text: Vec<u8>) -> Option<Vec<u8>> {
    text.retain(|byte| !byte.is_ascii_whitespace());
    STANDARD_PAD_INDIFFERENT.decode(&text).or_else(|_| URL_SAFE_PAD_INDIFFERENT.decode(&text)).ok()
}
