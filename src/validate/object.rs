//! One object file: its own findings, and the few facts that checks across files need.

use anyhow::Result;

use super::checks::references::{self, Reference};
use super::checks::structure::Structure;
use super::checks::{blocks, identity};
use super::scope::Selection;
use super::{Finding, codes};
use crate::source::{self, Span};
use crate::workspace::Workspace;
use crate::workspace::objects::{ObjectFile, ObjectType};
use crate::yaml::{self, Node};

/// A uuid as it is written, and where.
#[derive(Clone, Debug)]
pub struct Id {
    pub text: String,
    pub span: Span,
}

impl Id {
    pub fn of(node: &Node) -> Option<Self> {
        Some(Self {
            text: node.as_str()?.to_owned(),
            span: node.span,
        })
    }
}

/// The tree is not kept, so memory does not grow with the size of the files.
#[derive(Debug)]
pub struct Object<'w> {
    pub file: &'w ObjectFile,
    pub loaded: bool,
    pub selected: bool,
    pub uuid: Option<Id>,
    /// An objective's signals, each with its index.
    pub signals: Vec<(usize, Id)>,
    pub references: Vec<Reference>,
    /// A rule with a block for a platform that keeps ids in a shard.
    pub needs_shard: bool,
    pub findings: Vec<Finding>,
}

impl<'w> Object<'w> {
    pub fn check(
        file: &'w ObjectFile,
        workspace: &Workspace,
        structure: &Structure,
        selection: &Selection,
    ) -> Result<Self> {
        let mut object = Self {
            file,
            loaded: false,
            selected: false,
            uuid: None,
            signals: Vec::new(),
            references: Vec::new(),
            needs_shard: false,
            findings: Vec::new(),
        };
        let text = source::read(&file.path).map_err(|error| unloadable(&error, error.span()));
        let root = text.as_deref().map_err(Clone::clone).and_then(load);
        object.loaded = root.is_ok();
        object.uuid = root.as_ref().ok().and_then(identity::uuid);
        object.selected = selection.selects(file, object.uuid.as_ref().map(|id| id.text.as_str()));

        let findings = match root {
            Err(finding) => vec![*finding],
            Ok(_) if file.is_debug_copy() => Vec::new(),
            Ok(root) => object.read(&root, workspace, structure)?,
        };
        if object.selected {
            object.findings = findings
                .into_iter()
                .map(|finding| object.own(finding))
                .collect();
        }
        Ok(object)
    }

    fn read(
        &mut self,
        root: &Node,
        workspace: &Workspace,
        structure: &Structure,
    ) -> Result<Vec<Finding>> {
        let object_type = self.file.object_type;
        if object_type == ObjectType::Objective {
            self.signals = identity::signals(root);
        }
        if !self.selected {
            return Ok(Vec::new());
        }
        self.references = references::collect(root, object_type);
        let mut findings = identity::check(root, self);
        findings.extend(structure.check(root, object_type)?);
        if object_type == ObjectType::Rule {
            self.needs_shard = blocks::needs_shard(root, &workspace.config);
            findings.extend(blocks::check(root, &workspace.config));
        }
        if self.file.nested {
            let folder = workspace.config.folder(object_type);
            let message = format!(
                "this {} is in a subfolder, so it never deploys",
                object_type.name()
            );
            findings.push(
                Finding::new(&codes::NESTED_OBJECT_FILE, message)
                    .help(format!("move it directly into `{}`", folder.display())),
            );
        }
        Ok(findings)
    }

    /// Attributes a finding to this object.
    pub fn own(&self, finding: Finding) -> Finding {
        let uuid = self
            .uuid
            .as_ref()
            .map(|id| id.text.clone())
            .unwrap_or_default();
        Finding {
            object: Some((self.file.object_type, uuid)),
            ..finding.in_file(&self.file.path)
        }
    }

    /// Its uuid, if it is an object of this type that others can refer to.
    pub fn uuid_as(&self, object_type: ObjectType) -> Option<&str> {
        let counts = self.file.object_type == object_type && !self.file.is_debug_copy();
        self.uuid
            .as_ref()
            .filter(|_| counts)
            .map(|id| id.text.as_str())
    }
}

fn unloadable(cause: &impl ToString, span: Option<Span>) -> Box<Finding> {
    Box::new(Finding::new(&codes::YAML_PARSE, cause.to_string()).at(span))
}

fn load(text: &str) -> Result<Node<'_>, Box<Finding>> {
    let root = yaml::parse(text).map_err(|error| unloadable(&error, Some(error.span)))?;
    if !root.is_map() {
        let message = format!(
            "the file must be a mapping of keys, but it is {}",
            root.describe()
        );
        return Err(unloadable(&message, Some(root.span)));
    }
    Ok(root)
}
