use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE as KEEP_WAL_ON_CLOSE;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, TransactionBehavior, params};
use tokio::sync::Mutex;

use super::sql::{PAGE_BYTES, SCHEMA_VERSION, check_version, milliseconds, signed};
use super::{Journal, PAGE_RECORDS, Page, journal_error};
use crate::error::{Error, Result};

/// `HMSI`, in the file's header.
const APPLICATION_ID: i32 = 0x484D_5349;

/// How long a call waits for another process's write.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

const NOT_A_JOURNAL: &str = "the file is not an id journal";

const SCHEMA: &str = "
CREATE TABLE hms_id_logs (
    log TEXT PRIMARY KEY, epoch INTEGER NOT NULL, expires INTEGER NOT NULL, last INTEGER NOT NULL
) STRICT;
CREATE TABLE hms_id_records (
    log TEXT NOT NULL, position INTEGER NOT NULL, record BLOB NOT NULL, PRIMARY KEY (log, position)
) STRICT;";

/// A journal in an SQLite file on a local disk, which the processes of one machine can share.
///
/// A commit is synced to disk before it returns. Clones share one connection.
#[derive(Clone)]
pub struct SqliteJournal {
    path: Arc<Path>,
    connection: Arc<Mutex<Connection>>,
}

enum Failure {
    Sqlite(rusqlite::Error),
    Refusal(String),
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl SqliteJournal {
    /// Opens the journal at `path`, or creates it. Any other file is refused, and left as it is.
    pub async fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::start(path.as_ref(), true).await
    }

    /// Opens an existing journal to read it only.
    pub async fn open_read_only(path: impl AsRef<Path>) -> Result<Self> {
        Self::start(path.as_ref(), false).await
    }

    async fn start(path: &Path, writable: bool) -> Result<Self> {
        // SQLite gives a meaning to relative names such as `:memory:` and `file:x`.
        let absolute = std::path::absolute(path)
            .map_err(|error| describe(path, Failure::Refusal(error.to_string())))?;
        let connection = blocking(path, move || connect(&absolute, writable)).await?;
        Ok(Self { path: path.into(), connection: Arc::new(Mutex::new(connection)) })
    }

    async fn transact<T: Send + 'static>(
        &self,
        behavior: TransactionBehavior,
        log: &str,
        work: impl FnOnce(&Connection, &str) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (mut connection, log) = (self.connection.clone().lock_owned().await, log.to_owned());
        blocking(&self.path, move || {
            let writes = matches!(behavior, TransactionBehavior::Immediate);
            let transaction = connection.transaction_with_behavior(behavior)?;
            let output = work(&transaction, &log)?;
            transaction.commit()?;
            if writes {
                connection.set_db_config(KEEP_WAL_ON_CLOSE, false)?;
            }
            Ok(output)
        })
        .await
    }
}

#[async_trait]
impl Journal for SqliteJournal {
    async fn acquire(&self, log: &str, duration: Duration) -> Result<Option<u64>> {
        let sql =
            "INSERT INTO hms_id_logs VALUES (?1, 1, round(unixepoch('subsec') * 1000) + ?2, 0)
            ON CONFLICT DO UPDATE SET epoch = epoch + 1, expires = excluded.expires
            WHERE expires <= excluded.expires - ?2 RETURNING epoch";
        self.transact(TransactionBehavior::Immediate, log, move |db, log| {
            let values = params![log, milliseconds(duration)];
            db.prepare_cached(sql)?.query_row(values, |row| unsigned(row, 0)).optional()
        })
        .await
    }

    async fn renew(&self, log: &str, epoch: u64, duration: Duration) -> Result<bool> {
        let sql = "UPDATE hms_id_logs SET expires = round(unixepoch('subsec') * 1000) + ?3
            WHERE log = ?1 AND epoch = ?2";
        self.transact(TransactionBehavior::Immediate, log, move |db, log| {
            let values = params![log, signed(epoch), milliseconds(duration)];
            Ok(db.prepare_cached(sql)?.execute(values)? == 1)
        })
        .await
    }

    async fn append(&self, log: &str, epoch: u64, position: u64, record: &[u8]) -> Result<bool> {
        let advance =
            "UPDATE hms_id_logs SET last = ?3 WHERE log = ?1 AND epoch = ?2 AND last = ?3 - 1";
        let insert = "INSERT INTO hms_id_records VALUES (?1, ?2, ?3)";
        let (epoch, position, record) = (signed(epoch), signed(position), record.to_vec());
        self.transact(TransactionBehavior::Immediate, log, move |db, log| {
            Ok(db.prepare_cached(advance)?.execute(params![log, epoch, position])? == 1
                && db.prepare_cached(insert)?.execute(params![log, position, record])? == 1)
        })
        .await
    }

    async fn read(&self, log: &str, after: u64) -> Result<Page> {
        let last = "SELECT last FROM hms_id_logs WHERE log = ?1";
        let select = "SELECT position, record FROM hms_id_records
            WHERE log = ?1 AND position > ?2 ORDER BY position";
        self.transact(TransactionBehavior::Deferred, log, move |db, log| {
            let end = db.prepare_cached(last)?.query_row([log], |row| unsigned(row, 0));
            let mut page = Page::new(Vec::new(), end.optional()?.unwrap_or(0));
            let mut select = db.prepare_cached(select)?;
            let (mut rows, mut bytes) = (select.query(params![log, signed(after)])?, 0);
            while bytes < PAGE_BYTES
                && page.records.len() < PAGE_RECORDS
                && let Some(row) = rows.next()?
            {
                let record: Vec<u8> = row.get(1)?;
                bytes += record.len();
                page.records.push((unsigned(row, 0)?, record));
            }
            Ok(page)
        })
        .await
    }

    async fn trim(&self, log: &str, epoch: u64, position: u64) -> Result<()> {
        let sql = "DELETE FROM hms_id_records WHERE log = ?1 AND position < ?3
            AND ?2 = (SELECT epoch FROM hms_id_logs WHERE log = ?1)";
        self.transact(TransactionBehavior::Immediate, log, move |db, log| {
            db.execute(sql, params![log, signed(epoch), signed(position)]).map(drop)
        })
        .await
    }
}

impl fmt::Debug for SqliteJournal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SqliteJournal").field(&self.path).finish()
    }
}

fn unsigned(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<u64> {
    let number: i64 = row.get(column)?;
    number.try_into().map_err(|_| rusqlite::Error::IntegralValueOutOfRange(column, number))
}

/// Writes nothing until the file is known to be empty.
fn connect(path: &Path, writable: bool) -> Result<Connection, Failure> {
    let size = match std::fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => metadata.len(),
        Ok(_) => return Err(Failure::Refusal("it is not a file".into())),
        Err(_) if writable => 0,
        Err(error) => return Err(Failure::Refusal(error.to_string())),
    };
    let mut wal = PathBuf::from(path).into_os_string();
    wal.push("-wal");
    let had_wal = std::fs::metadata(wal).is_ok_and(|metadata| metadata.len() > 0);

    // A connection that is opened read-only cannot remove its `-wal` and `-shm` files.
    let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    flags.set(OpenFlags::SQLITE_OPEN_CREATE, writable);
    let mut connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // Closing would fold a crashed writer's log into a file that we may yet refuse.
    connection.set_db_config(KEEP_WAL_ON_CLOSE, had_wal)?;
    connection.pragma_update(None, "query_only", !writable)?;
    connection.pragma_update(None, "synchronous", "FULL")?;
    connection.pragma_update(None, "fullfsync", true)?;

    // SQLite takes a file of one byte for an empty one.
    if writable && size != 1 && is_blank(&connection)? {
        create(&mut connection)?;
    }
    let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    if pragma("application_id")? != APPLICATION_ID {
        return Err(Failure::Refusal(NOT_A_JOURNAL.into()));
    }
    check_version(pragma("user_version")?).map_err(Failure::Refusal)?;
    match connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? {
        verdict if verdict == "ok" => Ok(connection),
        verdict => Err(Failure::Refusal(format!("it is damaged: {}", verdict.replace('\n', " ")))),
    }
}

fn is_blank(connection: &Connection) -> rusqlite::Result<bool> {
    let sql = "SELECT application_id = 0 AND user_version = 0
        AND NOT EXISTS (SELECT 1 FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    connection.query_row(sql, [], |row| row.get(0))
}

fn create(connection: &mut Connection) -> rusqlite::Result<()> {
    // Two processes that change the mode at once are told "busy" without the usual wait.
    let started = Instant::now();
    while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
        let is_busy = error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy);
        if !is_busy || started.elapsed() > BUSY_TIMEOUT {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(fastrand::u64(1..20)));
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if is_blank(&transaction)? {
        transaction.execute_batch(SCHEMA)?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", SCHEMA_VERSION)?;
    }
    transaction.commit()
}

async fn blocking<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(work).await;
    let outcome = outcome.unwrap_or_else(|error| Err(Failure::Refusal(error.to_string())));
    outcome.map_err(|failure| describe(path, failure))
}

fn describe(path: &Path, failure: Failure) -> Error {
    let error = |cause: &str| journal_error(format!("journal {}: {cause}", path.display()));
    match failure {
        Failure::Refusal(cause) => error(&cause),
        Failure::Sqlite(source) => match source.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => error(NOT_A_JOURNAL),
            Some(ErrorCode::DatabaseCorrupt) => error(&format!("it is damaged: {source}")),
            _ => error(&source.to_string()),
        }
        .with_source(source),
    }
}
