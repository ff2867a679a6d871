//! The floor: a call whose reply is read from the socket and not looked at.

use std::io::{BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Instant;

use anyhow::{Result, ensure};
use thrift::protocol::{TBinaryInputProtocol, TInputProtocol, TMessageType, TType};

use crate::recording::{DATABASE, TABLE};

pub const I32: u8 = 8;
pub const I64: u8 = 10;
pub const STRING: u8 = 11;
pub const STRUCT: u8 = 12;
pub const LIST: u8 = 15;

pub fn text(text: &str) -> Vec<u8> {
    [&(text.len() as u32).to_be_bytes(), text.as_bytes()].concat()
}

pub fn field(code: u8, id: u8, value: &[u8]) -> Vec<u8> {
    [&[code, 0, id], value].concat()
}

pub fn header(kind: TMessageType, method: &str, sequence: i32) -> Vec<u8> {
    [&[0x80, 1, 0, kind.into()], &text(method)[..], &sequence.to_be_bytes()].concat()
}

fn call(method: &str, arguments: &[u8]) -> Vec<u8> {
    [&header(TMessageType::Call, method, 1), arguments, &[0]].concat()
}

fn request(method: &str, fields: &[u8]) -> Vec<u8> {
    call(method, &field(STRUCT, 1, &[fields, &[0]].concat()))
}

fn table_name() -> Vec<u8> {
    [field(STRING, 1, &text(DATABASE)), field(STRING, 2, &text(TABLE))].concat()
}

pub struct Floor {
    socket: TcpStream,
    /// Each call, with room for exactly its reply.
    calls: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Floor {
    pub fn table(server: SocketAddr) -> Result<Self> {
        Self::new(server, [request("get_table_req", &table_name())])
    }

    pub fn partitions(server: SocketAddr) -> Result<Self> {
        Self::new(server, [call("get_partitions", &table_name())])
    }

    /// In pages of the processor's default size.
    pub fn events(server: SocketAddr, after: i64, count: usize) -> Result<Self> {
        let page = |start: usize| {
            let last = field(I64, 1, &(after + start as i64).to_be_bytes());
            request(
                "get_next_notification",
                &[last, field(I32, 2, &1000i32.to_be_bytes())].concat(),
            )
        };
        Self::new(server, (0..count).step_by(1000).map(page))
    }

    fn new(server: SocketAddr, calls: impl IntoIterator<Item = Vec<u8>>) -> Result<Self> {
        let mut socket = TcpStream::connect(server)?;
        socket.set_nodelay(true)?;
        let mut sized = Vec::new();
        for call in calls {
            socket.write_all(&call)?;
            let mut counted = BufReader::new(&socket).take(u64::MAX);
            let mut reply = TBinaryInputProtocol::new(&mut counted, true);
            ensure!(reply.read_message_begin()?.message_type == TMessageType::Reply, "refused");
            reply.skip(TType::Struct)?;
            sized.push((call, vec![0; (u64::MAX - counted.limit()) as usize]));
        }
        Ok(Self { socket, calls: sized })
    }

    pub fn bytes(&self) -> usize {
        self.calls.iter().map(|(_, reply)| reply.len()).sum()
    }

    pub fn seconds(&mut self) -> Result<f64> {
        let start = Instant::now();
        for (call, reply) in &mut self.calls {
            self.socket.write_all(call)?;
            self.socket.read_exact(reply)?;
        }
        Ok(start.elapsed().as_secs_f64())
    }
}
