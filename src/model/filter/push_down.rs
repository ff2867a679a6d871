//! The part of a filter that a server can be trusted with.
//!
//! Hive's grammar has no escapes, its `like` differs by version, and its database may collate
//! text in any way. So a server gets only conditions that can match more than we mean, never
//! less, and its answer is filtered again here.

use super::{Comparison, Filter, Junction, Literal, Node, Test, parse};
use crate::model::{Column, ColumnType, DEFAULT_PARTITION_VALUE};

/// Backing databases limit the parameters and nesting of a statement.
const MAX_CONDITIONS: usize = 200;

impl Filter {
    /// A filter in Hive's grammar that matches at least what this does, if any narrows the result.
    pub(crate) fn for_server(&self, keys: &[Column]) -> Option<String> {
        self.render(keys, &mut { MAX_CONDITIONS })
    }

    /// For each key, the text that it must equal, where the filter says so outright.
    pub(crate) fn required_values(&self, keys: &[Column]) -> Vec<Option<String>> {
        let conjuncts = match &*self.node {
            Node::Group(Junction::And, members) => members.as_slice(),
            _ => std::slice::from_ref(self),
        };
        let required = |column: &Column| {
            conjuncts.iter().find_map(|conjunct| match &*conjunct.node {
                Node::Condition {
                    key,
                    test: Test::Compare(Comparison::Eq, Literal::Text(text)),
                } => (key.as_str() == column.name).then(|| text.clone()),
                _ => None,
            })
        };
        keys.iter().map(required).collect()
    }

    fn render(&self, keys: &[Column], budget: &mut usize) -> Option<String> {
        match &*self.node {
            Node::Condition { key, test } => {
                let key = keys.iter().find(|known| known.name == key.as_str())?;
                let mut render = |comparison, literal| {
                    *budget = budget.checked_sub(1)?;
                    condition(key, comparison, literal)
                };
                match test {
                    Test::Compare(comparison, literal) => render(*comparison, literal),
                    Test::In { literals, negated: false } => {
                        let each = literals.iter().map(|literal| render(Comparison::Eq, literal));
                        group(each.collect::<Option<_>>()?, " or ")
                    }
                    Test::In { .. } | Test::Like { .. } => None,
                }
            }
            Node::Group(junction, members) => {
                let each = members.iter().map(|member| member.render(keys, budget));
                match junction {
                    Junction::And => group(each.flatten().collect(), " and "),
                    Junction::Or => group(each.collect::<Option<_>>()?, " or "),
                }
            }
            Node::TooDeep => None,
        }
    }
}

fn group(mut parts: Vec<String>, separator: &str) -> Option<String> {
    if parts.len() > 1 { Some(format!("({})", parts.join(separator))) } else { parts.pop() }
}

fn condition(key: &Column, comparison: Comparison, literal: &Literal) -> Option<String> {
    let key_type = key.parse_type().ok()?;
    let is_safe = match literal {
        Literal::Integer(_) => key_type.is_integer(),
        Literal::Text(text) if key_type == ColumnType::Date => parse::is_date(text),
        Literal::Text(text) => {
            key_type == ColumnType::String && comparison == Comparison::Eq && is_plain(text)
        }
    };
    let is_plain_key = parse::is_bare_key(&key.name) && key.name.is_ascii();
    let name = &key.name;
    (is_safe && is_plain_key).then(|| match (comparison, literal) {
        // Hive 4 may test equality on the text, and so miss `010`.
        (Comparison::Eq, Literal::Integer(_)) => {
            format!("({name} >= {literal} and {name} <= {literal})")
        }
        _ => format!("{name} {} {literal}", comparison.symbol()),
    })
}

fn is_plain(text: &str) -> bool {
    let is_plain_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    !text.is_empty() && text != DEFAULT_PARTITION_VALUE && text.bytes().all(is_plain_byte)
}
