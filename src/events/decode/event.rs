//! What each type of event means.

use std::borrow::Cow;

use serde_json::Value;

use super::body::Body;
use super::object::Fields;
use super::partitions::KnownKeys;
use super::{malformed, present};
use crate::error::{Error, ErrorKind, Result};
use crate::events::{ChangeKind, Creation};
use crate::model::{CatalogName, DatabaseName, Notification, TableName, TransactionId};

/// A hundred times what Hive opens in one call by default.
const MAX_OPENED_TRANSACTIONS: i64 = 100_000;

/// One row while it is decoded.
pub(super) struct Event<'a> {
    pub(super) row: &'a Notification,
    pub(super) body: Body<'a>,
    pub(super) keys: &'a mut KnownKeys,
    pub(super) creations: Vec<Creation>,
}

impl<'a> Event<'a> {
    pub(super) fn kind(&mut self) -> Result<ChangeKind> {
        use ChangeKind as Kind;
        Ok(match self.row.event_type.as_str() {
            "ALTER_PARTITION" => self.alter_partition()?,
            "ALTER_PARTITIONS" => self.alter_partitions()?,
            "ADD_PARTITION" => self.add_partitions()?,
            "DROP_PARTITION" => self.drop_partitions()?,
            "INSERT" => self.insert()?,
            "RELOAD" => self.reload()?,
            "UPDATE_PART_COL_STAT_EVENT" | "DELETE_PART_COL_STAT_EVENT" => {
                self.partition_statistics()?
            }
            "UPDATE_TBL_COL_STAT_EVENT" | "DELETE_TBL_COL_STAT_EVENT" => {
                Kind::Statistics { table: self.table()?, partition: None }
            }
            "CREATE_TABLE" => {
                self.note_creation("tableObjJson", "4", Some("25"))?;
                Kind::CreateTable { table: self.table()? }
            }
            "ALTER_TABLE" => self.alter_table()?,
            "DROP_TABLE" => Kind::DropTable { table: self.table()? },
            "CREATE_DATABASE" => {
                self.note_creation("dbJson", "9", None)?;
                Kind::CreateDatabase { database: self.database()? }
            }
            "ALTER_DATABASE" => Kind::AlterDatabase { database: self.database()? },
            "DROP_DATABASE" => Kind::DropDatabase { database: self.database()? },
            "CREATE_CATALOG" | "ALTER_CATALOG" | "DROP_CATALOG" => {
                Kind::Catalog { catalog: self.catalog() }
            }
            "CREATE_FUNCTION" => {
                let object = self.body.object("functionObjJson");
                let object = object.ok_or_else(|| malformed("it has no functionObjJson"))?;
                let name = object.leading(|function| function.text("1"))?;
                Kind::CreateFunction { function: self.database()?.function(name) }
            }
            "DROP_FUNCTION" => {
                let name: String = self.body.require("functionName")?;
                Kind::DropFunction { function: self.database()?.function(name) }
            }
            "ADD_FOREIGNKEY" => self.foreign_keys()?,
            "ADD_PRIMARYKEY"
            | "ADD_UNIQUECONSTRAINT"
            | "ADD_NOTNULLCONSTRAINT"
            | "ADD_DEFAULTCONSTRAINT"
            | "ADD_CHECKCONSTRAINT"
            | "DROP_CONSTRAINT" => Kind::Constraints { table: self.table()?, related: Vec::new() },
            "OPEN_TXN" => Kind::OpenTransactions { transactions: self.opened()? },
            "ALLOC_WRITE_ID_EVENT" => Kind::AllocateWriteIds {
                table: self.table()?,
                transactions: self.body.require("txnIdList")?,
            },
            "COMMIT_TXN" => Kind::CommitTransaction { transaction: self.body.require("txnid")? },
            "ABORT_TXN" => Kind::AbortTransaction { transaction: self.body.require("txnid")? },
            "COMMIT_COMPACTION_EVENT" => {
                Kind::Compaction { table: self.table()?, partition: self.named_partition()? }
            }
            "DROP_INDEX" => self.drop_index()?,
            // A new index's table has an event of its own, and a write shows when it is committed.
            "CREATE_INDEX"
            | "ALTER_INDEX"
            | "CREATE_ISCHEMA"
            | "ALTER_ISCHEMA"
            | "DROP_ISCHEMA"
            | "ADD_SCHEMA_VERSION"
            | "ALTER_SCHEMA_VERSION"
            | "DROP_SCHEMA_VERSION"
            | "CREATE_DATACONNECTOR"
            | "ALTER_DATACONNECTOR"
            | "DROP_DATACONNECTOR"
            | "ACID_WRITE_EVENT"
            | "BATCH_ACID_WRITE_EVENT" => Kind::Other {},
            other => {
                let message = format!("the event type {other:?} is unknown");
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        })
    }

    /// A name from the envelope, or else from the body.
    fn name(&self, envelope: &'a Option<String>, keys: &[&str]) -> Option<Cow<'a, str>> {
        present(envelope).map(Cow::Borrowed).or_else(|| self.body.name(keys))
    }

    fn catalog(&self) -> CatalogName {
        let name = self.name(&self.row.catalog, &["cat", "catalog", "catName"]);
        name.map(CatalogName::new).unwrap_or_default()
    }

    fn database(&self) -> Result<DatabaseName> {
        let name = self.name(&self.row.database, &["db", "dbName", "database", "dbname"]);
        let name = name.ok_or_else(|| malformed("it names no database"))?;
        Ok(DatabaseName::new(name).in_catalog(self.catalog()))
    }

    pub(super) fn table(&self) -> Result<TableName> {
        let name = self.name(&self.row.table, &["table", "tableName"]);
        Ok(self.database()?.table(name.ok_or_else(|| malformed("it names no table"))?))
    }

    fn table_in(&self, object: &Fields, database: &str, table: &str) -> Result<TableName> {
        Ok(TableName::new(object.text(database)?, object.text(table)?).in_catalog(self.catalog()))
    }

    fn note_creation(&mut self, key: &str, time: &str, id: Option<&str>) -> Result<()> {
        let Some(object) = self.body.object(key) else { return Ok(()) };
        let fields = object.fields()?;
        let number = |id| Result::<_>::Ok(fields.get::<i64>(id)?.filter(|number| *number > 0));
        let server_id = id.map(number).transpose()?.flatten();
        self.creations.push(Creation { time: number(time)?, server_id });
        Ok(())
    }

    /// The envelope has the new name, and the body the old one.
    fn alter_table(&self) -> Result<ChangeKind> {
        let table = self.table()?;
        let objects = ["tableObjBeforeJson", "tableObjAfterJson"].map(|key| self.body.object(key));
        let (from, affects_partitions) = if let [Some(before), Some(after)] = objects {
            let (before, after) = (before.fields()?, after.fields()?);
            (self.table_in(&before, "2", "1")?, shape(&before)? != shape(&after)?)
        } else {
            let names: (String, String) = (self.body.require("db")?, self.body.require("table")?);
            (TableName::from(names).in_catalog(self.catalog()), true)
        };
        if from != table {
            return Ok(ChangeKind::RenameTable { from, to: table });
        }
        let truncated = self.body.flag("isTruncateOp");
        Ok(ChangeKind::AlterTable { table, truncated, affects_partitions })
    }

    /// Hive 2 drops the index's table with it, and logs nothing else.
    fn drop_index(&self) -> Result<ChangeKind> {
        let Some(name) = self.body.name(&["indexTableName"]) else {
            return Ok(ChangeKind::Other {});
        };
        let table = match name.split_once('.') {
            Some(names) => TableName::from(names).in_catalog(self.catalog()),
            None => self.database()?.table(name),
        };
        Ok(ChangeKind::DropTable { table })
    }

    /// The envelope names a referenced table; the owner is only inside the keys.
    fn foreign_keys(&self) -> Result<ChangeKind> {
        let (mut owner, mut related) = (None, Vec::new());
        for key in self.body.objects("foreignKeyListJson")?.unwrap_or_default() {
            let key = key.fields()?;
            related.extend([self.table_in(&key, "4", "5")?, self.table_in(&key, "1", "2")?]);
            owner = owner.or_else(|| related.first().cloned());
        }
        let table = owner.ok_or_else(|| malformed("it has no foreign keys"))?;
        related.sort();
        related.dedup();
        related.retain(|other| *other != table);
        Ok(ChangeKind::Constraints { table, related })
    }

    fn opened(&self) -> Result<Vec<TransactionId>> {
        if let Some(listed) = self.body.get("txnIds")? {
            return Ok(listed);
        }
        let (first, last): (i64, i64) =
            (self.body.require("fromTxnId")?, self.body.require("toTxnId")?);
        if last.saturating_sub(first) >= MAX_OPENED_TRANSACTIONS {
            return Err(malformed(format_args!("it opens over {MAX_OPENED_TRANSACTIONS} ids")));
        }
        Ok((first..=last).map(TransactionId).collect())
    }
}

/// What of a table others depend on: its columns, keys and type, and whether it is transactional.
fn shape(table: &Fields) -> Result<([Option<&str>; 3], Option<Value>)> {
    // A map's entries follow its two types and their number.
    let transactional =
        table.get::<Value>("9")?.unwrap_or_default()[3].get("transactional").cloned();
    Ok(([table.raw(&["7", "1"])?, table.raw(&["8"])?, table.raw(&["12"])?], transactional))
}
