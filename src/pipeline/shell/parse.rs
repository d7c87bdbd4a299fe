//! The grammar of commands.

use std::rc::Rc;

use super::cursor::{Parsed, Parser, in_name};
use super::syntax::*;
use super::word::Within;
use crate::pipeline::files::Script;

const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];

pub fn parse(script: &Script) -> Parsed<Program> {
    Parser::new(script, 0).program()
}

impl Parser<'_> {
    pub fn program(mut self) -> Parsed<Program> {
        let body = self.list()?;
        if !self.rest.is_empty() {
            return self.expected("a command");
        }
        Ok(Program {
            body,
            commands: self.commands,
        })
    }

    pub fn list(&mut self) -> Parsed<List> {
        let mut list = Vec::new();
        loop {
            self.line_breaks()?;
            let closed = CLOSERS.iter().any(|closer| self.at_keyword(closer));
            if closed || self.rest.is_empty() || self.rest.starts_with([')', ';']) {
                return Ok(list);
            }
            list.push(self.chain()?);
        }
    }

    fn list_until(&mut self, closer: &str) -> Parsed<List> {
        let list = self.list()?;
        self.require(closer)?;
        Ok(list)
    }

    fn chain(&mut self) -> Parsed<Chain> {
        let mut links = vec![(Join::First, self.pipeline()?)];
        loop {
            let join = if self.eat("&&") {
                Join::And
            } else if self.eat("||") {
                Join::Or
            } else {
                break;
            };
            self.line_breaks()?;
            links.push((join, self.pipeline()?));
        }
        let background = self.eat("&");
        if !self.rest.starts_with(";;") {
            self.eat(";");
        }
        Ok(Chain { links, background })
    }

    fn pipeline(&mut self) -> Parsed<Pipeline> {
        self.keyword("time");
        let negated = self.keyword("!");
        let mut commands = Vec::new();
        loop {
            let mut command = self.nested(Self::command)?;
            let more = !self.rest.starts_with("||") && self.eat("|");
            if more && self.eat("&") {
                command.redirects.push(errors_to_output());
            }
            commands.push(command);
            if !more {
                return Ok(Pipeline { negated, commands });
            }
            self.line_breaks()?;
        }
    }

    fn command(&mut self) -> Parsed<Command> {
        self.blanks();
        let (place, mut redirects) = (self.place(), Vec::new());
        let form = match self.compound()? {
            Some(form) => form,
            None => self.simple(&mut redirects)?,
        };
        while self.redirect(&mut redirects)? {}
        Ok(Command {
            form,
            redirects,
            place,
        })
    }

    fn compound(&mut self) -> Parsed<Option<Form>> {
        Ok(Some(if self.eat("((") {
            Form::Arithmetic(self.arithmetic()?)
        } else if self.eat("(") {
            Form::Subshell(self.list_until(")")?)
        } else if self.keyword("{") {
            Form::Group(self.list_until("}")?)
        } else if self.keyword("[[") {
            self.test()?
        } else if self.keyword("if") {
            self.conditional()?
        } else if self.at_keyword("while") || self.at_keyword("until") {
            let until = self.advance("until".len()) == "until";
            Form::While {
                until,
                test: self.list()?,
                body: self.loop_body()?,
            }
        } else if self.keyword("for") {
            self.for_loop()?
        } else if self.keyword("case") {
            self.case()?
        } else {
            return self.function();
        }))
    }

    fn function(&mut self) -> Parsed<Option<Form>> {
        let announced = self.keyword("function");
        self.blanks();
        let in_name = |c: char| c.is_alphanumeric() || "_-:.".contains(c);
        let after = self.rest.trim_start_matches(in_name);
        if after.len() == self.rest.len()
            || !(announced || after.trim_start_matches(' ').starts_with('('))
        {
            return Ok(None);
        }
        let name = self.take_while(in_name).to_owned();
        self.blanks();
        if self.eat("(") {
            self.blanks();
            self.require(")")?;
        }
        self.line_breaks()?;
        Ok(Some(Form::Function(
            name,
            Rc::new(self.nested(Self::command)?),
        )))
    }

    fn conditional(&mut self) -> Parsed<Form> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.keyword("elif") {
            branches.push((self.list_until("then")?, self.list()?));
        }
        let otherwise = if self.keyword("else") {
            self.list()?
        } else {
            Vec::new()
        };
        self.require("fi")?;
        Ok(Form::If(branches, otherwise))
    }

    fn loop_body(&mut self) -> Parsed<List> {
        self.blanks();
        self.eat(";");
        self.line_breaks()?;
        self.require("do")?;
        self.list_until("done")
    }

    fn for_loop(&mut self) -> Parsed<Form> {
        self.blanks();
        if self.eat("((") {
            return Ok(Form::Count(self.arithmetic()?, self.loop_body()?));
        }
        let name = self.name().to_owned();
        let mut words = self.keyword("in").then(Vec::new);
        while let Some(words) = &mut words
            && let Some(word) = self.next_word()?
        {
            words.push(word);
        }
        Ok(Form::For {
            name,
            words,
            body: self.loop_body()?,
        })
    }

    fn case(&mut self) -> Parsed<Form> {
        let subject = self.required_word()?;
        self.line_breaks()?;
        self.require("in")?;
        let mut arms = Vec::new();
        loop {
            self.line_breaks()?;
            if self.keyword("esac") {
                return Ok(Form::Case(subject, arms));
            }
            self.eat("(");
            let mut patterns = Vec::new();
            while patterns.is_empty() || self.eat("|") {
                patterns.push(self.required_word()?);
                self.blanks();
            }
            self.require(")")?;
            arms.push((patterns, self.list()?));
            self.eat(";;");
        }
    }

    fn test(&mut self) -> Parsed<Form> {
        let mut words: Vec<Word> = Vec::new();
        loop {
            self.line_breaks()?;
            if self.keyword("]]") {
                return Ok(Form::Test(words));
            }
            let operators = ["&&", "||", "(", ")", "<", ">"];
            words.push(if words.last().and_then(|word| bare(word)) == Some("=~") {
                self.parts(Within::Pattern)?
            } else if let Some(operator) = operators.into_iter().find(|operator| self.eat(operator))
            {
                plain(operator)
            } else {
                self.required_word()?
            });
        }
    }

    fn simple(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<Form> {
        let (start, place) = (self.rest, self.place());
        let (mut assignments, mut words) = (Vec::new(), Vec::<Word>::new());
        loop {
            while self.redirect(redirects)? {}
            let declares =
                |word: &Word| bare(word).is_some_and(|name| DECLARATIONS.contains(&name));
            if words.first().is_none_or(declares)
                && let Some(assignment) = self.assignment()?
            {
                assignments.push(assignment);
            } else if let Some(word) = self.next_word()? {
                words.push(word);
            } else {
                break;
            }
        }
        if assignments.is_empty() && words.is_empty() && redirects.is_empty() {
            return self.expected("a command");
        }
        let written = &start[..start.len() - self.rest.len()];
        let spoken = shlex::split(&written.replace("\\\n", ""))
            .map_or_else(|| written.to_owned(), |words| words.join(" "));
        self.commands.push((place, spoken));
        Ok(Form::Simple(assignments, words))
    }

    fn assignment(&mut self) -> Parsed<Option<Assignment>> {
        let after = self.rest.trim_start_matches(in_name);
        if after.len() == self.rest.len() || !(after.starts_with('=') || after.starts_with("+=")) {
            return Ok(None);
        }
        let (name, append) = (self.name().to_owned(), self.eat("+"));
        self.require("=")?;
        if !self.eat("(") {
            let value = Assigned::One(self.parts(Within::Command)?);
            return Ok(Some(Assignment {
                name,
                append,
                value,
            }));
        }
        let mut items = Vec::new();
        loop {
            self.line_breaks()?;
            if self.eat(")") {
                return Ok(Some(Assignment {
                    name,
                    append,
                    value: Assigned::Array(items),
                }));
            }
            items.push(self.required_word()?);
        }
    }

    fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<bool> {
        const OPERATORS: [&str; 11] = [
            "&>>", "&>", "<<<", "<<-", "<<", "<&", "<", ">>", ">&", ">|", ">",
        ];
        self.blanks();
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let operator = OPERATORS
            .into_iter()
            .find(|operator| after.starts_with(operator));
        let Some(operator) =
            operator.filter(|_| !after.starts_with("<(") && !after.starts_with(">("))
        else {
            return Ok(false);
        };
        let number = self.advance(self.rest.len() - after.len()).parse();
        self.advance(operator.len());
        let mut word = self.required_word()?;
        let target = match operator {
            "<" => Target::Read(word),
            "<&" | ">&" => Target::Duplicate(word),
            "<<<" => {
                word.extend(plain("\n"));
                Target::Text(Rc::new(word.into()))
            }
            "<<" | "<<-" => Target::Text(self.await_document(&word, operator == "<<-")),
            _ => Target::Write {
                path: word,
                append: operator.ends_with(">>"),
            },
        };
        let descriptor = number.unwrap_or(u32::from(!operator.starts_with('<')));
        redirects.push(Redirect { descriptor, target });
        redirects.extend(operator.starts_with('&').then(errors_to_output));
        Ok(true)
    }

    fn next_word(&mut self) -> Parsed<Option<Word>> {
        self.blanks();
        Ok(Some(self.parts(Within::Command)?).filter(|word| !word.is_empty()))
    }

    fn required_word(&mut self) -> Parsed<Word> {
        self.next_word()?
            .map_or_else(|| self.expected("a word"), Ok)
    }
}

fn plain(text: &str) -> Word {
    vec![Part {
        piece: Piece::Text(text.to_owned()),
        quoted: false,
    }]
}

fn errors_to_output() -> Redirect {
    Redirect {
        descriptor: 2,
        target: Target::Duplicate(plain("1")),
    }
}
