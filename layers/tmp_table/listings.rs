//! Answers that join temporary tables to the permanent ones that they do not hide.

use std::collections::BTreeSet;

use super::{Shared, TmpTable, answered};
use crate::error::{ErrorKind, Result};
use crate::model::List;
use crate::protocol::{Call, GetTables, ListTables, Operation, Request, Response, ResponseFuture};

impl TmpTable {
    pub(super) fn listing(&self, state: Shared, mut request: Request) -> Result<ResponseFuture> {
        let default = request.context.default_catalog();
        let database = match &request.operation {
            Operation::GetTables(get) => Some(get.database.resolved(default)),
            Operation::ListTables(list) => Some(list.database.resolved(default)),
            _ => None,
        };
        let mut session = state.lock();
        let tables = database.iter().flat_map(|database| session.tables.of_database(database));
        let hidden: BTreeSet<_> = tables.map(|table| table.name.table().to_owned()).collect();
        if hidden.is_empty() {
            drop(session);
            return Ok(self.inner.send(request));
        }
        let mut local = request.clone();
        local.prepare()?;
        let own = session.answer(local.operation)?;
        drop(session);

        if let Operation::GetTables(get) = &mut request.operation {
            get.names.retain(|name| !hidden.contains(get.database.table(name).table()));
            if get.names.is_empty() {
                return Ok(answered(own));
            }
        }
        let permanent = self.inner.send(request);
        Ok(ResponseFuture::new(async move {
            match (permanent.await, own) {
                // The temporary tables are all that there is of such a database.
                (Err(error), own) if error.kind() == ErrorKind::NotFound => Ok(own),
                (permanent, Response::GetTables(own)) => {
                    let permanent = GetTables::output(permanent?)?;
                    let tables = join(&own, &permanent, &hidden, |table| table.name.table());
                    Ok(Response::GetTables(tables))
                }
                (permanent, own) => {
                    let (own, permanent) =
                        (ListTables::output(own)?, ListTables::output(permanent?)?);
                    Ok(Response::ListTables(join(&own, &permanent, &hidden, String::as_str)))
                }
            }
        }))
    }
}

fn join<T: Clone>(
    own: &[T],
    permanent: &[T],
    hidden: &BTreeSet<String>,
    name: impl Fn(&T) -> &str,
) -> List<T> {
    let visible = permanent.iter().filter(|table| !hidden.contains(name(table)));
    let mut all: Vec<T> = visible.chain(own).cloned().collect();
    all.sort_by(|a, b| name(a).cmp(name(b)));
    all.into()
}
