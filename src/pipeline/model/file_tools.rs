//! Programs that make, move, list and remove files.

use super::call::{Answer, Call, exit, print, print_each, succeed_if};
use super::disk::{self, Tree};
use super::outcome::Event;
use super::world::{TEMPORARY, World};

/// An archive that holds earlier ones doubles each time.
const MAX_ARCHIVE_BYTES: usize = 64 * 1024;

pub fn run(world: &mut World, program: &str, call: &Call) -> Answer {
    let first = call.arguments.first().map_or("", String::as_str);
    match program {
        "rmdir" => {
            let path = call.path(call.options("")?.operands.first()?);
            let empty = world.disk.is_folder(&path) && world.disk.tree(&path).is_empty();
            if empty {
                world.disk.remove(&path);
            }
            succeed_if(empty)
        }
        "rm" => remove(world, call),
        "cp" | "mv" | "rsync" => copy(world, program, call),
        "tar" => tar(world, call),
        "find" => find(world, call),
        "ls" => list(world, call),
        "mkdir" => {
            for path in call.options("p|parents m=")?.operands {
                world.disk.make_folder(&call.path(path));
            }
            exit(0)
        }
        "touch" => {
            for path in call
                .options("")?
                .operands
                .iter()
                .map(|path| call.path(path))
            {
                world.disk.files.entry(path).or_default();
            }
            exit(0)
        }
        "mktemp" => {
            let path = format!("{TEMPORARY}/tmp.{}", world.commands_left);
            if call.options("d|directory t p= tmpdir suffix=")?.has("d") {
                world.disk.make_folder(&path);
            } else {
                world.disk.write(&path, String::new());
            }
            print_each([path], '\n')
        }
        "dirname" => print_each(
            [if first.contains('/') {
                disk::parent(first)
            } else {
                "."
            }],
            '\n',
        ),
        "basename" if call.arguments.len() == 1 => print_each([disk::file_name(first)], '\n'),
        "realpath" | "readlink" => {
            print_each([call.path(call.options("f e m")?.operands.first()?)], '\n')
        }
        _ => None,
    }
}

fn remove(world: &mut World, call: &Call) -> Answer {
    let options = call.options("r|R|recursive f|force one-file-system preserve-root")?;
    let mut removed_all = true;
    for path in options.operands.iter().map(|path| call.path(path)) {
        world.decide_on(&path);
        if world.disk.is_folder(&path) && !options.has("r") {
            removed_all = false;
            continue;
        }
        removed_all &= options.has("f") || world.disk.exists(&path) || world.read(&path).is_some();
        if world.touches_state(&path) {
            world.record(Event::RemovedState);
        }
        world.disk.remove(&path);
    }
    succeed_if(removed_all)
}

fn copy(world: &mut World, program: &str, call: &Call) -> Answer {
    let options = call.options("r|R|recursive a|archive f|force p T delete")?;
    let (destination, sources) = options.operands.split_last()?;
    let destination = call.path(destination);
    for source in sources {
        let contents_only = source.ends_with("/.")
            || options.has("T")
            || program == "rsync" && source.ends_with('/');
        let source = call.path(source);
        world.decide_on(&format!("{source}{destination}"));
        let into = world.disk.is_folder(&destination) && !contents_only;
        let target = disk::resolve(
            &destination,
            if into { disk::file_name(&source) } else { "" },
        );
        let mut tree = world.disk.tree(&source);
        tree.extend(world.read(&source).map(|file| (String::new(), file.text)));
        if tree.is_empty() && !world.is_folder(&source) {
            // A copy from nowhere is still a copy where a replay belongs.
            if disk::below(&target, &world.state_folder()).is_some() {
                world.record(Event::CopiedState);
            }
            return exit(1);
        }
        if program == "mv" {
            world.disk.remove(&source);
        }
        if options.has("delete") {
            world.disk.remove(&target);
        }
        unpack(world, &target, tree);
    }
    exit(0)
}

fn unpack(world: &mut World, folder: &str, tree: Tree) {
    for (path, text) in tree {
        world.write(&disk::resolve(folder, &path), text);
    }
}

/// In the model an archive is a tree as JSON, as `git archive` makes it.
fn tar(world: &mut World, call: &Call) -> Answer {
    let mut arguments = call.arguments.to_vec();
    if let Some(modes) = arguments.first_mut().filter(|word| !word.starts_with('-')) {
        modes.insert(0, '-');
    }
    let call = Call {
        arguments: &arguments,
        ..call.clone()
    };
    let options = call.options("c|create x|extract z|gzip f|file= C|directory=")?;
    let folder = call.path(options.value("C").unwrap_or("."));
    let file = options
        .value("f")
        .filter(|file| *file != "-")
        .map(|file| call.path(file));
    if options.has("c") {
        let mut tree = world.disk.tree(&folder);
        let named: Vec<_> = options
            .operands
            .iter()
            .map(|path| disk::resolve(&folder, path))
            .collect();
        named
            .iter()
            .all(|path| disk::below(path, &folder).is_some())
            .then_some(())?;
        tree.retain(|path, _| {
            named
                .iter()
                .any(|name| disk::below(&format!("{folder}/{path}"), name).is_some())
        });
        let archive = serde_json::to_string(&tree)
            .ok()
            .filter(|archive| archive.len() <= MAX_ARCHIVE_BYTES)?;
        let Some(file) = file else {
            return print(archive);
        };
        world.disk.write(&file, archive);
        return succeed_if(
            named
                .iter()
                .all(|path| world.is_folder(path) || world.read(path).is_some()),
        );
    }
    let archive = match file {
        Some(file) => world.read(&file)?.text,
        None => call.input.take(),
    };
    if options.has("x") && archive.is_empty() {
        return exit(2);
    }
    let tree = serde_json::from_str(&archive)
        .ok()
        .filter(|_| options.has("x") && options.operands.is_empty())?;
    unpack(world, &folder, tree);
    exit(0)
}

fn find(world: &mut World, call: &Call) -> Answer {
    let (start, tests) = call.arguments.split_first()?;
    let (mut name, mut action) = ("*", "-print");
    let mut tests = tests.iter().map(String::as_str);
    while let Some(test) = tests.next() {
        match test {
            "-name" => name = tests.next()?,
            "-depth" => {}
            "-mindepth" | "-maxdepth" => drop(tests.next()),
            "-type" if tests.next() == Some("f") => {}
            "-delete" | "-print" | "-print0" => action = test,
            _ => return None,
        }
    }
    let folder = call.path(start);
    let mut found: Vec<_> = world.disk.tree(&folder).into_keys().collect();
    found.retain(|path| disk::matches(name, disk::file_name(path)));
    if !world.is_folder(&folder) {
        return exit(1);
    }
    if action != "-delete" {
        let paths = found
            .iter()
            .map(|path| format!("{}/{path}", start.trim_end_matches('/')));
        return print_each(paths, if action == "-print0" { '\0' } else { '\n' });
    }
    if world.touches_state(&folder) {
        world.record(Event::RemovedState);
    }
    found
        .iter()
        .for_each(|path| world.disk.remove(&format!("{folder}/{path}")));
    exit(0)
}

fn list(world: &mut World, call: &Call) -> Answer {
    let options = call.options("a A l h R 1")?;
    let path = call.path(options.operands.first().unwrap_or(&"."));
    if world.touches_state(&path) && !world.disk.exists(&path) {
        return exit(2);
    }
    print_each(world.disk.tree(&path).keys(), '\n')
}
