//! Finds out why a handshake fails or stalls.
//!
//! A server without SASL takes a SASL greeting for the start of a long message and waits in
//! silence, and most other mismatches end in a bare hang-up. Nearly every kind of server does answer
//! a plain call in its own way, so one is sent on a second connection. It holds no credentials.

use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use super::address::Address;
use super::channel::Connector;
use super::message_stream::ByteStream;
use super::speech::Speech;
use crate::error::{Error, ErrorKind, Result};
use crate::wire::message::write_call;
use crate::wire::methods::GetCatalogs;

/// How long a handshake may take before it is looked into, and again before it is given up.
const STALL: Duration = Duration::from_secs(1);

/// How long a failure is held back for the sake of a better explanation.
const PATIENCE: Duration = Duration::from_secs(3);

pub(super) async fn explained<T>(
    handshake: impl Future<Output = Result<T>>,
    connector: &Connector,
    address: &Address,
) -> Result<T> {
    // Then the handshake was a plain call itself.
    if connector.speech() == Speech::PLAIN && !connector.settings.uses_tls() {
        return handshake.await;
    }
    let stalled = pin!(async {
        sleep(STALL).await;
        let Some(mismatch) = mismatch(connector, address).await else { return pending().await };
        // A server that speaks several ways may only be slow.
        sleep(STALL).await;
        mismatch
    });
    let outcome = tokio::select! {
        biased;
        outcome = handshake => outcome,
        mismatch = stalled => return Err(mismatch),
    };
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::Protocol) => {
            let found = timeout(PATIENCE, mismatch(connector, address)).await;
            Err(found.ok().flatten().unwrap_or(error))
        }
        outcome => outcome,
    }
}

async fn mismatch(connector: &Connector, address: &Address) -> Option<Error> {
    let mut theirs = ask(connector.connect(address).await.ok()?.stream).await;
    if connector.settings.uses_tls() {
        match theirs {
            // An HTTPS port may say in plain HTTP that it wants TLS.
            None | Some(Speech::Tls | Speech::Http) => {}
            Some(clear) => return Some(clear.instead_of(Speech::Tls)),
        }
        let socket = connector.connect(address).await.ok()?;
        theirs = ask(connector.encrypt(socket.stream, address).await.ok()?).await;
    }
    let ours = connector.speech();
    theirs.filter(|theirs| *theirs != ours).map(|theirs| theirs.instead_of(ours))
}

async fn ask(mut stream: impl ByteStream) -> Option<Speech> {
    stream.write_all(&write_call(&GetCatalogs {}, 1)).await.ok()?;
    stream.flush().await.ok()?;
    let mut beginning = [0; 5];
    stream.read_exact(&mut beginning).await.ok()?;
    Some(Speech::of(&beginning)).filter(|speech| *speech != Speech::Unknown)
}
