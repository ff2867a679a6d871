//! The hand-written paths, held equal to the `thrift` crate.

use bytes::Bytes;
use proptest::prelude::*;
use thrift::protocol::{TBinaryOutputProtocol, TCompactOutputProtocol};

use super::tree::{Tree, text, unknown_fields};
use crate::model::{Column, RangeStatistics, Storage};
use crate::wire::codec::Writer;
use crate::wire::records::Unshared;
use crate::wire::{Encoding, Reader, Scanner, Wire, compact, tjson};

pub(super) fn encode<As, T: Wire<As>>(value: &T) -> Bytes {
    let mut writer = Writer::default();
    value.write(&mut writer);
    writer.bytes.into()
}

pub(super) fn decode<T: Wire>(bytes: &Bytes) -> crate::Result<T> {
    Ok(T::read(&mut Reader::new(bytes))?)
}

fn messages(tree: &Tree) -> [Vec<u8>; 2] {
    let [mut binary, mut compact] = [Vec::new(), Vec::new()];
    tree.write_message(&mut TBinaryOutputProtocol::new(&mut binary, true));
    tree.write_message(&mut TCompactOutputProtocol::new(&mut compact));
    [binary, compact]
}

/// Descriptors that often repeat, and differ in ways that a comparison of bytes could miss.
fn descriptors() -> impl Strategy<Value = Tree> {
    let field = prop_oneof![
        4 => "[ab]{0,2}".prop_map(|location| (2, Tree::Text(location))),
        2 => Just((3, text("format"))),
        1 => Just((2, Tree::I32(0))),
        1 => (0..2).prop_map(|count| (6, Tree::I32(count))),
        1 => Just((40, Tree::Struct(vec![(2, text("a"))]))),
    ];
    prop::collection::vec(field, 0..3).prop_map(Tree::Struct)
}

#[test]
fn field_ids_are_refused_only_where_their_difference_overflows() {
    let ids = [i16::MIN, -2, -1, 1, i16::MAX];
    for (first, second) in ids.into_iter().flat_map(|first| ids.map(|second| (first, second))) {
        let tree = Tree::Struct(vec![(first, Tree::I32(1)), (second, Tree::I32(2))]);
        let mut binary = Vec::new();
        tree.write_message(&mut TBinaryOutputProtocol::new(&mut binary, true));
        let back = compact::from_binary(&binary).and_then(|compact| compact::to_binary(&compact));
        assert_eq!(back.ok(), second.checked_sub(first).map(|_| binary), "{first}, {second}");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(256))]

    #[test]
    fn scalars_read_and_write_as_the_crate_does(low in -1e300..1e300, nulls: i64, distinct: i64, sketch in ".{0,9}") {
        let bytes = Tree::Struct(vec![(1, Tree::Double(low)), (3, Tree::I64(nulls)), (4, Tree::I64(distinct)), (5, text(&sketch))]).binary();
        let expected = RangeStatistics { sketch: Some(sketch.into()), ..RangeStatistics::new(Some(low), None, nulls, distinct) };
        prop_assert_eq!(&decode::<RangeStatistics<f64>>(&bytes).unwrap(), &expected);
        prop_assert_eq!(encode(&expected), bytes);
    }

    #[test]
    fn unknown_fields_are_written_back_byte_for_byte(mut fields in unknown_fields(), name in ".{0,5}") {
        fields.push((1, text(&name)));
        let bytes = Tree::Struct(fields).binary();
        let column: Column = decode(&bytes).unwrap();
        prop_assert_eq!(&column.name, &name);
        prop_assert_eq!(encode(&column), &bytes);
        prop_assert_eq!(encode(&tjson::decode::<Column>(&tjson::encode(&column)).unwrap()), bytes);
    }

    #[test]
    fn the_scanner_finds_the_end_however_the_bytes_arrive(fields in unknown_fields(), step in 1..9usize) {
        for (encoding, mut message) in [Encoding::Binary, Encoding::Compact].into_iter().zip(messages(&Tree::Struct(fields))) {
            let mut scanner = Scanner::new(encoding, message.len());
            let length = message.len();
            for arrived in (0..length).step_by(step) {
                prop_assert_eq!(scanner.scan(&message[..arrived]), Ok(None));
            }
            message.extend(b"next");
            prop_assert_eq!(scanner.scan(&message), Ok(Some(length)));
            prop_assert!(Scanner::new(encoding, length - 1).scan(&message).is_err());
        }
    }

    #[test]
    fn compact_messages_transcode_both_ways(fields in unknown_fields()) {
        let [binary, compact] = messages(&Tree::Struct(fields));
        prop_assert_eq!(&compact::from_binary(&binary).unwrap(), &compact);
        prop_assert_eq!(compact::to_binary(&compact).unwrap(), binary);
    }

    #[test]
    fn damaged_messages_are_refused_or_still_whole(fields in unknown_fields(), at: prop::sample::Index, byte: u8) {
        let [_, mut compact] = messages(&Tree::Struct(fields));
        *at.get_mut(&mut compact) = byte;
        if let Ok(binary) = compact::to_binary(&compact) {
            prop_assert_eq!(Scanner::new(Encoding::Binary, 1 << 20).scan(&binary), Ok(Some(binary.len())));
        }
    }

    #[test]
    fn shared_descriptors_equal_those_decoded_one_by_one(descriptors in prop::collection::vec(descriptors(), 0..12)) {
        let bytes = Tree::List(descriptors).binary();
        let shared: Vec<Storage> = decode(&bytes).unwrap();
        let plain = <Vec<Storage> as Wire<Unshared>>::read(&mut Reader::new(&bytes)).unwrap();
        prop_assert_eq!(&shared, &plain);
        prop_assert_eq!(encode::<(), _>(&shared), encode::<(), _>(&plain));
    }

    #[test]
    fn decimals_survive(number: i128, shift in 0..128u32) {
        prop_assert_eq!(decode::<i128>(&encode(&(number >> shift))).unwrap(), number >> shift);
    }
}
