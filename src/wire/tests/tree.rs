//! Untyped values, encoded by the `thrift` crate, against which our codec is held.

use bytes::Bytes;
use proptest::prelude::*;
use thrift::protocol::{
    TBinaryOutputProtocol, TFieldIdentifier, TListIdentifier, TMapIdentifier, TMessageIdentifier,
    TMessageType, TOutputProtocol, TStructIdentifier, TType,
};

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Tree {
    Bool(bool),
    I16(i16),
    I32(i32),
    I64(i64),
    Double(f64),
    Text(String),
    Struct(Vec<(i16, Tree)>),
    /// Of one type, as are a map's keys and its values.
    List(Vec<Tree>),
    Map(Vec<(Tree, Tree)>),
}

pub(super) fn text(text: &str) -> Tree {
    Tree::Text(text.to_owned())
}

impl Tree {
    fn kind(&self) -> TType {
        match self {
            Self::Bool(_) => TType::Bool,
            Self::I16(_) => TType::I16,
            Self::I32(_) => TType::I32,
            Self::I64(_) => TType::I64,
            Self::Double(_) => TType::Double,
            Self::Text(_) => TType::String,
            Self::Struct(_) => TType::Struct,
            Self::List(_) => TType::List,
            Self::Map(_) => TType::Map,
        }
    }

    pub(super) fn write(&self, out: &mut impl TOutputProtocol) -> thrift::Result<()> {
        let kind = |first: Option<&Tree>| first.map_or(TType::String, Tree::kind);
        match self {
            Self::Bool(value) => out.write_bool(*value),
            Self::I16(value) => out.write_i16(*value),
            Self::I32(value) => out.write_i32(*value),
            Self::I64(value) => out.write_i64(*value),
            Self::Double(value) => out.write_double(*value),
            Self::Text(value) => out.write_string(value),
            Self::Struct(fields) => {
                out.write_struct_begin(&TStructIdentifier::new(""))?;
                for (id, value) in fields {
                    out.write_field_begin(&TFieldIdentifier::new("", value.kind(), *id))?;
                    value.write(out)?;
                    out.write_field_end()?;
                }
                out.write_field_stop().and(out.write_struct_end())
            }
            Self::List(items) => {
                out.write_list_begin(&TListIdentifier::new(
                    kind(items.first()),
                    items.len() as i32,
                ))?;
                items.iter().try_for_each(|item| item.write(out))
            }
            Self::Map(pairs) => {
                let (key, value) = pairs.first().map(|(key, value)| (key, value)).unzip();
                out.write_map_begin(&TMapIdentifier::new(
                    kind(key),
                    kind(value),
                    pairs.len() as i32,
                ))?;
                pairs.iter().try_for_each(|(key, value)| key.write(out).and(value.write(out)))
            }
        }
    }

    pub(super) fn write_message(&self, out: &mut impl TOutputProtocol) {
        out.write_message_begin(&TMessageIdentifier::new("method", TMessageType::Reply, 300))
            .unwrap();
        self.write(out).unwrap();
    }

    pub(super) fn binary(&self) -> Bytes {
        let mut bytes = Vec::new();
        self.write(&mut TBinaryOutputProtocol::new(&mut bytes, true)).unwrap();
        bytes.into()
    }
}

pub(super) fn values() -> impl Strategy<Value = Tree> {
    let scalar = prop_oneof![
        any::<bool>().prop_map(Tree::Bool),
        any::<i16>().prop_map(Tree::I16),
        any::<i32>().prop_map(Tree::I32),
        any::<i64>().prop_map(Tree::I64),
        (-1e300..1e300).prop_map(Tree::Double),
        "[a\"\\\\\\n{é]{0,5}".prop_map(Tree::Text),
    ];
    scalar.prop_recursive(4, 32, 4, |inner| {
        prop_oneof![
            prop::collection::vec((1..300i16, inner.clone()), 0..4).prop_map(Tree::Struct),
            (inner.clone(), prop_oneof![0..3usize, Just(16)])
                .prop_map(|(item, count)| Tree::List(vec![item; count])),
            (inner.clone(), inner, 0..3usize).prop_map(|(key, value, count)| Tree::Map(vec![
                (
                    key, value
                );
                count
            ])),
        ]
    })
}

/// Fields whose ids no struct of Hive's has.
pub(super) fn unknown_fields() -> impl Strategy<Value = Vec<(i16, Tree)>> {
    prop::collection::vec((40..300i16, values()), 0..4)
}
