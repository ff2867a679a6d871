//! What a filter means.

use std::cmp::Ordering;

use super::parse::is_date;
use super::{Comparison, Filter, Junction, Literal, Node, Test};
use crate::error::{Error, Result};
use crate::model::{Column, ColumnType, DEFAULT_PARTITION_VALUE, PartitionName, canonical_value};

impl Filter {
    /// Whether the partition matches. A condition on a key that its name lacks does not.
    pub fn matches(&self, partition: &PartitionName) -> bool {
        let pairs: Vec<_> = partition.pairs().collect();
        self.evaluate(&|key| pairs.iter().find(|pair| pair.0 == key).map(|pair| &*pair.1))
    }

    pub(crate) fn matches_values(&self, keys: &[Column], values: &[impl AsRef<str>]) -> bool {
        self.evaluate(&|key| {
            Some(values.get(keys.iter().position(|known| known.name == key)?)?.as_ref())
        })
    }

    /// Checks that every condition is on one of `keys`, with literals that suit its type.
    pub(crate) fn check(&self, keys: &[Column]) -> Result<()> {
        match &*self.node {
            Node::Condition { key, test } => match keys.iter().find(|k| k.name == key.as_str()) {
                Some(key) => test.check(key),
                None => {
                    let known: Vec<&str> = keys.iter().map(|key| key.name.as_str()).collect();
                    let message = format!("{key} is not a partition key; the keys are {known:?}");
                    Err(Error::invalid_input(message))
                }
            },
            Node::Group(_, members) => members.iter().try_for_each(|member| member.check(keys)),
            Node::TooDeep => Err(Self::too_deep()),
        }
    }

    fn evaluate<'a>(&self, value_of: &dyn Fn(&str) -> Option<&'a str>) -> bool {
        match &*self.node {
            Node::Condition { key, test } => {
                value_of(key.as_str()).is_some_and(|value| test.accepts(canonical_value(value)))
            }
            Node::Group(Junction::And, members) => members.iter().all(|m| m.evaluate(value_of)),
            Node::Group(Junction::Or, members) => members.iter().any(|m| m.evaluate(value_of)),
            Node::TooDeep => false,
        }
    }
}

impl Test {
    fn check(&self, key: &Column) -> Result<()> {
        let numeric = key.parse_type().is_ok_and(|key_type| key_type.is_number());
        let is_integer = |literal: &Literal| matches!(literal, Literal::Integer(_));
        let (has_integer, orders_text) = match self {
            Self::Compare(Comparison::Eq | Comparison::Ne, literal) => (is_integer(literal), false),
            Self::Compare(_, literal) => (is_integer(literal), !is_integer(literal)),
            Self::In { literals, .. } => (literals.iter().any(is_integer), false),
            Self::Like { .. } => (false, false),
        };
        // Only in this form do dates sort as their text does.
        let misorders_dates = orders_text
            && matches!(key.parse_type(), Ok(ColumnType::Date))
            && matches!(self, Self::Compare(_, Literal::Text(text)) if !is_date(text));
        let advice = match numeric {
            true if orders_text => "compare it with an integer, without quotes",
            false if has_integer => "put the value in quotes",
            false if misorders_dates => "write the date as YYYY-MM-DD",
            _ => return Ok(()),
        };
        let Column { name, data_type, .. } = key;
        Err(Error::invalid_input(format!(
            "the partition key {name} is of type {data_type}: {advice}"
        )))
    }

    fn accepts(&self, value: &str) -> bool {
        let is_null = value == DEFAULT_PARTITION_VALUE;
        match self {
            Self::Compare(Comparison::Eq, literal) => {
                literal.order_of(value) == Some(Ordering::Equal)
            }
            Self::In { literals, negated: false } => contains(literals, value),
            _ if is_null => false,
            Self::Compare(comparison, literal) => {
                literal.order_of(value).is_some_and(|order| comparison.holds(order))
            }
            Self::In { literals, .. } => {
                let comparable =
                    literals.first().is_none_or(|first| first.order_of(value).is_some());
                comparable && !contains(literals, value)
            }
            Self::Like { pattern, negated } => like(pattern, value) != *negated,
        }
    }
}

/// Searches sorted literals, so that a long `in` list costs little for each partition.
fn contains(literals: &[Literal], value: &str) -> bool {
    let has = |literal: Literal| literals.binary_search(&literal).is_ok();
    let whole =
        |number: f64| (number.fract() == 0.0 && number.abs() < 9e15).then_some(number as i64);
    let integer = value.parse().ok().or_else(|| whole(value.parse().ok()?));
    has(value.into())
        || integer.is_some_and(|integer| has(Literal::Integer(integer)))
        || (value == DEFAULT_PARTITION_VALUE && has("".into()))
}

impl Literal {
    /// Where `value` stands relative to this literal, if the two can be compared.
    fn order_of(&self, value: &str) -> Option<Ordering> {
        match self {
            Self::Text(text) if text.is_empty() && value == DEFAULT_PARTITION_VALUE => {
                Some(Ordering::Equal)
            }
            Self::Text(text) => Some(value.cmp(text)),
            Self::Integer(number) => match value.parse::<i64>() {
                Ok(value) => Some(value.cmp(number)),
                Err(_) => value.parse::<f64>().ok()?.partial_cmp(&(*number as f64)),
            },
        }
    }
}

impl Comparison {
    fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Lt => order.is_lt(),
            Self::Le => order.is_le(),
            Self::Gt => order.is_gt(),
            Self::Ge => order.is_ge(),
        }
    }
}

/// Backtracks only to the latest `%`, so the cost is at most the product of the two lengths.
fn like(mut pattern: &str, mut value: &str) -> bool {
    let mut retry: Option<(&str, &str)> = None;
    loop {
        let (mut symbols, mut chars) = (pattern.chars(), value.chars());
        let matched = match (symbols.next(), chars.next()) {
            (None, None) => return true,
            (Some('%'), _) => {
                pattern = symbols.as_str();
                retry = Some((pattern, value));
                continue;
            }
            (Some('_'), Some(_)) => true,
            (Some('\\'), Some(c)) => symbols.next().unwrap_or('\\') == c,
            (symbol, c) => symbol == c,
        };
        if matched {
            (pattern, value) = (symbols.as_str(), chars.as_str());
            continue;
        }
        let Some((after_percent, tried)) = retry else { return false };
        let mut remaining = tried.chars();
        if remaining.next().is_none() {
            return false;
        }
        (pattern, value) = (after_percent, remaining.as_str());
        retry = Some((pattern, value));
    }
}
