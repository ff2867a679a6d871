//! One open connection, which carries one call at a time.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};

use super::endpoint::Endpoint;
use super::message_stream::MessageStream;
use super::settings::{ThriftProtocol, TransportSettings};
use super::stats::Counters;
use crate::error::{Error, ErrorKind, Result};
use crate::wire::message::{Refusal, read_reply, write_call};
use crate::wire::methods::{GetCatalogs, Method, SetUgi};
use crate::wire::{Encoding, Reader};

/// A server that is set up otherwise hangs up, or waits for more, without saying why.
const MISMATCH_ADVICE: &str =
    "if the server is up, it may expect SASL, TLS, HTTP, or another framing or protocol";

pub(super) struct Connection {
    pub(super) endpoint: Arc<Endpoint>,
    /// Learnt for each connection, since a catalog prefix makes Hive 2 answer wrongly and in silence.
    pub(super) has_catalogs: bool,
    /// Whether the server is known to check the condition of an alter.
    pub(super) checks_conditions: bool,
    messages: MessageStream,
    /// The same socket, to ask the kernel whether it is still open.
    socket: std::net::TcpStream,
    sequence: i32,
    opened: Instant,
    used: Instant,
    counters: Arc<Counters>,
}

impl Connection {
    /// Connects and makes the first calls, all within `patience`.
    pub(super) async fn open(
        endpoint: Arc<Endpoint>,
        settings: &TransportSettings,
        counters: Arc<Counters>,
        patience: Duration,
    ) -> Result<Self> {
        let started = Instant::now();
        let timed_out =
            |what| Error::new(ErrorKind::Timeout, format!("{what} within {patience:.1?}"));
        let connected = timeout(patience, Self::connect(endpoint, settings, counters)).await;
        let mut connection =
            connected.map_err(|_| timed_out("cannot connect"))?.map_err(|error| {
                Error::new(ErrorKind::Unavailable, format!("cannot connect: {error}"))
                    .with_source(error)
            })?;
        let greeted =
            timeout(patience.saturating_sub(started.elapsed()), connection.greet(settings)).await;
        match greeted.unwrap_or_else(|_| Err(timed_out("connected, but got no answer"))) {
            Ok(()) => Ok(connection),
            Err(error) if matches!(error.kind(), ErrorKind::Timeout | ErrorKind::Unavailable) => {
                let message = format!("{}; {MISMATCH_ADVICE}", error.message());
                Err(error.with_message(message))
            }
            Err(error) => Err(error),
        }
    }

    async fn connect(
        endpoint: Arc<Endpoint>,
        settings: &TransportSettings,
        counters: Arc<Counters>,
    ) -> io::Result<Self> {
        let stream =
            TcpStream::connect((endpoint.address.host.as_str(), endpoint.address.port)).await?;
        counters.connections_opened.add(1);
        stream.set_nodelay(true)?;
        let socket = stream.into_std()?;
        let stream = TcpStream::from_std(socket.try_clone()?)?;
        let encoding = match settings.protocol {
            ThriftProtocol::Binary => Encoding::Binary,
            ThriftProtocol::Compact => Encoding::Compact,
        };
        let (messages, now) =
            (MessageStream::new(stream, encoding, settings.framed), Instant::now());
        Ok(Self {
            endpoint,
            has_catalogs: false,
            checks_conditions: false,
            messages,
            socket,
            sequence: 0,
            opened: now,
            used: now,
            counters,
        })
    }

    async fn greet(&mut self, settings: &TransportSettings) -> Result<()> {
        if settings.set_ugi {
            let identity =
                SetUgi { user_name: settings.user.clone(), group_names: settings.groups.clone() };
            // A server that does not take identities acts as its own user, as it does for Hive's client.
            if let Err(refusal) = self.call(&identity, settings.max_message_size).await? {
                tracing::debug!(endpoint = %self.endpoint.address, ?refusal, "set_ugi was refused");
            }
        }
        let catalogs = self.call(&GetCatalogs {}, settings.max_message_size).await?;
        self.has_catalogs = catalogs != Err(Refusal::UnknownMethod);
        Ok(())
    }

    async fn call<M: Method>(
        &mut self,
        arguments: &M,
        limit: usize,
    ) -> Result<Result<M::Output, Refusal>> {
        let call = self.encode(arguments);
        let reply = self.exchange(call, limit).await?;
        self.decode::<M>(&reply)
    }

    pub(super) fn encode<M: Method>(&mut self, arguments: &M) -> Vec<u8> {
        self.sequence = self.sequence.checked_add(1).unwrap_or(1);
        write_call(arguments, self.sequence)
    }

    /// Sends a call and reads its reply. After an error, or if dropped, the connection is unusable.
    pub(super) async fn exchange(&mut self, call: Vec<u8>, limit: usize) -> Result<Bytes> {
        self.counters.calls.add(1);
        self.counters.bytes_sent.add(call.len() as u64);
        self.messages.send(call).await?;
        let reply = self.messages.receive(limit).await?;
        self.counters.bytes_received.add(reply.len() as u64);
        self.used = Instant::now();
        Ok(reply)
    }

    pub(super) fn decode<M: Method>(&self, reply: &Bytes) -> Result<Result<M::Output, Refusal>> {
        Ok(read_reply::<M>(&mut Reader::new(reply), self.sequence)?)
    }

    /// Whether it is young enough, and has no bytes left over.
    pub(super) fn is_reusable(&self, settings: &TransportSettings, now: Instant) -> bool {
        now - self.used < settings.idle_timeout
            && now - self.opened < settings.connection_lifetime
            && !self.messages.has_surplus()
    }

    /// Whether the server has neither closed it nor sent anything since the last reply.
    pub(super) fn is_quiet(&self) -> bool {
        self.socket.peek(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }
}
