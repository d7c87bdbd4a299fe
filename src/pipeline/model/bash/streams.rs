//! Where a command's input comes from, and where its output goes.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Ran, Shell, expand};
use crate::pipeline::model::call::Pipe;
use crate::pipeline::model::disk;
use crate::pipeline::model::world::World;
use crate::pipeline::shell::{List, Redirect, Target};

#[derive(Clone)]
pub enum Stream {
    Log,
    Null,
    Pipe(Pipe),
    File(String),
}

/// A `>(...)`. It runs once its writer is done.
#[derive(Clone)]
pub struct Consumer {
    pub path: String,
    pub list: Rc<List>,
    pub streams: BTreeMap<u32, Stream>,
}

impl Stream {
    pub fn holding(text: String) -> Self {
        Self::Pipe(Pipe::new(text.into()))
    }
}

impl Shell {
    pub(super) fn input(&self) -> Pipe {
        self.pipe(0)
    }

    pub(super) fn pipe(&self, descriptor: u32) -> Pipe {
        match self.streams.get(&descriptor) {
            Some(Stream::Pipe(pipe)) => pipe.clone(),
            _ => Pipe::default(),
        }
    }

    pub(super) fn write(&self, world: &mut World, descriptor: u32, text: &str) -> Ran {
        let append = |held: &mut String| {
            held.push_str(text);
            held.len()
        };
        let size = match self.streams.get(&descriptor) {
            Some(Stream::Log) => append(&mut world.log),
            Some(Stream::Pipe(pipe)) => append(&mut pipe.borrow_mut()),
            Some(Stream::File(path)) => world.disk.files.get_mut(path).map_or(0, append),
            Some(Stream::Null) | None => 0,
        };
        expand::bound(world, size).map(|()| 0)
    }

    /// False if a file to read is missing.
    pub(super) fn redirect(&mut self, world: &mut World, redirects: &[Redirect]) -> Ran<bool> {
        for Redirect { descriptor, target } in redirects {
            let copy = |shell: &Self, number: &str| {
                let stream = number
                    .parse()
                    .ok()
                    .and_then(|number| shell.streams.get(&number));
                stream.cloned().unwrap_or(Stream::Null)
            };
            let stream = match target {
                Target::Text(body) => {
                    Stream::holding(self.text(world, body.get().map_or(&[], Vec::as_slice))?)
                }
                Target::Duplicate(word) => {
                    let number = self.text(world, word)?;
                    copy(self, &number)
                }
                Target::Read(word) => {
                    let path = self.text(world, word)?;
                    match world.read(&disk::resolve(&self.directory, &path)) {
                        Some(file) => Stream::holding(file.text),
                        None if path == "/dev/null" => Stream::Null,
                        None => {
                            world.decide_on(&path);
                            return Ok(false);
                        }
                    }
                }
                Target::Write { path, append } => match self.text(world, path)?.as_str() {
                    "/dev/null" => Stream::Null,
                    "/dev/stdout" => copy(self, "1"),
                    "/dev/stderr" => copy(self, "2"),
                    path => {
                        let path = disk::resolve(&self.directory, path);
                        let kept = world.disk.files.get(&path).filter(|_| *append);
                        world.write(&path, kept.cloned().unwrap_or_default());
                        Stream::File(path)
                    }
                },
            };
            self.streams.insert(*descriptor, stream);
        }
        Ok(true)
    }

    /// Runs the consumers that were started after the first `kept`.
    pub(super) fn feed_consumers(&mut self, world: &mut World, kept: usize) {
        for consumer in self.consumers.split_off(kept.min(self.consumers.len())) {
            let text = world.disk.files.remove(&consumer.path).unwrap_or_default();
            // Nothing waits for a consumer, so its ending has no effect.
            let _ = self.subshell(world, |shell, world| {
                shell.streams = consumer.streams;
                shell.streams.insert(0, Stream::holding(text));
                shell.list(world, &consumer.list)
            });
        }
    }
}
