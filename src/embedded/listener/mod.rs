//! The embedded metastore over Thrift.

mod constraints;
mod databases;
mod dispatch;
mod partitions;
mod server;
mod statistics;
mod tables;
mod transactions;

use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};

use super::EmbeddedMetastore;
use crate::error::{Error, ErrorKind, Result};
use crate::layers::MessageStream;

/// The longest request, as a Hive server has it.
const MAX_REQUEST: usize = 100 << 20;

/// The pause after a failed accept, which is usually a lack of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

impl EmbeddedMetastore {
    /// Serves this metastore over Thrift at `address`, such as `127.0.0.1:0` for any free port.
    ///
    /// It answers in whichever protocol and framing a client uses, and authenticates nobody.
    pub async fn listen(&self, address: &str) -> Result<Listener> {
        let cannot = |error| {
            Error::new(ErrorKind::Config, format!("cannot listen on {address}: {error}"))
                .with_source(error)
        };
        let socket = TcpListener::bind(address).await.map_err(cannot)?;
        let address = socket.local_addr().map_err(cannot)?;
        Ok(Listener { address, task: tokio::spawn(accept(socket, self.clone())) })
    }
}

/// An [`EmbeddedMetastore`]'s Thrift port. Dropping it closes the port and its connections.
#[derive(Debug)]
#[must_use = "the port closes when this is dropped"]
pub struct Listener {
    address: SocketAddr,
    task: JoinHandle<()>,
}

impl Listener {
    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The URI to connect to.
    pub fn uri(&self) -> String {
        format!("thrift://{}", self.address)
    }

    /// Closes the port, and waits until it can be used again.
    pub async fn close(mut self) {
        self.task.abort();
        _ = (&mut self.task).await;
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn accept(socket: TcpListener, metastore: EmbeddedMetastore) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = socket.accept() => match accepted {
                Ok((stream, _)) => _ = connections.spawn(serve(stream, metastore.clone())),
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            },
            Some(Ok(Err(error))) = connections.join_next() => tracing::trace!(%error, "a connection ended"),
        }
    }
}

async fn serve(stream: TcpStream, metastore: EmbeddedMetastore) -> Result<()> {
    _ = stream.set_nodelay(true);
    let mut messages = MessageStream::accept(stream).await?;
    let backend = dispatch::Backend::new(metastore);
    loop {
        let call = messages.receive(MAX_REQUEST).await?;
        messages.send(dispatch::answer(&backend, &call).await?).await?;
    }
}
