//! Every call is one statement that commits by itself, so a client that freezes between calls holds
//! no lock, and the row lock of `hms_id_logs` orders rival writers.

#[cfg(feature = "tls")]
mod tls;
mod url;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::Mutex;
use tokio::task::AbortHandle;
use tokio::time::timeout;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{FromSqlOwned, ToSql, Type};
use tokio_postgres::{Client, Row};

use self::url::{Protection, Target};
use super::sql::{PAGE_BYTES, SCHEMA_VERSION, check_version, milliseconds, signed};
use super::{Journal, PAGE_RECORDS, Page, journal_error};
use crate::error::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Above `statement_timeout`, so that a live server gives its own reason first.
const CALL_TIMEOUT: Duration = Duration::from_secs(35);

/// `transaction_timeout`, from PostgreSQL 17 on, also ends a client that stops within a call.
const SESSION: &str = "
SET default_transaction_isolation = 'read committed';
SET statement_timeout = '30s';
SET lock_timeout = '5s';
SET idle_in_transaction_session_timeout = '5s';
SELECT set_config(name, '30s', false) FROM pg_settings WHERE name = 'transaction_timeout';
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';";

const SCHEMA: &str = "
CREATE TABLE hms_id_format (version integer NOT NULL);
CREATE TABLE hms_id_logs (
    log text PRIMARY KEY, epoch bigint NOT NULL, expires timestamptz NOT NULL, last bigint NOT NULL
);
CREATE TABLE hms_id_records (
    log text, position bigint, record bytea NOT NULL, PRIMARY KEY (log, position)
);";

type Parameters<'a> = [(&'a (dyn ToSql + Sync), Type)];

/// A journal in three tables of a PostgreSQL database, for nodes on any number of machines.
///
/// It reconnects by itself. Clones share one connection.
#[derive(Clone)]
pub struct PostgresJournal(Arc<Inner>);

struct Inner {
    target: Target,
    writable: bool,
    session: Mutex<Option<Arc<Session>>>,
}

struct Session {
    client: Client,
    task: AbortHandle,
}

/// The task would wait for ever for the replies of a server that is gone.
impl Drop for Session {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl PostgresJournal {
    /// Connects to `postgres://user:password@host:port/database?parameters`, and creates the tables
    /// in the current schema if they are missing.
    ///
    /// `sslmode` and `sslrootcert` are as in libpq, and need the feature `tls`.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::start(url, true).await
    }

    /// Connects to an existing journal to read it only.
    pub async fn connect_read_only(url: &str) -> Result<Self> {
        Self::start(url, false).await
    }

    async fn start(url: &str, writable: bool) -> Result<Self> {
        let inner =
            Inner { target: Target::parse(url, writable)?, writable, session: Mutex::default() };
        let session = inner.in_time(inner.connect(writable)).await?;
        *inner.session.lock().await = Some(session);
        Ok(Self(Arc::new(inner)))
    }

    async fn query(&self, sql: &str, parameters: &Parameters<'_>) -> Result<Vec<Row>> {
        let inner = &*self.0;
        let session = {
            let mut slot = inner.session.lock().await;
            match slot.as_ref().filter(|session| !session.client.is_closed()) {
                Some(session) => session.clone(),
                None => slot.insert(inner.in_time(inner.connect(false)).await?).clone(),
            }
        };
        let query = async {
            session.client.query_typed(sql, parameters).await.map_err(|error| inner.describe(error))
        };
        let rows = inner.in_time(query).await;
        if rows.is_err() {
            // After a failover, this server may be silent or a standby.
            inner.session.lock().await.take_if(|current| Arc::ptr_eq(current, &session));
        }
        rows
    }

    fn column<T: FromSqlOwned>(&self, row: &Row, index: usize) -> Result<T> {
        row.try_get(index).map_err(|error| self.0.describe(error))
    }

    fn unsigned(&self, number: i64) -> Result<u64> {
        number.try_into().map_err(|_| self.0.error("it is damaged: it holds a negative number"))
    }
}

impl Inner {
    async fn connect(&self, may_create: bool) -> Result<Arc<Session>> {
        #[cfg(feature = "tls")]
        let tls = tls::connector(&self.target)?;
        #[cfg(not(feature = "tls"))]
        let tls = tokio_postgres::NoTls;
        let describe = |error| self.describe(error);
        let (client, connection) = self.target.config.connect(tls).await.map_err(describe)?;
        let session = Session { client, task: tokio::spawn(connection).abort_handle() };
        let client = &session.client;
        let read_only = if self.writable { "" } else { "SET default_transaction_read_only = on;" };
        client.batch_execute(&format!("{SESSION}{read_only}")).await.map_err(describe)?;

        let sql = "SELECT to_regclass('hms_id_format') IS NOT NULL,
            EXISTS (SELECT FROM pg_stat_ssl WHERE pid = pg_backend_pid() AND ssl)";
        let row = client.query_typed_one(sql, &[]).await.map_err(describe)?;
        if self.target.protection == Protection::Prefer && !row.try_get(1).unwrap_or(false) {
            let label = &self.target.label;
            tracing::warn!(
                "the connection to {label} is not encrypted; set sslmode to require or disable"
            );
        }
        if !row.try_get(0).unwrap_or(false) {
            if !may_create {
                return Err(self.error("the database holds no id journal"));
            }
            create(client).await.map_err(describe)?;
        }
        let sql = "SELECT coalesce(max(version), 0) FROM hms_id_format";
        let version = client.query_typed_one(sql, &[]).await.and_then(|row| row.try_get(0));
        check_version(version.map_err(describe)?).map_err(|cause| self.error(&cause))?;
        Ok(Arc::new(session))
    }

    async fn in_time<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        timeout(CALL_TIMEOUT, call)
            .await
            .unwrap_or_else(|_| Err(self.error("the server does not answer")))
    }

    fn error(&self, cause: &str) -> Error {
        journal_error(format!("journal {}: {cause}", self.target.label))
    }

    fn describe(&self, error: tokio_postgres::Error) -> Error {
        let cause = match (error.as_db_error(), std::error::Error::source(&error)) {
            (Some(server), _) => server.message().to_owned(),
            (None, Some(source)) => format!("{error}: {source}"),
            (None, None) => error.to_string(),
        };
        self.error(&cause).with_source(error)
    }
}

/// One message is one transaction. The lock lets the first of several nodes finish.
async fn create(client: &Client) -> Result<(), tokio_postgres::Error> {
    let sql = format!(
        "SELECT pg_advisory_xact_lock(hashtext('hms_id_format')); {SCHEMA}
        INSERT INTO hms_id_format VALUES ({SCHEMA_VERSION})"
    );
    match client.batch_execute(&sql).await {
        Err(error) if error.code() == Some(&SqlState::DUPLICATE_TABLE) => Ok(()),
        outcome => outcome,
    }
}

#[async_trait]
impl Journal for PostgresJournal {
    async fn acquire(&self, log: &str, duration: Duration) -> Result<Option<u64>> {
        // The first condition spares the row a lock while another node holds the lease.
        let sql = "INSERT INTO hms_id_logs AS l
            SELECT $1, 1, clock_timestamp() + $2 * interval '1 ms', 0
            WHERE NOT EXISTS (SELECT FROM hms_id_logs WHERE log = $1 AND expires > clock_timestamp())
            ON CONFLICT (log) DO UPDATE SET epoch = l.epoch + 1, expires = excluded.expires
            WHERE l.expires <= clock_timestamp() RETURNING epoch";
        let rows =
            self.query(sql, &[(&log, Type::TEXT), (&milliseconds(duration), Type::INT8)]).await?;
        rows.first().map(|row| self.unsigned(self.column(row, 0)?)).transpose()
    }

    async fn renew(&self, log: &str, epoch: u64, duration: Duration) -> Result<bool> {
        let sql = "UPDATE hms_id_logs SET expires = clock_timestamp() + $3 * interval '1 ms'
            WHERE log = $1 AND epoch = $2 RETURNING epoch";
        let (epoch, duration) = (signed(epoch), milliseconds(duration));
        let rows = self
            .query(sql, &[(&log, Type::TEXT), (&epoch, Type::INT8), (&duration, Type::INT8)])
            .await?;
        Ok(!rows.is_empty())
    }

    async fn append(&self, log: &str, epoch: u64, position: u64, record: &[u8]) -> Result<bool> {
        let sql = "WITH advanced AS (
                UPDATE hms_id_logs SET last = $3 WHERE log = $1 AND epoch = $2 AND last = $3 - 1 RETURNING log
            ) INSERT INTO hms_id_records SELECT log, $3, $4 FROM advanced RETURNING position";
        let (epoch, position) = (signed(epoch), signed(position));
        let parameters: &Parameters<'_> = &[
            (&log, Type::TEXT),
            (&epoch, Type::INT8),
            (&position, Type::INT8),
            (&record, Type::BYTEA),
        ];
        Ok(!self.query(sql, parameters).await?.is_empty())
    }

    async fn read(&self, log: &str, after: u64) -> Result<Page> {
        let sql = format!(
            "SELECT coalesce((SELECT last FROM hms_id_logs WHERE log = $1), 0), position, record
            FROM (SELECT) AS one LEFT JOIN (
                SELECT *, sum(length(record)) OVER (ORDER BY position) - length(record) AS earlier
                FROM hms_id_records WHERE log = $1 AND position > $2
                ORDER BY position LIMIT {PAGE_RECORDS}
            ) AS page ON earlier < {PAGE_BYTES} ORDER BY position"
        );
        let mut page = Page::default();
        for row in self.query(&sql, &[(&log, Type::TEXT), (&signed(after), Type::INT8)]).await? {
            page.end = self.unsigned(self.column(&row, 0)?)?;
            if let Some(position) = self.column(&row, 1)? {
                page.records.push((self.unsigned(position)?, self.column(&row, 2)?));
            }
        }
        Ok(page)
    }

    async fn trim(&self, log: &str, epoch: u64, position: u64) -> Result<()> {
        let sql = "DELETE FROM hms_id_records WHERE log = $1 AND position < $3
            AND $2 = (SELECT epoch FROM hms_id_logs WHERE log = $1)";
        let (epoch, position) = (signed(epoch), signed(position));
        self.query(sql, &[(&log, Type::TEXT), (&epoch, Type::INT8), (&position, Type::INT8)])
            .await
            .map(drop)
    }
}

impl fmt::Debug for PostgresJournal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PostgresJournal").field(&self.0.target.label).finish()
    }
}
