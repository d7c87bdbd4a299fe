//! Simple commands: assignments, declarations and calls of functions.

use std::collections::BTreeMap;

use super::{Jump, Ran, Shell, Values, expand};
use crate::pipeline::UNKNOWN;
use crate::pipeline::model::world::World;
use crate::pipeline::shell::{self, Assigned, Assignment};

impl Shell {
    pub(super) fn simple(
        &mut self,
        world: &mut World,
        assignments: &[Assignment],
        words: &[String],
    ) -> Ran {
        let place = world.place;
        let names = assignments
            .iter()
            .map(|assignment| assignment.name.as_str());
        let declares = words
            .first()
            .is_some_and(|name| shell::DECLARATIONS.contains(&name.as_str()));
        let before: BTreeMap<_, _> = names
            .clone()
            .map(|name| (name.to_owned(), self.variables.get(name).cloned()))
            .collect();
        for assignment in assignments {
            self.assign(world, assignment)?;
        }
        if words.is_empty() {
            return Ok(self.substituted);
        }
        if declares {
            self.declare(words, before);
            return Ok(0);
        }
        let lent: Vec<_> = names
            .filter(|name| self.exported.insert((*name).to_owned()))
            .collect();
        world.place = place;
        let ran = self.invoke(world, words);
        self.exported.retain(|name| !lent.contains(&name.as_str()));
        self.restore(before);
        ran
    }

    fn assign(
        &mut self,
        world: &mut World,
        Assignment {
            name,
            append,
            value,
        }: &Assignment,
    ) -> Ran<()> {
        let mut values = self
            .variables
            .get(name)
            .filter(|_| *append)
            .cloned()
            .unwrap_or_default();
        match value {
            Assigned::One(word) if self.integers.contains(name) => {
                let sum = format!(
                    "{}+({})",
                    values.first().map_or("0", String::as_str),
                    self.text(world, word)?
                );
                values = vec![
                    self.calculate(&sum)
                        .map_or(UNKNOWN.into(), |number| number.to_string()),
                ];
            }
            Assigned::One(word) => values = vec![values.concat() + &self.text(world, word)?],
            Assigned::Array(words) => values.extend(self.fields(world, words)?),
        }
        expand::bound(world, values.iter().map(|value| value.len() + 1).sum())?;
        self.variables.insert(name.clone(), values);
        Ok(())
    }

    fn restore(&mut self, earlier: BTreeMap<String, Option<Values>>) {
        for (name, values) in earlier {
            match values {
                Some(values) => self.variables.insert(name, values),
                None => self.variables.remove(&name),
            };
        }
    }

    fn invoke(&mut self, world: &mut World, words: &[String]) -> Ran {
        let Some(body) = self.functions.get(&words[0]).cloned() else {
            return self.builtin(world, words);
        };
        let arguments = std::mem::replace(&mut self.arguments, words[1..].to_vec());
        let outer_trap = if self.has("errtrace") {
            None
        } else {
            self.traps.remove_entry("ERR")
        };
        self.hidden.push(BTreeMap::new());
        let status = match self.command(world, &body) {
            Err(Jump::Return(status)) => status,
            ran => ran?,
        };
        let hidden = self.hidden.pop().unwrap_or_default();
        self.integers.retain(|name| !hidden.contains_key(name));
        self.restore(hidden);
        self.traps.extend(outer_trap);
        self.arguments = arguments;
        Ok(status)
    }
}
