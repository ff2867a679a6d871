use serde::{Deserialize, Serialize};

use super::{Column, Filter, canonical_value};
use crate::error::{Error, Result};

/// Which partitions of a table to list or count.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PartitionSelector {
    /// Every partition.
    #[default]
    All,
    /// Those with exactly these raw values for the leading keys; `None` allows any.
    Values(Vec<Option<String>>),
    /// Those that match a filter.
    Filter(Filter),
}

impl PartitionSelector {
    /// Selects the partitions whose leading keys have exactly these raw values.
    pub fn prefix(values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Values(values.into_iter().map(|value| Some(value.into())).collect())
    }

    pub(crate) fn check(&self, keys: &[Column]) -> Result<()> {
        match self {
            Self::Values(values) if values.len() > keys.len() => {
                let (values, keys) = (values.len(), keys.len());
                Err(Error::invalid_input(format!("{values} values for {keys} partition keys")))
            }
            Self::All | Self::Values(_) => Ok(()),
            Self::Filter(filter) => filter.check(keys),
        }
    }

    pub(crate) fn matches(&self, keys: &[Column], values: &[impl AsRef<str>]) -> bool {
        match self {
            Self::All => true,
            Self::Values(wanted) => wanted.iter().zip(values).all(|(wanted, value)| {
                wanted
                    .as_ref()
                    .is_none_or(|wanted| canonical_value(wanted) == canonical_value(value.as_ref()))
            }),
            Self::Filter(filter) => filter.matches_values(keys, values),
        }
    }
}

impl From<Filter> for PartitionSelector {
    fn from(filter: Filter) -> Self {
        Self::Filter(filter)
    }
}

impl From<&Filter> for PartitionSelector {
    fn from(filter: &Filter) -> Self {
        Self::Filter(filter.clone())
    }
}
