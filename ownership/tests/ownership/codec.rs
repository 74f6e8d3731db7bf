//! Stored integers.

use sessile_ownership::codec::{Decoder, Encoder, Malformed};

#[test]
fn integers_round_trip_and_no_prefix_decodes() {
    for value in (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit]).chain([u64::MAX]) {
        let mut bytes = Vec::new();
        bytes.int(value);
        assert_eq!(Decoder(&bytes).int(), Ok(value));
        assert_eq!(Decoder(&bytes[..bytes.len() - 1]).int::<u64>(), Err(Malformed));
    }
}

#[test]
fn an_integer_too_wide_for_its_type_is_malformed() {
    assert_eq!(Decoder(&[0x80, 0x02]).int::<u8>(), Err(Malformed));
    let bit_64 = [&[0x80; 9][..], &[0x02]].concat();
    assert_eq!(Decoder(&bit_64).int::<u64>(), Err(Malformed));
}
