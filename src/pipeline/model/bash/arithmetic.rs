//! `$((...))`.

use std::sync::LazyLock;

use regex::Regex;

use super::Shell;
use crate::pipeline::UNKNOWN;
use crate::pipeline::model::world::World;

const MAX_TOKENS: usize = 200;
/// From the loosest binding to the tightest.
const LEVELS: [&[&str]; 7] = [
    &["||"],
    &["&&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["+", "-"],
    &["*", "/", "%"],
    &["**"],
];
const ASSIGNMENTS: [&str; 6] = ["++", "--", "=", "+=", "-=", "*="];

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[A-Za-z0-9_]+|\+\+|--|\*\*|&&|\|\||[-+*=!<>]=|[^ \t\n]")
        .expect("the pattern is valid")
});

impl Shell {
    /// `None` if the value is not known.
    pub(super) fn calculate(&mut self, expression: &str) -> Option<i64> {
        if let Ok(number) = expression.parse() {
            return Some(number);
        }
        let tokens: Vec<_> = TOKEN
            .find_iter(expression)
            .map(|token| token.as_str())
            .collect();
        let mut rest = Some(&tokens[..]).filter(|tokens| tokens.len() <= MAX_TOKENS)?;
        self.choice(&mut rest).filter(|_| rest.is_empty())
    }

    pub(super) fn holds(&mut self, world: &mut World, expression: &str) -> bool {
        let value = self.calculate(expression);
        if value.is_none() {
            world.decide_on(&UNKNOWN.to_string());
        }
        value != Some(0)
    }

    /// `test ? one : other`. Both are worked out, so an assignment in either is not followed.
    fn choice(&mut self, tokens: &mut &[&str]) -> Option<i64> {
        let test = self.binary(tokens, 0)?;
        let Some(rest) = tokens.strip_prefix(&["?"]) else {
            return Some(test);
        };
        *tokens =
            Some(rest).filter(|rest| !rest.iter().any(|token| ASSIGNMENTS.contains(token)))?;
        let one = self
            .choice(tokens)
            .filter(|_| tokens.split_off_first() == Some(&":"))?;
        let other = self.choice(tokens)?;
        Some(if test != 0 { one } else { other })
    }

    fn binary(&mut self, tokens: &mut &[&str], loosest: usize) -> Option<i64> {
        let mut left = self.unary(tokens)?;
        while let Some(&operator) = tokens.first()
            && let Some(level) =
                (loosest..LEVELS.len()).find(|level| LEVELS[*level].contains(&operator))
        {
            tokens.split_off_first();
            left = apply(operator, left, self.binary(tokens, level + 1)?)?;
        }
        Some(left)
    }

    fn unary(&mut self, tokens: &mut &[&str]) -> Option<i64> {
        match *tokens.split_off_first()? {
            "!" => Some((self.unary(tokens)? == 0).into()),
            "-" => self.unary(tokens)?.checked_neg(),
            "(" => self
                .choice(tokens)
                .filter(|_| tokens.split_off_first() == Some(&")")),
            step @ ("++" | "--") => self.update(tokens.split_off_first()?, &step[1..], 1),
            number if number.starts_with(|c: char| c.is_ascii_digit()) => number.parse().ok(),
            name => {
                let assigns = |operator: &&&str| ASSIGNMENTS.contains(operator);
                let Some(&operator) = tokens.first().filter(assigns) else {
                    return self.number(name);
                };
                tokens.split_off_first();
                if operator.ends_with('=') {
                    let value = self.choice(tokens)?;
                    return self.update(name, &operator[..1], value);
                }
                let before = self.number(name);
                self.update(name, &operator[..1], 1).and(before)
            }
        }
    }

    fn number(&self, name: &str) -> Option<i64> {
        match self.get(name).unwrap_or_default().trim() {
            _ if name == "SECONDS"
                || !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') =>
            {
                None
            }
            "" => Some(0),
            value => value.parse().ok(),
        }
    }

    fn update(&mut self, name: &str, operator: &str, operand: i64) -> Option<i64> {
        let value = if operator == "=" {
            operand
        } else {
            apply(operator, self.number(name)?, operand)?
        };
        self.set(name, value.to_string());
        Some(value)
    }
}

pub fn apply(operator: &str, left: i64, right: i64) -> Option<i64> {
    let truth = match operator {
        "+" => return left.checked_add(right),
        "-" => return left.checked_sub(right),
        "*" => return left.checked_mul(right),
        "/" => return left.checked_div(right),
        "%" => return left.checked_rem(right),
        "**" => return left.checked_pow(right.try_into().ok()?),
        "||" => left != 0 || right != 0,
        "&&" => left != 0 && right != 0,
        "==" | "-eq" => left == right,
        "!=" | "-ne" => left != right,
        "<" | "-lt" => left < right,
        "<=" | "-le" => left <= right,
        ">" | "-gt" => left > right,
        ">=" | "-ge" => left >= right,
        _ => return None,
    };
    Some(truth.into())
}
