use super::super::peer::{Outcome, Peer};
use super::{databases, diagnose, matching, server_pattern};
use crate::model::{Function, FunctionName};
use crate::protocol::*;
use crate::wire::methods as thrift;

pub(super) async fn create(peer: &mut Peer<'_>, call: &CreateFunction) -> Outcome<()> {
    peer.call(thrift::CreateFunction { func: (*call.function).clone() }).await
}

pub(super) async fn get(peer: &mut Peer<'_>, call: &GetFunction) -> Outcome<Function> {
    fetch(peer, &call.name).await
}

pub(super) async fn fetch(peer: &mut Peer<'_>, name: &FunctionName) -> Outcome<Function> {
    let (db_name, func_name) = (peer.database(&name.database), name.function().to_owned());
    let mut function = peer.call(thrift::GetFunction { db_name, func_name }).await?;
    function.name.database.catalog.clone_from(&name.database.catalog);
    Ok(function)
}

pub(super) async fn list(peer: &mut Peer<'_>, call: &ListFunctions) -> Outcome<Vec<String>> {
    let (db_name, pattern) = (peer.database(&call.database), server_pattern(call.pattern.as_ref()));
    let names = peer.call(thrift::GetFunctions { db_name, pattern }).await?;
    if names.is_empty() {
        databases::fetch(peer, &call.database).await?;
    }
    Ok(matching(names, call.pattern.as_ref()))
}

pub(super) async fn alter(peer: &mut Peer<'_>, call: &AlterFunction) -> Outcome<()> {
    // The method declares no exception for a name that is missing or taken.
    let name = &call.function.name;
    fetch(peer, &call.name).await?;
    if *name != call.name {
        diagnose::database(peer, &name.database).await?;
        match fetch(peer, name).await {
            Err(fault) if fault.is_not_found() => {}
            found => return found.and(diagnose::exists(format!("function {name}"))),
        }
    }
    let (db_name, func_name) =
        (peer.database(&call.name.database), call.name.function().to_owned());
    peer.call(thrift::AlterFunction { db_name, func_name, new_func: (*call.function).clone() })
        .await
}

pub(super) async fn drop(peer: &mut Peer<'_>, call: &DropFunction) -> Outcome<()> {
    // Afterwards, a missing function could not be told from a dropped one.
    fetch(peer, &call.name).await?;
    let (db_name, func_name) =
        (peer.database(&call.name.database), call.name.function().to_owned());
    peer.call(thrift::DropFunction { db_name, func_name }).await
}
