//! `test`, `[` and `[[`.

use regex::Regex;

use super::{Ran, Shell, arithmetic};
use crate::pipeline::model::disk;
use crate::pipeline::model::world::World;
use crate::pipeline::shell::{self, Word};

const MAX_WORDS: usize = 200;
const BINARY: [&str; 10] = [
    "=", "==", "!=", "=~", "-eq", "-ne", "-lt", "-le", "-gt", "-ge",
];

impl Shell {
    pub(super) fn extended_test(&mut self, world: &mut World, words: &[Word]) -> Ran {
        let mut expanded = Vec::new();
        for (index, word) in words.iter().enumerate() {
            let operator = index
                .checked_sub(1)
                .and_then(|before| shell::bare(&words[before]));
            let is_pattern = matches!(operator, Some("=" | "==" | "!="));
            expanded.push(if is_pattern {
                self.pattern(world, word)?
            } else {
                self.text(world, word)?
            });
        }
        Ok(self.judge(world, &expanded, true))
    }

    /// The exit status. In an `extended` test `==` matches a pattern, and numbers are expressions.
    pub(super) fn judge(&mut self, world: &mut World, words: &[String], extended: bool) -> i32 {
        world.decide_on(&words.concat());
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let mut test = Test {
            shell: self,
            world,
            rest: &words,
            extended,
        };
        let truth = (words.len() <= MAX_WORDS).then(|| test.either()).flatten();
        match truth.filter(|_| test.rest.is_empty()) {
            Some(truth) => (!truth).into(),
            None if words.is_empty() => 1,
            None => 2,
        }
    }
}

struct Test<'a, 'w> {
    shell: &'a mut Shell,
    world: &'a mut World<'w>,
    rest: &'a [&'a str],
    extended: bool,
}

impl Test<'_, '_> {
    fn eat(&mut self, spellings: &[&str]) -> bool {
        self.rest
            .first()
            .is_some_and(|word| spellings.contains(word))
            && self.rest.split_off_first().is_some()
    }

    fn either(&mut self) -> Option<bool> {
        let left = self.both()?;
        Some(if self.eat(&["||", "-o"]) {
            self.either()? || left
        } else {
            left
        })
    }

    fn both(&mut self) -> Option<bool> {
        let left = self.primary()?;
        Some(if self.eat(&["&&", "-a"]) {
            self.both()? && left
        } else {
            left
        })
    }

    fn primary(&mut self) -> Option<bool> {
        match *self.rest {
            [left, operator, right, ..] if BINARY.contains(&operator) => {
                self.rest = &self.rest[3..];
                self.binary(left, operator, right)
            }
            ["!", _, ..] => {
                self.rest = &self.rest[1..];
                self.primary().map(|truth| !truth)
            }
            ["(", _, ..] => {
                self.rest = &self.rest[1..];
                self.either().filter(|_| self.eat(&[")"]))
            }
            [operator, operand, ..] if operator.len() == 2 && operator.starts_with('-') => {
                self.rest = &self.rest[2..];
                Some(self.unary(operator, operand))
            }
            _ => self.rest.split_off_first().map(|word| !word.is_empty()),
        }
    }

    fn binary(&mut self, left: &str, operator: &str, right: &str) -> Option<bool> {
        let same = || {
            if self.extended {
                disk::matches(right, left)
            } else {
                left == right
            }
        };
        match operator {
            "=" | "==" => Some(same()),
            "!=" => Some(!same()),
            "=~" => Some(Regex::new(right).ok()?.is_match(left)),
            _ => {
                let mut number = |text: &str| match text.trim() {
                    "" if self.extended => Some(0),
                    text if self.extended => self.shell.calculate(text),
                    text => text.parse().ok(),
                };
                Some(arithmetic::apply(operator, number(left)?, number(right)?)? != 0)
            }
        }
    }

    fn unary(&mut self, operator: &str, operand: &str) -> bool {
        let path = disk::resolve(&self.shell.directory, operand);
        let file = || self.world.read(&path);
        match operator {
            "-z" => operand.is_empty(),
            "-n" => !operand.is_empty(),
            "-v" => self.shell.variables.contains_key(operand),
            _ if operand.is_empty() => false,
            "-d" => self.world.is_folder(&path),
            "-f" => file().is_some(),
            "-s" => file().is_some_and(|file| !file.text.is_empty()),
            "-e" | "-r" | "-w" | "-x" => self.world.is_folder(&path) || file().is_some(),
            _ => false,
        }
    }
}
