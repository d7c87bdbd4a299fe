//! Evaluates the three providers' conditions, which differ in vocabulary more than in grammar.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::Regex;

use super::UNKNOWN;

const MAX_DEPTH: usize = 40;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let token = r#"'(?:[^']|'')*'|"[^"]*"|/(?:[^/\\]|\\.)*/i?|\$\{\w+\}|[$A-Za-z0-9_][A-Za-z0-9_.-]*|[=!][=~]|[<>]=|&&|\|\||\S"#;
    Regex::new(&token.replace(r"\w", "[A-Za-z0-9_]")).expect("the pattern is valid")
});

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Text(String),
    /// Only the provider could tell.
    Unknown,
}

impl Value {
    pub fn of(text: &str) -> Self {
        if text.contains(UNKNOWN) {
            Self::Unknown
        } else {
            Self::Text(text.to_owned())
        }
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Null => Some(false),
            Self::Bool(value) => Some(*value),
            Self::Text(text) => Some(!text.is_empty()),
            Self::Unknown => None,
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Null => String::new(),
            Self::Bool(value) => value.to_string(),
            Self::Text(text) => text.clone(),
            Self::Unknown => UNKNOWN.into(),
        }
    }

    fn compare(&self, other: &Self, holds: impl Fn(&str, &str) -> bool) -> Self {
        if *self == Self::Unknown || *other == Self::Unknown {
            return Self::Unknown;
        }
        Self::Bool(holds(
            &self.text().to_lowercase(),
            &other.text().to_lowercase(),
        ))
    }

    fn equals(&self, other: &Self) -> Self {
        self.compare(other, |left, right| left == right)
    }

    fn is_ordered(&self, operator: &str, other: &Self) -> Self {
        let number = |value: &Self| value.text().parse::<i64>().ok();
        number(self)
            .zip(number(other))
            .map_or(Self::Unknown, |(left, right)| {
                Self::Bool(match left.cmp(&right) {
                    Ordering::Less => operator.starts_with('<'),
                    Ordering::Equal => operator.ends_with('='),
                    Ordering::Greater => operator.starts_with('>'),
                })
            })
    }

    fn matches(&self, pattern: &Self) -> Self {
        let (text, pattern) = (self.text(), pattern.text());
        let body = pattern
            .strip_prefix('/')
            .and_then(|rest| rest.rsplit_once('/'));
        match body.and_then(|(body, flags)| Regex::new(&format!("(?u{flags}){body}")).ok()) {
            Some(regex) if *self != Self::Unknown => Self::Bool(regex.is_match(&text)),
            _ => Self::Unknown,
        }
    }

    fn negated(self) -> Self {
        self.truth()
            .map_or(Self::Unknown, |truth| Self::Bool(!truth))
    }

    /// `||` if `decisive` is true, else `&&`.
    fn join(self, other: Self, decisive: bool) -> Self {
        match self.truth() {
            Some(truth) if truth == decisive => self,
            Some(_) => other,
            None if other == Self::Bool(decisive) => other,
            None => Self::Unknown,
        }
    }
}

/// `lookup` answers for names such as `github.ref` and `$CI`, and for calls such as `always()`.
pub fn evaluate(expression: &str, lookup: &dyn Fn(&str) -> Value) -> Value {
    let tokens: Vec<_> = TOKEN
        .find_iter(expression)
        .map(|token| token.as_str())
        .collect();
    let mut reader = Reader {
        tokens: &tokens,
        lookup,
    };
    let value = reader.either(0).filter(|_| reader.tokens.is_empty());
    value.unwrap_or(Value::Unknown)
}

struct Reader<'a> {
    tokens: &'a [&'a str],
    lookup: &'a dyn Fn(&str) -> Value,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<&'a str> {
        self.tokens.split_off_first().copied()
    }

    fn eat(&mut self, token: &str) -> bool {
        self.tokens.first() == Some(&token) && self.next().is_some()
    }

    fn either(&mut self, depth: usize) -> Option<Value> {
        let mut value = self.both(depth)?;
        while self.eat("||") {
            value = value.join(self.both(depth)?, true);
        }
        Some(value)
    }

    fn both(&mut self, depth: usize) -> Option<Value> {
        let mut value = self.comparison(depth)?;
        while self.eat("&&") {
            value = value.join(self.comparison(depth)?, false);
        }
        Some(value)
    }

    fn comparison(&mut self, depth: usize) -> Option<Value> {
        let left = self.operand(depth)?;
        let Some(operator) = ["==", "!=", "=~", "!~", "<", "<=", ">", ">="]
            .into_iter()
            .find(|operator| self.eat(operator))
        else {
            return Some(left);
        };
        let right = self.operand(depth)?;
        let holds = if operator.ends_with('~') {
            left.matches(&right)
        } else if operator.starts_with(['<', '>']) {
            left.is_ordered(operator, &right)
        } else {
            left.equals(&right)
        };
        Some(if operator.starts_with('!') {
            holds.negated()
        } else {
            holds
        })
    }

    fn operand(&mut self, depth: usize) -> Option<Value> {
        let token = self.next().filter(|_| depth < MAX_DEPTH)?;
        Some(match token {
            "!" => self.operand(depth + 1)?.negated(),
            "(" => self.either(depth + 1).filter(|_| self.eat(")"))?,
            "null" => Value::Null,
            "true" | "True" => Value::Bool(true),
            "false" | "False" => Value::Bool(false),
            _ if token.starts_with(['\'', '"']) => {
                Value::of(&token.get(1..token.len() - 1)?.replace("''", "'"))
            }
            _ if token.starts_with(|c: char| c == '/' || c.is_ascii_digit()) => Value::of(token),
            _ if self.eat("(") => {
                let mut arguments = Vec::new();
                while !self.eat(")") {
                    arguments.push(self.either(depth + 1)?);
                    self.eat(",");
                }
                self.call(&token.to_lowercase(), &arguments)
            }
            _ => {
                let mut name = token.to_owned();
                while self.eat("[") {
                    let key = self.either(depth + 1).filter(|_| self.eat("]"))?;
                    name = format!("{name}.{}", key.text());
                    if self.eat(".") {
                        name = format!("{name}.{}", self.next()?);
                    }
                }
                (self.lookup)(&name)
            }
        })
    }

    fn call(&self, name: &str, arguments: &[Value]) -> Value {
        let fold = |values: Vec<Value>, decisive: bool| {
            let truth = |value: Value| value.negated().negated();
            let values = values.into_iter().map(truth);
            values.fold(Value::Bool(!decisive), |all, value| {
                all.join(value, decisive)
            })
        };
        let among = |value: &Value, set: &[Value]| {
            fold(set.iter().map(|item| value.equals(item)).collect(), true)
        };
        match (name, arguments) {
            (_, []) => (self.lookup)(&format!("{name}()")),
            ("and", _) => fold(arguments.to_vec(), false),
            ("or", _) => fold(arguments.to_vec(), true),
            ("not", [value]) => value.clone().negated(),
            ("eq" | "in", [value, set @ ..]) => among(value, set),
            ("ne" | "notin", [value, set @ ..]) => among(value, set).negated(),
            ("fromjson", [list]) if list.text().starts_with('[') => list.clone(),
            ("contains", [list, item]) if list.text().starts_with('[') => {
                list.compare(item, |list, item| list.contains(&format!("\"{item}\"")))
            }
            ("contains", [text, part]) => text.compare(part, |text, part| text.contains(part)),
            ("startswith", [text, part]) => text.compare(part, |text, part| text.starts_with(part)),
            ("endswith", [text, part]) => text.compare(part, |text, part| text.ends_with(part)),
            ("format", [template, values @ ..]) => {
                let fill = |text: String, (index, value): (usize, &Value)| {
                    text.replacen(&format!("{{{index}}}"), &value.text(), 1)
                };
                Value::of(&values.iter().enumerate().fold(template.text(), fill))
            }
            _ => Value::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn truth(expression: &str) -> Option<bool> {
        let lookup = |name: &str| match name {
            "always()" => Value::Bool(true),
            "steps.deploy.outcome" => Value::of("failure"),
            "variables.STARTED" => Value::of("True"),
            "$BRANCH" => Value::of("main"),
            _ => Value::Unknown,
        };
        evaluate(expression, &lookup).truth()
    }

    #[test]
    fn each_provider_is_understood() {
        assert_eq!(
            truth("always() && steps['deploy'].outcome != 'skipped'"),
            Some(true)
        );
        assert_eq!(
            truth(r#"contains(fromJSON('["success"]'), steps.deploy.outcome)"#),
            Some(false)
        );
        assert_eq!(
            truth("and(always(), eq(variables['STARTED'], 'true'))"),
            Some(true)
        );
        assert_eq!(
            truth(r#"$BRANCH =~ /^ma/ && ($BRANCH != "main")"#),
            Some(false)
        );
    }

    #[test]
    fn an_unknown_value_decides_only_when_it_matters() {
        assert_eq!(truth("vars.ON == 'yes' && always()"), None);
        assert_eq!(truth("vars.ON == 'yes' && !always()"), Some(false));
        assert_eq!(truth("or(vars.ON, always())"), Some(true));
        assert_eq!(truth("vars.TRIES > 1"), None);
        assert_eq!(truth("10 > 9 && 2 <= 2 && !(2 < 2)"), Some(true));
        assert_eq!(truth("always() &&"), None);
    }
}
