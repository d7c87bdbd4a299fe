//! The shards of a workspace, read so that no id can be overlooked.

use std::fmt;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use rustc_hash::FxHashMap;
use uuid::Uuid;

use super::durable::{self, Change};
use super::event::Checked;
use super::{Event, Job};
use crate::workspace::objects::Unlisted;
use crate::workspace::shard::{Fault, FaultKind, Shard};
use crate::workspace::shard_folder::{self, ShardFile};

/// The place of one id.
#[derive(Clone, Copy, Debug)]
pub struct Binding<'a> {
    pub uuid: Uuid,
    pub platform: &'a str,
    pub tenant: &'a str,
}

impl fmt::Display for Binding<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "rule {} on {} tenant `{}`",
            self.uuid, self.platform, self.tenant
        )
    }
}

pub struct Store<'a> {
    pub job: &'a Job,
    pub folder: PathBuf,
    /// Files that spell a rule's uuid and are not where its shard belongs.
    misplaced: FxHashMap<Uuid, ShardFile>,
    unlisted: Option<Unlisted>,
}

/// What a shard's file holds. A shard with no binding has no file.
pub fn render(shard: &Shard) -> Option<String> {
    (!shard.is_empty()).then(|| shard.render())
}

pub fn fault_event(fault: Fault, file: &str) -> Event {
    let mut event = Event::error(fault.kind.code(), fault.message).in_file(file);
    event.help = fault.help;
    event
}

impl<'a> Store<'a> {
    pub fn open(job: &'a Job) -> Self {
        let root = &job.workspace.root;
        let listing = shard_folder::list(root);
        let misplaced = |file: ShardFile| {
            let uuid = file.uuid?;
            (file.path != root.join(shard_folder::relative_path(uuid))).then_some((uuid, file))
        };
        Self {
            job,
            folder: root.join(shard_folder::FOLDER),
            misplaced: listing.files.into_iter().filter_map(misplaced).collect(),
            unlisted: listing.unlisted.into_iter().next(),
        }
    }

    pub fn path(&self, uuid: Uuid) -> PathBuf {
        self.job
            .workspace
            .root
            .join(shard_folder::relative_path(uuid))
    }

    pub fn load(&self, uuid: Uuid) -> Checked<Shard> {
        (self.job.seams.load)(self, uuid)
    }

    /// Empty only if the rule surely has no shard: in any doubt a create would be a duplicate.
    pub fn read(&self, uuid: Uuid) -> Checked<Shard> {
        let refuse = |fault, path| Box::new(fault_event(fault, &self.job.show(path)).of_rule(uuid));
        if let Some(Unlisted { path, reason }) = &self.unlisted {
            let message = format!("the shards cannot be listed: {reason}");
            return Err(refuse(Fault::new(FaultKind::Shape, message), path));
        }
        let proper = ShardFile::alone(self.path(uuid));
        let file = self.misplaced.get(&uuid).unwrap_or(&proper);
        if file
            .path
            .symlink_metadata()
            .is_err_and(|error| error.kind() == ErrorKind::NotFound)
        {
            return Ok(Shard::new(uuid));
        }
        match file.read(&self.job.workspace.config) {
            Ok((parsed, _)) => Ok(parsed.shard),
            Err(fault) => Err(refuse(fault, &file.path)),
        }
    }

    /// Changes one entry of the shard as it is on the disk now. `None` removes the entry.
    pub fn rebind(&self, binding: &Binding, id: Option<&str>) -> Result<()> {
        let mut shard = self
            .load(binding.uuid)
            .map_err(|event| anyhow!(event.message))?;
        shard.set(binding.platform, binding.tenant, id);
        self.save(&shard)
    }

    pub fn save(&self, shard: &Shard) -> Result<()> {
        let path = &self.path(shard.uuid);
        let Some(content) = &(self.job.seams.render)(shard) else {
            return Ok(durable::remove(path)?);
        };
        durable::create_folder(&self.folder)?;
        Ok(Change {
            path,
            content,
            expected: None,
        }
        .apply()?)
    }
}
