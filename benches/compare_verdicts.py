#!/usr/bin/env python3
"""Compare shakedown's verdicts with opentide's on seeded single-field mutations.

Run it with the Python that has opentide 0.17.2. It exits 1 on any difference that
docs/validate.md does not list as deliberate.
"""

from __future__ import annotations

import argparse
import collections
import copy
import json
import multiprocessing
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import opentide
import yaml
from opentide.validation import session
from opentide.validation.issues import ValidationIssue

FIXTURES = Path(__file__).parent.parent / "fixtures/validate"
DELETE, MISSPELL, EXTEND = "<delete>", "<misspell the key>", "<add a key>"
# YAML source, so that 1.1 typing is compared too.
VALUES = [
    *("", "~", "''", "' '", "text", "y", "'yes'", "'TRUE'", "no", "true", "false", "=", "a;b"),
    *("0", "1", "-1", "5", "101", "'5'", "'5.0'", "1.0", "1.5", "017", "0x1F", "1:30", "1e3"),
    *("2026-03-02", "'2026-03-02'", "2026-03-02 10:00:00", "5m", "0s", "High", "high"),
    *("[]", "[text]", "[a, a]", "['']", "[1]", "[~]", "[[]]", "[{}]", "[a, b, c, d, e, f]"),
    *("{}", "{key: text}", "{1: text}", "{key: 1}", "T9999", "OS::Nothing", "query", "esql"),
    *("rule::1.0", "threat::1.0"),
]
# Each deliberate difference: the paths, what opentide says, and why we differ.
DELIBERATE = [
    (r"metadata\.(created|modified)", "pass", "dates must be dates"),
    (r"(configurations\.\w+\.)?status", "pass", "statuses must be declared"),
    (r"(metadata|objective\.signals\.0)\.uuid", "pass", "uuids must be version 4"),
    (r"objective\.signals(\.0)?", "pass", "an objective needs a signal"),
    (r"configurations\.(splunk|.*osquery)\.query", "pass", "a query must be text"),
    (r"severity", "vocab_unknown", "a rule may use either severity vocabulary"),
]

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Mutant:
    folder: str
    path: str
    change: str
    text: str


def paths(node: Any, here: KeyPath = ()) -> Iterator[KeyPath]:
    children = enumerate(node) if isinstance(node, list) else []
    for key, child in node.items() if isinstance(node, dict) else children:
        yield (*here, key)
        yield from paths(child, (*here, key))


def originals() -> Iterator[tuple[str, dict[str, Any], KeyPath]]:
    """Each path of each object, with only the platform block that the path is in."""
    for file in sorted((FIXTURES / "cases/every-field-clean/objects").glob("*/*.yaml")):
        whole = yaml.safe_load(file.read_text())
        for path in paths(whole):
            in_block = path[0] == "configurations" and len(path) > 1
            if in_block or file.stem == "every-field":
                body = dict(whole)
                if "configurations" in body:
                    kept = path[1] if in_block else "carbon_black_cloud"
                    body["configurations"] = {kept: whole["configurations"][kept]}
                yield file.parent.name, body, path


def mutate(rng: random.Random, original: dict[str, Any], path: KeyPath, change: str) -> str | None:
    body = copy.deepcopy(original)
    for holder in [body["metadata"], *body.get("objective", {}).get("signals", [])]:
        holder["uuid"] = str(uuid.UUID(int=rng.getrandbits(128), version=4))
    parent: Any = body
    for key in path[:-1]:
        parent = parent[key]
    key = path[-1]
    if change == DELETE:
        del parent[key]
    elif change == MISSPELL and isinstance(key, str):
        parent[key + "s"] = parent.pop(key)
    elif change == EXTEND and isinstance(parent[key], dict):
        parent[key]["extra"] = "text"
    elif change not in (MISSPELL, EXTEND):
        parent[key] = "PLACEHOLDER"
    else:
        return None
    return str(yaml.safe_dump(body, sort_keys=False)).replace("PLACEHOLDER", change)


def mutants(seed: int, values_per_path: int) -> Iterator[Mutant]:
    rng = random.Random(seed)
    for folder, body, path in originals():
        for change in [DELETE, MISSPELL, EXTEND, "~", *rng.sample(VALUES, values_per_path)]:
            # Mutants share a workspace, where a repeated uuid would hide one of them.
            if path[-1] == "uuid" and change in VALUES and change != "~":
                change = str(uuid.UUID(int=rng.getrandbits(128), version=1))[: rng.choice([9, 36])]
            if text := mutate(rng, body, path, change):
                yield Mutant(folder, ".".join(map(str, path)), change, text)


def stage(root: Path, batch: list[Mutant]) -> None:
    shutil.copytree(FIXTURES / "base", root, dirs_exist_ok=True)
    for number, mutant in enumerate(batch):
        (root / "objects" / mutant.folder / f"{number}.yaml").write_text(mutant.text)


def by_mutant(issues: list[tuple[str, str]], count: int) -> list[set[str]]:
    codes = collections.defaultdict(set)
    for file, code in issues:
        codes[Path(file).stem].add(code)
    return [codes[str(number)] for number in range(count)]


def opentide_issues(root: str) -> list[tuple[str, str]] | None:
    """In a process of its own. An exception on one object is that object's verdict."""
    os.environ["OPENTIDE_REPO_ROOT"] = root
    os.chdir(root)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    check = session._validate_work_item

    def guarded(item: Any, **options: Any) -> Any:
        try:
            issues, _ = check(item, **options)
            codes = [issue.code for issue in issues]
        except Exception:  # noqa: BLE001
            codes = ["crash"]
        file = Path(item.file_name)
        return [
            ValidationIssue(code=c, severity="error", file_path=file, message="") for c in codes
        ], []

    session._validate_work_item = guarded
    # Finding line numbers takes most of the time, and changes no verdict.
    session.attach_yaml_lines = lambda issues, *_, **__: issues
    try:
        return [(str(i.file_path), i.code) for i in session.run_validation(workers=0).issues]
    except Exception:  # noqa: BLE001
        return None


def opentide_verdicts(batch: list[Mutant]) -> list[set[str]]:
    """A crash while loading stops the whole run, so the batch is halved until it is found."""
    with tempfile.TemporaryDirectory() as root, multiprocessing.Pool(1) as pool:
        stage(Path(root), batch)
        issues = pool.apply(opentide_issues, [root])
    if issues is not None:
        return by_mutant(issues, len(batch))
    if len(batch) == 1:
        return [{"crash"}]
    half = len(batch) // 2
    return opentide_verdicts(batch[:half]) + opentide_verdicts(batch[half:])


def shakedown_verdicts(program: str, batch: list[Mutant]) -> list[set[str]]:
    data = Path(opentide.__file__).parent / "data"
    with tempfile.TemporaryDirectory() as root:
        stage(Path(root), batch)
        command = [program, "validate", "--json", "--data", str(data), root]
        report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    issues = [(issue["file_path"], issue["code"]) for issue in report["report"]["issues"]]
    return by_mutant(issues, len(batch))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shakedown", help="the binary")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--values", type=int, default=6, help="values tried at each path")
    parser.add_argument("--codes", action="store_true", help="also list differing error codes")
    args = parser.parse_args()

    # Shallow paths are the ones that crash opentide's loader; together, they are found sooner.
    everything = sorted(mutants(args.seed, args.values), key=lambda m: m.path.count(".") > 1)
    shallow = sum(mutant.path.count(".") <= 1 for mutant in everything)
    theirs = opentide_verdicts(everything[:shallow]) + opentide_verdicts(everything[shallow:])
    ours = shakedown_verdicts(args.shakedown, everything)

    tally: collections.Counter[str] = collections.Counter()
    for mutant, their, our in zip(everything, theirs, ours, strict=True):
        said = ",".join(sorted(their)) or "pass"
        reasons = (why for at, v, why in DELIBERATE if v == said and re.fullmatch(at, mutant.path))
        outcome = "same verdict" if bool(their) == bool(our) else next(reasons, "UNEXPLAINED")
        tally[outcome] += 1
        if outcome == "UNEXPLAINED" or (args.codes and their and our and their != our):
            print(f"{outcome}: {mutant.path} = {mutant.change}: opentide {said}, we {sorted(our)}")
    print(f"{len(everything)} mutations, seed {args.seed}")
    for outcome, count in tally.most_common():
        print(f"{count:6} {outcome}")
    return int(tally["UNEXPLAINED"] > 0)


if __name__ == "__main__":
    sys.exit(main())
