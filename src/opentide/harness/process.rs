//! A child process with a deadline, in a process group of its own that never outlives it.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::Output;

/// Kept of each stream. The rest is read and dropped, so that the child never blocks.
const MAX_STREAM_BYTES: usize = 16 * 1024 * 1024;
const INTERRUPT_POLL: Duration = Duration::from_millis(50);

pub struct Process {
    group: Killer,
    stdin: Option<ChildStdin>,
    events: Receiver<Event>,
    streams: [Vec<u8>; 2],
    /// How much of stdout [`Process::next_line`] has handed out.
    consumed: usize,
    exit: Option<Option<i32>>,
    timeout: Duration,
    started: Instant,
}

enum Event {
    Data(usize, Vec<u8>),
    Exited(Option<i32>),
}

/// Signals a child and everything it started, from any thread.
#[derive(Clone, Copy)]
pub struct Killer(libc::pid_t);

impl Killer {
    pub fn kill(self) {
        // SAFETY: `killpg` takes no pointer, and the group is the one made for our own child.
        unsafe { libc::killpg(self.0, libc::SIGKILL) };
    }
}

impl Process {
    /// Runs `command` to its end with nothing on stdin.
    pub fn run(command: &mut Command, timeout: Duration) -> Result<Output> {
        Self::start(command, timeout)?.finish()
    }

    pub fn start(command: &mut Command, timeout: Duration) -> Result<Self> {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let group = Killer(child.id().cast_signed());
        let (sender, events) = sync_channel(64);
        forward(child.stdout.take(), 0, sender.clone());
        forward(child.stderr.take(), 1, sender.clone());
        let stdin = child.stdin.take();
        std::thread::spawn(move || {
            let code = child.wait().ok().and_then(|status| status.code());
            // Anything it left behind would keep the pipes open.
            group.kill();
            let _ = sender.send(Event::Exited(code));
        });
        Ok(Self {
            group,
            stdin,
            events,
            streams: Default::default(),
            consumed: 0,
            exit: None,
            timeout,
            started: Instant::now(),
        })
    }

    pub fn killer(&self) -> Killer {
        self.group
    }

    /// Writes a line to stdin. A child that has gone shows in what is read next.
    pub fn send_line(&mut self, line: &str) {
        if let Some(stdin) = &mut self.stdin {
            let _ = stdin.write_all(format!("{line}\n").as_bytes());
        }
    }

    /// The next line of stdout, or `None` once the child has ended.
    pub fn next_line(&mut self) -> Result<Option<String>> {
        loop {
            let unread = &self.streams[0][self.consumed..];
            if let Some(end) = memchr::memchr(b'\n', unread) {
                self.consumed += end + 1;
                return Ok(Some(String::from_utf8_lossy(&unread[..end]).into_owned()));
            }
            if !self.receive()? {
                return Ok(None);
            }
        }
    }

    /// Closes stdin and waits for the end.
    pub fn finish(mut self) -> Result<Output> {
        self.stdin = None;
        while self.receive()? {}
        let [stdout, stderr] = self
            .streams
            .each_ref()
            .map(|bytes| String::from_utf8_lossy(bytes));
        Ok(Output::new(self.exit.flatten(), &stdout, &stderr))
    }

    /// Takes in one event. False when the child has ended and both streams are closed.
    fn receive(&mut self) -> Result<bool> {
        loop {
            if crate::interrupt::requested() {
                bail!("interrupted");
            }
            if self.started.elapsed() > self.timeout {
                bail!("the command did not end within {:?}", self.timeout);
            }
            match self.events.recv_timeout(INTERRUPT_POLL) {
                Ok(Event::Data(stream, bytes)) => self.streams[stream].extend(bytes),
                Ok(Event::Exited(code)) => self.exit = Some(code),
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => return Ok(false),
            }
            return Ok(true);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.exit.is_none() {
            self.group.kill();
            // Wait, or a dying child could write into a folder that is being removed.
            let _ = self
                .events
                .iter()
                .find(|event| matches!(event, Event::Exited(_)));
        }
    }
}

fn forward(pipe: Option<impl Read + Send + 'static>, stream: usize, events: SyncSender<Event>) {
    let Some(mut pipe) = pipe else { return };
    std::thread::spawn(move || {
        let mut buffer = [0; 16 * 1024];
        let mut total = 0_usize;
        while let Ok(count @ 1..) = pipe.read(&mut buffer) {
            total = total.saturating_add(count);
            let data = || Event::Data(stream, buffer[..count].to_vec());
            if total <= MAX_STREAM_BYTES && events.send(data()).is_err() {
                break;
            }
        }
    });
}
