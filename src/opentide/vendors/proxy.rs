//! The CONNECT proxy. Every tunnel ends at the mocks: no name is resolved, nothing is forwarded.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::tls::Authority;
use super::{Shared, lock, wire};

const MAX_HEAD_BYTES: u64 = 16 * 1024;
/// What one tunnel may send. It bounds a request too, since wiremock holds a body in memory.
const MAX_TUNNEL_BYTES: u64 = 256 * 1024 * 1024;
const ACCEPT_BACKOFF: Duration = Duration::from_millis(20);

pub async fn serve(
    listener: TcpListener,
    mocks: SocketAddr,
    authority: &'static Authority,
    shared: Arc<Shared>,
) {
    loop {
        match listener.accept().await {
            Ok((client, _)) => {
                tokio::spawn(tunnel(client, mocks, authority, Arc::clone(&shared)));
            }
            // Out of descriptors, most likely: let open tunnels finish.
            Err(_) => tokio::time::sleep(ACCEPT_BACKOFF).await,
        }
    }
}

async fn tunnel(
    client: TcpStream,
    mocks: SocketAddr,
    authority: &Authority,
    shared: Arc<Shared>,
) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut client = BufReader::new(client);
    let request_line = read_head(&mut client).await?;
    let mut words = request_line.split_whitespace();
    let (Some(method), Some(target)) = (words.next(), words.next()) else {
        return Ok(());
    };
    let known = target.strip_suffix(":443").is_some_and(wire::is_mocked);
    if method != "CONNECT" || !known {
        lock(&shared.store).record_refusal(method, target);
        let refusal = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
        return client.write_all(refusal).await;
    }
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;

    let client = authority.acceptor.accept(client).await?;
    let (from_client, to_client) = tokio::io::split(client);
    let mut client = tokio::io::join(from_client.take(MAX_TUNNEL_BYTES), to_client);
    let mut mocks = TcpStream::connect(mocks).await?;
    mocks.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut client, &mut mocks).await?;
    Ok(())
}

/// Consumes a request head and returns its first line.
async fn read_head(client: &mut BufReader<TcpStream>) -> io::Result<String> {
    let mut lines = client.take(MAX_HEAD_BYTES).lines();
    let request_line = lines.next_line().await?.unwrap_or_default();
    while lines
        .next_line()
        .await?
        .is_some_and(|line| !line.is_empty())
    {}
    Ok(request_line)
}
