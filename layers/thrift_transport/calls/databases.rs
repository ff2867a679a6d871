//! Catalogs and databases.

use super::super::peer::{Outcome, Peer};
use super::{distinct, matching, server_pattern};
use crate::model::{Catalog, Database, DatabaseName};
use crate::protocol::*;
use crate::wire::methods as thrift;

pub(super) async fn create_catalog(peer: &mut Peer<'_>, call: &CreateCatalog) -> Outcome<()> {
    peer.call(thrift::CreateCatalog { catalog: (*call.catalog).clone() }).await
}

pub(super) async fn get_catalog(peer: &mut Peer<'_>, call: &GetCatalog) -> Outcome<Catalog> {
    Ok(peer.call(thrift::GetCatalog { name: call.name.clone() }).await?.0)
}

pub(super) async fn list_catalogs(peer: &mut Peer<'_>, _: &ListCatalogs) -> Outcome<Vec<String>> {
    Ok(distinct(peer.call(thrift::GetCatalogs {}).await?.0))
}

pub(super) async fn alter_catalog(peer: &mut Peer<'_>, call: &AlterCatalog) -> Outcome<()> {
    peer.call(thrift::AlterCatalog {
        name: call.catalog.name.clone(),
        new_cat: (*call.catalog).clone(),
    })
    .await
}

pub(super) async fn drop_catalog(peer: &mut Peer<'_>, call: &DropCatalog) -> Outcome<()> {
    // Hive 4 reports success for a catalog that does not exist.
    get_catalog(peer, &GetCatalog::new(&call.name)).await?;
    peer.call(thrift::DropCatalog { name: call.name.clone() }).await
}

pub(super) async fn create(peer: &mut Peer<'_>, call: &CreateDatabase) -> Outcome<()> {
    peer.call(thrift::CreateDatabase { database: (*call.database).clone() }).await
}

pub(super) async fn get(peer: &mut Peer<'_>, call: &GetDatabase) -> Outcome<Database> {
    fetch(peer, &call.name).await
}

pub(super) async fn fetch(peer: &mut Peer<'_>, name: &DatabaseName) -> Outcome<Database> {
    let mut database = peer.call(thrift::GetDatabase { name: peer.database(name) }).await?;
    database.name.catalog.clone_from(&name.catalog);
    Ok(database)
}

pub(super) async fn list(peer: &mut Peer<'_>, call: &ListDatabases) -> Outcome<Vec<String>> {
    let names = if call.pattern.is_none() && !peer.connection.has_catalogs {
        peer.call(thrift::GetAllDatabases {}).await?
    } else {
        let pattern = peer.prefixed(call.catalog.as_ref(), &server_pattern(call.pattern.as_ref()));
        peer.call(thrift::GetDatabases { pattern }).await?
    };
    // A missing catalog is listed as an empty one.
    if let Some(name) =
        call.catalog.clone().filter(|_| names.is_empty() && peer.connection.has_catalogs)
    {
        peer.call(thrift::GetCatalog { name }).await?;
    }
    Ok(matching(names, call.pattern.as_ref()))
}

pub(super) async fn alter(peer: &mut Peer<'_>, call: &AlterDatabase) -> Outcome<()> {
    // Hive 2 reports success for a database that does not exist.
    if !peer.connection.has_catalogs {
        fetch(peer, &call.name).await?;
    }
    peer.call(thrift::AlterDatabase {
        db_name: peer.database(&call.name),
        db: (*call.database).clone(),
    })
    .await
}

pub(super) async fn drop(peer: &mut Peer<'_>, call: &DropDatabase) -> Outcome<()> {
    // Afterwards, a missing database could not be told from a dropped one.
    fetch(peer, &call.name).await?;
    let DropDatabase { delete_data, cascade, .. } = *call;
    peer.call(thrift::DropDatabase { name: peer.database(&call.name), delete_data, cascade }).await
}
