//! `hms tables`

use hms_stack::model::DatabaseName;

use crate::App;
use crate::failure::Outcome;

const EXAMPLES: &str = "\
Examples:
  hms tables sales
  hms tables spark.sales --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Options {
    /// The database, as [CATALOG.]DB
    // Without this, clap would use `From<&str>`, which takes the text as one name.
    #[arg(value_name = "DB", value_parser = str::parse::<DatabaseName>)]
    database: DatabaseName,
}

pub(crate) async fn run(app: &App, options: Options) -> Outcome {
    app.output.names(&app.connection.connect().await?.list_tables(options.database).await?)
}
