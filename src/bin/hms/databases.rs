//! `hms databases`

use crate::App;
use crate::failure::Outcome;

pub(crate) async fn run(app: &App) -> Outcome {
    app.output.names(&app.connection.connect().await?.list_databases().await?)
}
