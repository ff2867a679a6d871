//! What decoding keeps, shares and refuses.

use std::sync::Arc;

use proptest::prelude::*;

use super::against_thrift::{decode, encode};
use super::tree::{Tree, text};
use crate::ErrorKind;
use crate::model::{Column, Partition, Table};
use crate::wire::message::write_call;
use crate::wire::{methods, tjson};

fn table_with(fields: impl IntoIterator<Item = (i16, Tree)>) -> Tree {
    Tree::Struct(fields.into_iter().chain([(1, text("t")), (2, text("d"))]).collect())
}

#[test]
fn a_known_id_of_another_type_is_kept_and_spoils_no_other_field() {
    let odd = [(3, Tree::I32(7)), (8, Tree::List(vec![Tree::I32(0); 2])), (16, text("hive"))];
    let mut table: Table =
        decode(&table_with(odd.clone().into_iter().chain([(4, Tree::I32(5))])).binary()).unwrap();
    assert_eq!((&table.owner, table.partition_keys.len(), table.create_time), (&None, 0, 5));
    table.create_time = 0;
    let expected = odd.into_iter().chain([(1, text("t")), (2, text("d")), (4, Tree::I32(0))]);
    assert_eq!(encode(&table), Tree::Struct(expected.collect()).binary());
}

#[test]
fn an_alter_sends_unknown_fields_and_a_create_does_not() {
    let table: Table = decode(&table_with([(99, text("from the future"))]).binary()).unwrap();
    let has_it = |call: Vec<u8>| memchr::memmem::find(&call, b"from the future").is_some();
    assert!(has_it(write_call(
        &methods::AlterTable { new_tbl: table.clone(), ..Default::default() },
        1
    )));
    assert!(!has_it(write_call(&methods::CreateTable { tbl: table, ..Default::default() }, 1)));
}

#[test]
fn partitions_share_a_layout_until_one_is_edited() {
    let table = Table::builder(("d", "t")).column("c", "int").build().unwrap();
    let located = |value: &str| {
        let mut partition = table.new_partition([value]);
        partition.edit(|it| it.storage.location = Some(format!("/t/{value}")));
        partition
    };
    let sent = vec![located("a"), located("longer")];
    let mut read: Vec<Partition> = decode(&encode(&sent)).unwrap();
    assert_eq!(read, sent);
    assert!(Arc::ptr_eq(&read[0].template, &read[1].template));
    read[0].edit(|it| it.storage.columns.clear());
    assert_eq!(read[1], sent[1]);
}

proptest! {
    #![proptest_config(crate::testing::seeded(64))]

    #[test]
    fn objects_that_share_unknown_fields_write_back_their_own(
        extras in prop::collection::vec(prop::option::of(0..3), 0..8),
    ) {
        let tables = extras.iter().map(|extra| table_with(extra.map(|it| (99, Tree::I32(it)))));
        let tables: Vec<Tree> = tables.collect();
        let read: Vec<Table> = decode(&Tree::List(tables.clone()).binary()).unwrap();
        prop_assert_eq!(Vec::from_iter(read.iter().map(encode)), Vec::from_iter(tables.iter().map(Tree::binary)));
    }
}

#[test]
fn a_table_without_a_name_is_refused() {
    let error = decode::<Table>(&Tree::Struct(vec![(2, text("d"))]).binary()).unwrap_err();
    assert!(error.message().contains("tableName"), "{error}");
}

#[test]
fn a_short_message_cannot_ask_for_much_memory() {
    let empty_structs = Tree::List(vec![Tree::Struct(Vec::new()); 10_000]).binary();
    assert_eq!(decode::<Vec<Column>>(&empty_structs).unwrap_err().kind(), ErrorKind::TooLarge);
}

#[test]
fn decimals_are_as_short_as_javas() {
    for (number, bytes) in
        [(0, &[0][..]), (127, &[127]), (128, &[0, 128]), (-128, &[128]), (-129, &[255, 127])]
    {
        assert_eq!(&encode::<(), i128>(&number)[4..], bytes);
    }
}

#[test]
fn tjson_with_list_keys_is_read_although_it_is_not_json() {
    let text = r#"{"1":{"str":"t"},"2":{"str":"d"},"7":{"rec":{"11":{"rec":{"3":{"map":["lst","str",1,{["str",1,"\u00e9"]:"/x"}]}}}}}}"#;
    let table: Table = tjson::decode(text).unwrap();
    assert_eq!(table.storage.skew.locations, [(vec!["é".to_owned()], "/x".to_owned())]);
    assert_eq!(tjson::encode(&table), text.replace(r"\u00e9", "é"));
}

#[test]
fn hostile_tjson_is_refused() {
    let deep = r#"{"1":{"rec":"#.repeat(100_000);
    for text in [&deep, r#"{"1":{"lst":["str",99999999999,"a"]}}"#, r#"{"1":{"str":"a"}}}"#, ""] {
        assert!(tjson::decode::<Column>(text).is_err());
    }
}
