//! The `--journal` flag, whose value may hold a password.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hms_stack::ids::journal::{Journal, PostgresJournal, SqliteJournal};

use crate::failure::{Failure, Outcome};
use crate::secrets::may_hold_password;

#[derive(clap::Args)]
pub(crate) struct JournalOption {
    /// An SQLite file, or postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, value_name = "FILE|URL", env = "HMS_JOURNAL", hide_env_values = true)]
    #[arg(value_hint = clap::ValueHint::FilePath)]
    journal: OsString,
}

pub(crate) enum Access {
    Read,
    Write,
}

pub(crate) enum Location<'a> {
    File(&'a Path),
    Postgres(&'a str),
}

impl JournalOption {
    /// A mistyped URL is refused: as a file's name, its password would be stored and printed.
    pub(crate) fn location(&self) -> Outcome<Location<'_>> {
        let text = self.journal.to_string_lossy();
        let scheme = self.journal.to_str().and_then(|url| Some((url.split_once("://")?.0, url)));
        match scheme {
            Some(("postgres" | "postgresql", url)) => Ok(Location::Postgres(url)),
            None if !text.is_empty() && !may_hold_password(&text) => {
                Ok(Location::File(Path::new(&self.journal)))
            }
            _ => Err(Failure::usage(
                "--journal takes the name of a file, or postgres://USER:PASSWORD@HOST/DATABASE",
            )),
        }
    }
}

impl Location<'_> {
    /// Only a writer creates a journal that is missing.
    pub(crate) async fn open(
        self,
        access: Access,
        timeout: Option<Duration>,
    ) -> Outcome<Arc<dyn Journal>> {
        let open = async {
            Outcome::<Arc<dyn Journal>>::Ok(match (self, access) {
                (Self::File(path), Access::Read) => {
                    Arc::new(SqliteJournal::open_read_only(path).await?)
                }
                (Self::File(path), Access::Write) => Arc::new(SqliteJournal::open(path).await?),
                (Self::Postgres(url), Access::Read) => {
                    Arc::new(PostgresJournal::connect_read_only(url).await?)
                }
                (Self::Postgres(url), Access::Write) => {
                    Arc::new(PostgresJournal::connect(url).await?)
                }
            })
        };
        let Some(limit) = timeout else { return open.await };
        let silent = |_| Failure::new(format!("the journal did not answer within {limit:?}"));
        tokio::time::timeout(limit, open).await.map_err(silent)?
    }
}
