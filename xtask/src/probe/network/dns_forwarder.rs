//! A DNS server on loopback that asks this machine's resolver, as the app's launcher asks Android's.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, TcpListener, TcpStream, ToSocketAddrs, UdpSocket},
    sync::{Arc, LazyLock},
    thread,
    time::Duration,
};

use regex::Regex;

use super::{
    MODEL_HOST,
    dns_query::{self, Lookup, MAX_QUERY, NoAddress, Transport},
};
use crate::support::error::{Error, Result};

const BIND_ATTEMPTS: usize = 20;
/// Lookups over UDP, and connections, that are served at once.
const MAX_CLIENTS: usize = 128;
const IDLE: Duration = Duration::from_secs(10);

/// Only gai_strerror's text tells a failure that may pass from a name that does not exist.
static PASSING_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i)temporary failure|try again|non-recoverable|os error").expect("a valid pattern")
});

/// The port of this process's forwarder, which starts at the first call.
pub fn shared_port() -> Result<u16> {
    static PORT: LazyLock<io::Result<u16>> = LazyLock::new(start);
    PORT.as_ref().copied().map_err(|error| {
        Error::environment(format!("the DNS forwarder cannot listen on 127.0.0.1: {error}"))
            .hint("bring up the loopback interface")
    })
}

fn resolve(name: &str) -> Lookup {
    if name == MODEL_HOST {
        return Ok(vec![Ipv4Addr::LOCALHOST.into()]);
    }
    match (name, 0).to_socket_addrs() {
        Ok(found) => Ok(found.map(|address| address.ip()).collect()),
        Err(error) if PASSING_FAILURE.is_match(&error.to_string()) => Err(NoAddress::Failed),
        Err(_) => Err(NoAddress::NoSuchName),
    }
}

/// The starter takes one port for both protocols.
fn bind() -> io::Result<(TcpListener, UdpSocket)> {
    let tcp = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let udp = UdpSocket::bind(tcp.local_addr()?)?;
    Ok((tcp, udp))
}

fn start() -> io::Result<u16> {
    let (tcp, udp) = (1..BIND_ATTEMPTS).fold(bind(), |bound, _| bound.or_else(|_| bind()))?;
    let port = tcp.local_addr()?.port();
    thread::spawn(move || serve_datagrams(&Arc::new(udp)));
    thread::spawn(move || serve_connections(&Arc::new(tcp)));
    Ok(port)
}

/// A thread for each query, so that a slow name holds up no other. The socket's owners count them.
fn serve_datagrams(socket: &Arc<UdpSocket>) {
    let mut buffer = [0; MAX_QUERY];
    loop {
        let Ok((size, client)) = socket.recv_from(&mut buffer) else { continue };
        let query = buffer[..size].to_vec();
        let reply = move |socket: &UdpSocket, resolve: fn(&str) -> Lookup| {
            if let Some(answer) = dns_query::answer(&query, Transport::Udp, resolve) {
                // A client that misses its answer asks again.
                socket.send_to(&answer, client).ok();
            }
        };
        if Arc::strong_count(socket) > MAX_CLIENTS {
            reply(socket, |_| Err(NoAddress::Failed));
        } else {
            let socket = socket.clone();
            thread::spawn(move || reply(&socket, resolve));
        }
    }
}

fn serve_connections(listener: &Arc<TcpListener>) {
    for client in listener.incoming().flatten() {
        if Arc::strong_count(listener) <= MAX_CLIENTS {
            let counted = listener.clone();
            thread::spawn(move || {
                serve_connection(client).ok();
                drop(counted);
            });
        }
    }
}

/// Ends once the client has finished, has been idle too long, or has sent what is no query.
fn serve_connection(mut client: TcpStream) -> io::Result<()> {
    client.set_read_timeout(Some(IDLE))?;
    client.set_write_timeout(Some(IDLE))?;
    loop {
        let mut size = [0; 2];
        client.read_exact(&mut size)?;
        let mut query = vec![0; u16::from_be_bytes(size).into()];
        if query.len() > MAX_QUERY {
            return Ok(());
        }
        client.read_exact(&mut query)?;
        let Some(answer) = dns_query::answer(&query, Transport::Tcp, resolve) else {
            return Ok(());
        };
        client.write_all(&[&(answer.len() as u16).to_be_bytes(), &answer[..]].concat())?;
    }
}

#[test]
fn both_protocols_answer_on_one_port() {
    let forwarder = (Ipv4Addr::LOCALHOST, shared_port().unwrap());
    let udp = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let mut tcp = TcpStream::connect(forwarder).unwrap();
    udp.set_read_timeout(Some(IDLE)).unwrap();
    for name in [MODEL_HOST, "localhost"] {
        let query = dns_query::tests::query(name, 1);
        let mut buffer = [0; 512];
        udp.send_to(&query, forwarder).unwrap();
        let size = udp.recv(&mut buffer).unwrap();
        assert!(buffer[..size].ends_with(&[0, 4, 127, 0, 0, 1]), "{name}");

        tcp.write_all(&[&[0, query.len() as u8], &query[..]].concat()).unwrap();
        let mut framed = vec![0; 2 + size];
        tcp.read_exact(&mut framed).unwrap();
        assert_eq!(framed, [&[0, size as u8], &buffer[..size]].concat());
    }
}
