//! Programs that turn text into text.

use regex::{NoExpand, Regex};

use super::call::{Answer, Call, Reply, exit, print, print_each};
use super::sample;
use super::world::World;
use crate::pipeline::UNKNOWN;
use crate::pipeline::shell::unescape;

const MAX_SEQUENCE: usize = 10_000;

pub fn run(world: &mut World, program: &str, call: &Call) -> Answer {
    match program {
        "cat" => input(world, call, &call.options("")?.operands).map_or(exit(1), print),
        "tee" => tee(world, call),
        "grep" => grep(world, call),
        "head" | "tail" | "sort" | "uniq" => reorder(world, program, call),
        "tr" => translate(call),
        "wc" => {
            let options = call.options("l|lines c|bytes")?;
            let text = input(world, call, &options.operands)?;
            let count = if options.has("l") {
                text.matches('\n').count()
            } else {
                text.len()
            };
            if text.contains(UNKNOWN) {
                print(UNKNOWN)
            } else {
                print_each([count.to_string()], '\n')
            }
        }
        "seq" => {
            world.decide_on(&call.arguments.concat());
            let bounds: Vec<usize> = call
                .arguments
                .iter()
                .map(|word| word.parse().ok())
                .collect::<Option<_>>()?;
            let ([first @ .., last], 1..=2) = (&bounds[..], bounds.len()) else {
                return None;
            };
            let numbers = first.first().copied().unwrap_or(1)..=*last;
            print_each(
                numbers.take(MAX_SEQUENCE).map(|number| number.to_string()),
                '\n',
            )
        }
        "sed" if let Some(substitution) = Substitution::of(call) => {
            substitution.apply(&call.input.take())
        }
        // Taken to pass their input on, in a form that is not known.
        "awk" | "base64" | "cut" | "jq" | "paste" | "sed"
            if !call.arguments.iter().any(|word| word.starts_with("-i")) =>
        {
            let text = call.input.take();
            if text.is_empty()
                && call
                    .arguments
                    .iter()
                    .any(|word| world.disk.exists(&call.path(word)))
            {
                return None;
            }
            print(format!("{UNKNOWN}{text}"))
        }
        _ => None,
    }
}

/// A `sed` that makes one plain substitution in its standard input, such as `s/^/--file=/`.
struct Substitution<'a> {
    regex: Regex,
    replacement: &'a str,
    /// 0 for every match.
    limit: usize,
    end: char,
}

impl<'a> Substitution<'a> {
    fn of(call: &'a Call) -> Option<Self> {
        let options = call.options("z|null-data e")?;
        let [script] = options.operands[..] else {
            return None;
        };
        let mut rest = script.strip_prefix('s')?.chars();
        let delimiter = rest.next()?;
        let [pattern, replacement, flags @ ("" | "g")] =
            rest.as_str().split(delimiter).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let plain = !pattern.contains(['\\', '(', '|', '+', '?', '{'])
            && !replacement.contains(['\\', '&']);
        Some(Self {
            regex: Regex::new(&format!("(?s){pattern}"))
                .ok()
                .filter(|_| plain && script.len() <= 200)?,
            replacement,
            limit: flags.is_empty().into(),
            end: if options.has("z") { '\0' } else { '\n' },
        })
    }

    fn apply(&self, text: &str) -> Answer {
        let edit = |line| {
            self.regex
                .replacen(line, self.limit, NoExpand(self.replacement))
        };
        print_each(text.split_terminator(self.end).map(edit), self.end)
    }
}

/// The files, or else standard input. `None` if a file is missing.
fn input(world: &World, call: &Call, files: &[&str]) -> Option<String> {
    let read = |file: &&str| match *file {
        "-" => Some(call.input.take()),
        file if file.contains(UNKNOWN) => Some(UNKNOWN.into()),
        file => world.read(&call.path(file)).map(|file| file.text),
    };
    if files.is_empty() { &["-"] } else { files }
        .iter()
        .map(read)
        .collect()
}

fn tee(world: &mut World, call: &Call) -> Answer {
    let (options, text) = (call.options("a|append")?, call.input.take());
    for path in options.operands.iter().map(|path| call.path(path)) {
        let kept = world.disk.files.get(&path).filter(|_| options.has("a"));
        world.write(&path, kept.cloned().unwrap_or_default() + &text);
    }
    let errors = if options.operands.contains(&"/dev/stderr") {
        text.clone()
    } else {
        String::new()
    };
    Some(Reply {
        output: text,
        errors,
        ..Reply::default()
    })
}

fn grep(world: &mut World, call: &Call) -> Answer {
    let options = call.options(
        "v|invert-match E|extended-regexp F|fixed-strings i|ignore-case z|null-data c|count s a e=",
    )?;
    let mut operands = &options.operands[..];
    let pattern = options
        .value("e")
        .or_else(|| operands.split_off_first().copied())?;
    if !options.has("E") && !options.has("F") && pattern.contains(['(', '|', '+', '?', '{']) {
        return None;
    }
    let pattern = if options.has("F") {
        regex::escape(pattern)
    } else {
        pattern.to_owned()
    };
    let regex = Regex::new(&format!(
        "(?s{}){pattern}",
        if options.has("i") { "i" } else { "" }
    ))
    .ok()?;
    let Some(text) = input(world, call, operands) else {
        return exit(2);
    };
    let end = if options.has("z") { '\0' } else { '\n' };
    let found: Vec<_> = text
        .split_terminator(end)
        .filter(|line| regex.is_match(line) != options.has("v"))
        .collect();
    if found.is_empty() {
        world.decide_on(&format!("{pattern}{text}"));
    }
    let reply = match () {
        () if options.has("q") => exit(0),
        () if options.has("c") => print_each([found.len().to_string()], '\n'),
        () => print_each(&found, end),
    };
    Some(Reply {
        status: found.is_empty().into(),
        ..reply?
    })
}

fn reorder(world: &World, program: &str, call: &Call) -> Answer {
    let options = call.options("n|lines= z|zero-terminated u|unique")?;
    let Some(text) = input(world, call, &options.operands) else {
        return exit(1);
    };
    let end = if options.has("z") { '\0' } else { '\n' };
    let mut lines: Vec<_> = text.split_terminator(end).collect();
    let count: usize = options
        .value("n")
        .map_or(Some(10), |count| count.parse().ok())?;
    let from_start = options
        .value("n")
        .is_some_and(|count| count.starts_with('+'));
    if matches!(program, "head" | "tail") && !from_start {
        // A deploy of enough rules logs more ids than any count keeps.
        lines.retain(|line| !line.contains(sample::RECORDED));
    }
    match program {
        "tail" if from_start => drop(lines.drain(..lines.len().min(count.saturating_sub(1)))),
        "head" => lines.truncate(count),
        "tail" => drop(lines.drain(..lines.len().saturating_sub(count))),
        "sort" => lines.sort_unstable(),
        _ => {}
    }
    if program == "uniq" || options.has("u") {
        lines.dedup();
    }
    print_each(lines, end)
}

fn translate(call: &Call) -> Answer {
    let options = call.options("d|delete c")?;
    let sets: Vec<_> = options.operands.iter().map(|set| unescape(set)).collect();
    let (text, single) = (
        call.input.take(),
        sets.iter().all(|set| set.chars().count() == 1),
    );
    print(match &sets[..] {
        [from] if single && options.has("c") => text.matches(from.as_str()).collect(),
        [from] if single => text.replace(from, ""),
        [from, to] if single && !options.has("c") => text.replace(from, to),
        _ => format!("{UNKNOWN}{text}"),
    })
}
