//! The value of `$name`, and what the operators of `${name...}` make of it.

use super::{Jump, Ran, Shell, Values};
use crate::pipeline::UNKNOWN;
use crate::pipeline::context::from_settings;
use crate::pipeline::model::disk;
use crate::pipeline::model::world::World;
use crate::pipeline::shell::{self, Parameter, Part};

impl Shell {
    /// The word that takes a parameter's place in `${name:-word}` and `${name:+word}`.
    pub(super) fn alternative<'a>(
        &mut self,
        world: &mut World,
        parameter: &'a Parameter,
    ) -> Ran<Option<&'a [Part]>> {
        let (mode, operator) = (
            parameter.operator.trim_start_matches(':'),
            parameter.operator,
        );
        if !["-", "+", "="].contains(&mode) {
            return Ok(None);
        }
        let values = self.lookup(world, parameter)?.unwrap_or_default();
        let present = !values.is_empty() && (mode == operator || !values.concat().is_empty());
        if mode == "=" && !present {
            let value = self.text(world, &parameter.argument)?;
            self.set(&parameter.name, value);
        }
        Ok(match (mode, present) {
            ("-", false) | ("+", true) => Some(&parameter.argument),
            ("+", false) => Some(&[]),
            _ => None,
        })
    }

    fn lookup(
        &mut self,
        world: &mut World,
        Parameter { name, index, .. }: &Parameter,
    ) -> Ran<Option<Values>> {
        let one = |value: String| Ok(Some(vec![value]));
        let (all, index) = match name.as_str() {
            "@" | "*" => (self.arguments.clone(), name.clone()),
            "#" => return one(self.arguments.len().to_string()),
            "?" => return one(self.status.to_string()),
            "$" | "!" | "LINENO" => return one("1".into()),
            "0" => return one(self.name.clone()),
            "BASH_SOURCE" => return one(self.sourcing.as_ref().unwrap_or(&self.name).clone()),
            "PWD" => return one(self.directory.clone()),
            "-" | "SECONDS" | "BASH_REMATCH" | "BASH_COMMAND" | "FUNCNAME" => {
                return one(UNKNOWN.into());
            }
            name if name.starts_with('!') => return one(UNKNOWN.into()),
            name if name.parse::<usize>().is_ok() => (self.arguments.clone(), format!("{name}-1")),
            name => {
                let index = index
                    .as_ref()
                    .map_or(Ok("0".into()), |index| self.text(world, index))?;
                (self.variables.get(name).cloned().unwrap_or_default(), index)
            }
        };
        Ok(match index.as_str() {
            "@" => Some(all),
            "*" => Some(vec![all.join(" ")]),
            index => {
                let position = self
                    .calculate(index)
                    .and_then(|number| usize::try_from(number).ok());
                position
                    .map_or(Some(UNKNOWN.into()), |position| all.get(position).cloned())
                    .map(|item| vec![item])
            }
        })
    }

    pub(super) fn parameter(&mut self, world: &mut World, parameter: &Parameter) -> Ran<Values> {
        let Parameter { name, operator, .. } = parameter;
        let values = match self.lookup(world, parameter)? {
            Some(values) => values,
            None if world.may_be_configured(name) => vec![from_settings(name)],
            None if self.has("nounset") || operator.ends_with('?') => return Err(Jump::Exit(1)),
            None => vec![String::new()],
        };
        if parameter.length {
            let of_array = parameter.index.is_some() || name == "@";
            return Ok(vec![
                if of_array {
                    values.len()
                } else {
                    values.concat().chars().count()
                }
                .to_string(),
            ]);
        }
        if ["", "-", "=", "?"].contains(&operator.trim_start_matches(':')) && *operator != ":" {
            return Ok(values);
        }
        let argument = self.pattern(world, &parameter.argument)?;
        let whole = name == "@" || parameter.index.as_deref().and_then(shell::bare) == Some("@");
        if whole && *operator == ":" {
            // `$@` counts from 1.
            let first = (name == "@").then(|| self.name.clone());
            let items = slice(first.into_iter().chain(values), &argument);
            return Ok(items.unwrap_or_else(|| vec![UNKNOWN.into()]));
        }
        let edit =
            |value: String| edited(&value, operator, &argument).unwrap_or_else(|| UNKNOWN.into());
        Ok(values.into_iter().map(edit).collect())
    }
}

fn edited(value: &str, operator: &str, argument: &str) -> Option<String> {
    let mut cuts = (0..=value.len()).filter(|cut| value.is_char_boundary(*cut));
    let prefix = |cut: &usize| disk::matches(argument, &value[..*cut]);
    let suffix = |cut: &usize| disk::matches(argument, &value[*cut..]);
    Some(match operator {
        _ if value.contains(UNKNOWN) || value.len() > 4096 => return None,
        "#" => value[cuts.find(prefix).unwrap_or(0)..].to_owned(),
        "##" => value[cuts.rfind(prefix).unwrap_or(0)..].to_owned(),
        "%" => value[..cuts.rfind(suffix).unwrap_or(value.len())].to_owned(),
        "%%" => value[..cuts.find(suffix).unwrap_or(value.len())].to_owned(),
        ",," => value.to_lowercase(),
        "^^" => value.to_uppercase(),
        "/" if argument.starts_with("#/") => format!("{}{value}", &argument[2..]),
        "/" | "//" if !argument.contains(['*', '?', '[', '\\', '#', '%', '&']) => {
            let (old, new) = argument.split_once('/').unwrap_or((argument, ""));
            let count = if operator == "/" { 1 } else { usize::MAX };
            (!old.is_empty() && new.len() <= 256).then(|| value.replacen(old, new, count))?
        }
        ":" => slice(value.chars(), argument)?,
        _ => return None,
    })
}

/// `start` or `start:length`.
fn slice<T, C: FromIterator<T>>(items: impl Iterator<Item = T>, bounds: &str) -> Option<C> {
    let number = |text: &str| {
        if text.is_empty() {
            Some(0)
        } else {
            text.parse().ok()
        }
    };
    let (start, length) = match bounds.split_once(':') {
        Some((start, length)) => (number(start)?, number(length)?),
        None => (number(bounds)?, usize::MAX),
    };
    Some(items.skip(start).take(length).collect())
}
