use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Column, ColumnType, SortColumn, Table, TableName, TableType};
use crate::error::{Error, Result};

/// A file format that Hive knows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Format {
    /// Apache Parquet.
    #[default]
    Parquet,
    /// Apache ORC.
    Orc,
    /// Delimited text. Set the delimiter with the SerDe parameter `field.delim`.
    Text,
}

impl Format {
    /// The input format, output format and SerDe, below `org.apache.hadoop`.
    fn classes(self) -> [&'static str; 3] {
        match self {
            Self::Parquet => [
                "hive.ql.io.parquet.MapredParquetInputFormat",
                "hive.ql.io.parquet.MapredParquetOutputFormat",
                "hive.ql.io.parquet.serde.ParquetHiveSerDe",
            ],
            Self::Orc => [
                "hive.ql.io.orc.OrcInputFormat",
                "hive.ql.io.orc.OrcOutputFormat",
                "hive.ql.io.orc.OrcSerde",
            ],
            Self::Text => [
                "mapred.TextInputFormat",
                "hive.ql.io.HiveIgnoreKeyTextOutputFormat",
                "hive.serde2.lazy.LazySimpleSerDe",
            ],
        }
    }
}

/// The transactional semantics of a managed table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Transactional {
    /// Inserts only, in any format. Hive 4 requires the capability `HIVEMANAGEDINSERTWRITE`.
    InsertOnly,
    /// Updates and deletes too, in ORC. Hive 4 requires the capability `HIVEFULLACIDWRITE`.
    Full,
}

/// Defines a new table: managed Parquet unless told otherwise.
///
/// Hive 4 stores a managed table that is not [transactional](Self::transactional) as an external
/// one that [owns its data](Table::owns_data).
///
/// ```
/// use hms_stack::model::{Format, Table};
///
/// let table = Table::builder(("sales", "orders"))
///     .column("id", "bigint")
///     .partition_key("day", "string")
///     .format(Format::Orc)
///     .external("s3a://lake/orders")
///     .build()?;
/// assert!(!table.owns_data());
/// # Ok::<(), hms_stack::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct TableBuilder(Table);

impl TableBuilder {
    pub(super) fn new(name: TableName) -> Self {
        let mut table = Table { name, ..Table::default() };
        table.storage.bucket_count = -1;
        Self(table).format(Format::default()).serde_parameter("serialization.format", "1")
    }

    /// Adds a data column, whose type is text or a [`ColumnType`].
    pub fn column(self, name: impl Into<String>, data_type: impl Into<String>) -> Self {
        self.columns([Column::new(name, data_type)])
    }

    /// Adds data columns.
    pub fn columns(mut self, columns: impl IntoIterator<Item = Column>) -> Self {
        self.0.storage.columns.extend(columns);
        self
    }

    /// Adds a partition key.
    pub fn partition_key(mut self, name: impl Into<String>, data_type: impl Into<String>) -> Self {
        self.0.partition_keys.push(Column::new(name, data_type));
        self
    }

    /// Sets the file format.
    pub fn format(mut self, format: Format) -> Self {
        let [input, output, serde] =
            format.classes().map(|class| Some(format!("org.apache.hadoop.{class}")));
        self.0.storage.input_format = input;
        self.0.storage.output_format = output;
        self.0.storage.serde.library = serde;
        self
    }

    /// Makes the table external, over the files at `location`.
    pub fn external(mut self, location: impl Into<String>) -> Self {
        self.0.table_type = TableType::External;
        // The server goes by this parameter, in capitals, and not by the type.
        self.parameter("EXTERNAL", "TRUE").location(location)
    }

    /// Sets the directory of the files.
    pub fn location(mut self, location: impl Into<String>) -> Self {
        self.0.storage.location = Some(location.into());
        self
    }

    /// Makes the table transactional.
    pub fn transactional(self, semantics: Transactional) -> Self {
        let properties = match semantics {
            Transactional::InsertOnly => "insert_only",
            Transactional::Full => "default",
        };
        self.parameter("transactional", "true").parameter("transactional_properties", properties)
    }

    /// Makes the table private to the session that creates it. No server chooses a directory for
    /// it, so give it a [`location`](Self::location) if it has files.
    pub fn temporary(mut self) -> Self {
        self.0.temporary = true;
        self
    }

    /// Spreads rows over `count` buckets by the hash of `columns`.
    pub fn bucketed_by(
        mut self,
        columns: impl IntoIterator<Item = impl Into<String>>,
        count: i32,
    ) -> Self {
        self.0.storage.bucket_columns = columns.into_iter().map(Into::into).collect();
        self.0.storage.bucket_count = count;
        self
    }

    /// Sets the order of rows within a bucket.
    pub fn sorted_by(mut self, columns: impl IntoIterator<Item = SortColumn>) -> Self {
        self.0.storage.sort_columns = columns.into_iter().collect();
        self
    }

    /// Sets the owner.
    pub fn owner(mut self, owner: impl Into<String>) -> Self {
        self.0.owner = Some(owner.into());
        self
    }

    /// Sets the table's comment.
    pub fn comment(self, comment: impl AsRef<str>) -> Self {
        self.parameter("comment", comment)
    }

    /// Sets a table property.
    pub fn parameter(mut self, key: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        self.0.parameters.insert(key, value);
        self
    }

    /// Sets a SerDe property.
    pub fn serde_parameter(mut self, key: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        self.0.storage.serde.parameters.insert(key, value);
        self
    }

    /// Checks the columns, and spells their names and types as the server stores them.
    pub fn build(self) -> Result<Table> {
        let mut table = self.0;
        let mut names = HashSet::new();
        for column in table.storage.columns.iter_mut().chain(&mut table.partition_keys) {
            column.name = column.name.trim().to_lowercase();
            let invalid =
                |why: &str| Error::invalid_input(format!("column {:?} {why}", column.name));
            if column.name.is_empty() || !names.insert(column.name.clone()) {
                return Err(invalid("is empty or named twice"));
            }
            let parsed = column.data_type.parse::<ColumnType>();
            let parsed = parsed.map_err(|error| invalid(&format!("has a bad type: {error}")))?;
            column.data_type = parsed.to_string();
        }
        let layout = &mut *table.storage;
        let sorted = layout.sort_columns.iter_mut().map(|sort| &mut sort.column);
        for name in layout.bucket_columns.iter_mut().chain(sorted) {
            *name = name.trim().to_lowercase();
            if !names.contains(name) {
                return Err(Error::invalid_input(format!(
                    "cannot bucket or sort by {name:?}: no such column"
                )));
            }
        }
        if table.is_transactional() && table.table_type == TableType::External {
            return Err(Error::invalid_input("an external table cannot be transactional"));
        }
        Ok(table)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn builder() -> TableBuilder {
        Table::builder(("d", "t")).column("Id", "DECIMAL( 10, 2 )")
    }

    #[test]
    fn spells_columns_as_the_server_needs() {
        let table = builder().build().unwrap();
        assert_eq!(table.storage.columns, [Column::new("id", "decimal(10,2)")]);
    }

    #[test]
    fn refuses_what_the_server_would_store_wrongly() {
        for (wrong, cause) in [
            (builder().partition_key("ID", "int"), "named twice"),
            (builder().column("a", "array<int"), "bad type"),
            (builder().bucketed_by(["x"], 4), "no such column"),
            (builder().external("/x").transactional(Transactional::Full), "external"),
        ] {
            assert!(wrong.build().unwrap_err().message().contains(cause), "{cause}");
        }
    }
}
