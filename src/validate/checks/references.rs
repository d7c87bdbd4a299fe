//! Each reference names an object of the right type.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use crate::text::clip;
use crate::validate::object::{Id, Object};
use crate::validate::{Finding, codes};
use crate::workspace::ids;
use crate::workspace::objects::ObjectType;
use crate::yaml::Node;

#[derive(Clone, Copy, Debug)]
enum Field {
    DetectionModel,
    Threats(usize),
    Vector(usize),
}

#[derive(Debug)]
pub struct Reference {
    field: Field,
    id: Id,
}

pub fn collect(root: &Node, object_type: ObjectType) -> Vec<Reference> {
    let reference = |field, node: Option<&Node>| {
        Some(Reference {
            field,
            id: Id::of(node?)?,
        })
    };
    let items = |path| root.at(path).into_iter().flat_map(Node::items).enumerate();
    match object_type {
        ObjectType::Rule => reference(Field::DetectionModel, root.get("detection_model"))
            .into_iter()
            .collect(),
        ObjectType::Objective => items(&["objective", "threats"])
            .filter_map(|(index, item)| reference(Field::Threats(index), Some(item)))
            .collect(),
        ObjectType::Threat => items(&["threat", "chaining"])
            .filter_map(|(index, item)| reference(Field::Vector(index), item.get("vector")))
            .collect(),
    }
}

pub fn check(objects: &[Object]) -> Vec<Finding> {
    let uuids = |object_type| {
        objects
            .iter()
            .filter_map(move |object| object.uuid_as(object_type))
    };
    let objectives = objects
        .iter()
        .filter(|object| object.uuid_as(ObjectType::Objective).is_some());
    let signals = objectives
        .flat_map(|object| &object.signals)
        .map(|(_, id)| id.text.as_str());
    let models: HashSet<_> = uuids(ObjectType::Objective).chain(signals).collect();
    let threats: HashSet<_> = uuids(ObjectType::Threat).collect();

    let by_value = LazyLock::new(|| {
        let entries = objects.iter().filter_map(|object| {
            let id = object.uuid.as_ref()?;
            Some((
                ids::lenient(id.text.trim())?,
                (object.file.object_type, id.text.as_str()),
            ))
        });
        entries.collect::<HashMap<_, _>>()
    });
    let dropped = ObjectType::ALL.map(|wanted| {
        objects
            .iter()
            .any(|object| object.file.object_type == wanted && object.uuid.is_none())
    });

    let mut findings = Vec::new();
    for object in objects {
        for Reference { field, id } in &object.references {
            let (known, wanted, noun) = match field {
                Field::DetectionModel => (&models, ObjectType::Objective, "objective or signal"),
                Field::Threats(_) | Field::Vector(_) => (&threats, ObjectType::Threat, "threat"),
            };
            if known.contains(id.text.as_str()) {
                continue;
            }
            let help = match ids::lenient(id.text.trim()).map(|uuid| by_value.get(&uuid)) {
                None => Some("a reference is a uuid, not a name".to_owned()),
                Some(Some((found, text))) if *found == wanted => {
                    Some(format!("did you mean `{text}`?"))
                }
                Some(Some((found, _))) => Some(format!(
                    "that uuid belongs to a file in the {} folder",
                    found.name()
                )),
                Some(None) => dropped[wanted as usize]
                    .then(|| format!("it may be in a {} file that did not load", wanted.name())),
            };
            let message = format!("no {noun} has the uuid `{}`", clip(&id.text, 60));
            findings.push(
                object.own(
                    Finding::new(&codes::INVALID_REF, message)
                        .at(id.span)
                        .field(field.path())
                        .help(help),
                ),
            );
        }
    }
    findings
}

impl Field {
    fn path(self) -> Vec<String> {
        match self {
            Self::DetectionModel => vec!["detection_model".into()],
            Self::Threats(index) => vec!["objective".into(), "threats".into(), index.to_string()],
            Self::Vector(index) => vec![
                "threat".into(),
                "chaining".into(),
                index.to_string(),
                "vector".into(),
            ],
        }
    }
}
