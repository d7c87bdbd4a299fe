//! Sends a request's head and body in one write.
//!
//! A server whose listen queue is full falls back on SYN cookies, and then resets a connection
//! whose second segment it sees before its first. Python's `http.server` queues only five, and
//! a write that is reset cannot be safely repeated.

use ureq::Error;
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};

#[derive(Debug)]
pub struct SingleWrite;

impl<T: Transport> Connector<T> for SingleWrite {
    type Out = Holding<T>;

    fn connect(&self, _: &ConnectionDetails, inner: Option<T>) -> Result<Option<Self::Out>, Error> {
        Ok(inner.map(|inner| Holding {
            inner,
            unsent: Vec::new(),
        }))
    }
}

/// Holds output back until an answer is awaited.
#[derive(Debug)]
pub struct Holding<T> {
    inner: T,
    unsent: Vec<u8>,
}

impl<T: Transport> Transport for Holding<T> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), Error> {
        self.unsent
            .extend_from_slice(&self.inner.buffers().output()[..amount]);
        Ok(())
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        let room = self.inner.buffers().output().len();
        for chunk in std::mem::take(&mut self.unsent).chunks(room) {
            self.inner.buffers().output()[..chunk.len()].copy_from_slice(chunk);
            self.inner.transmit_output(chunk.len(), timeout)?;
        }
        self.inner.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.inner.is_open()
    }

    fn is_tls(&self) -> bool {
        self.inner.is_tls()
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpListener;
    use std::time::Duration;

    use serde_json::json;

    use crate::net::{Client, Request};

    #[test]
    fn a_host_gets_the_whole_request_in_its_first_read() {
        const REQUESTS: usize = 50;
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let host = std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten().take(REQUESTS) {
                let mut first = [0; 4096];
                let length = stream.read(&mut first).unwrap();
                assert!(first[..length].ends_with(br#"{"a":1}"#));
                stream.write_all(b"HTTP/1.1 204 \r\n\r\n").unwrap();
            }
        });
        let client = Client::remote(&url, None).unwrap();
        let request = Request::new(http::Method::POST, "/").json(&json!({ "a": 1 }));
        for _ in 0..REQUESTS {
            let reply = client.attempt(&request, Duration::from_secs(30)).unwrap();
            assert_eq!(reply.status, 204);
        }
        host.join().unwrap();
    }
}
