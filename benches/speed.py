#!/usr/bin/env python3
"""Time every command, and its rivals side by side. Prints the tables of docs/performance.md.

benches/run installs the rivals and calls this. It exits 1 if a goal is missed.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from make_workspace import build

Command = list[str | Path]
FORMATS = ["human", "short", "json", "sarif", "junit", "github", "gitlab"]
SUITES = ["openwop", "opentide", "openagents"]
# Runs are repeated until they have taken this long, within these counts.
BUDGET_SECONDS, FEWEST_RUNS, MOST_RUNS = 4.0, 3, 101
CLIENTS, LOAD_SECONDS = 64, 3


@dataclass(frozen=True)
class Job:
    command: Command
    folder: Path
    status: int = 0
    prepare: Callable[[], object] = lambda: None

    def seconds(self) -> float:
        self.prepare()
        quiet = subprocess.DEVNULL
        started = time.perf_counter()
        status = subprocess.call(self.command, cwd=self.folder, stdout=quiet, stderr=quiet)
        elapsed = time.perf_counter() - started
        if status != self.status:
            sys.exit(f"{self.command[:4]} exited {status}, not {self.status}")
        return elapsed

    def peak_mib(self) -> float:
        """Through time(1), since a child of this process starts with our own peak."""
        command: Command = ["/usr/bin/time", "--format=%M", *self.command]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, check=False)
        return int(done.stderr.split()[-1]) / 1024


def medians(*jobs: Job, fewest: int = FEWEST_RUNS) -> list[float]:
    """The jobs take turns, so that a busy moment slows them all."""
    rounds: list[list[float]] = []
    while len(rounds) < fewest or (
        len(rounds) < MOST_RUNS and sum(map(sum, rounds)) < BUDGET_SECONDS
    ):
        rounds.append([job.seconds() for job in jobs])
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def shown(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def table(*headings: str) -> Callable[..., None]:
    def row(*cells: object) -> None:
        print("|", " | ".join(map(str, cells)), "|", flush=True)

    print()
    row(*headings)
    row(*["---"] * len(headings))
    return row


class Bench:
    def __init__(self, program: Path, scratch: Path, seed: int) -> None:
        self.program, self.scratch, self.seed = program, scratch, seed
        self.missed: list[str] = []

    def ours(self, folder: Path, *arguments: str | Path, status: int = 0) -> Job:
        return Job([self.program, *arguments], folder, status)

    def goal(self, name: str, met: bool) -> str:
        self.missed += [] if met else [name]
        return name if met else f"**missed:** {name}"

    def workspace(self, rules: int, legacy: int = 0) -> Path:
        root = self.scratch / f"rules-{rules}-legacy-{legacy}"
        if not root.exists():
            build(root, rules, self.seed, legacy)
        return root

    def copy(self, source: Path, name: str) -> Path:
        shutil.rmtree(self.scratch / name, ignore_errors=True)
        return Path(shutil.copytree(source, self.scratch / name))

    def rivals(self) -> None:
        row = table("Job", "shakedown", "Rival", "Its time", "Ratio", "Goal")

        def race(job: str, ours: Job, rival: str, theirs: Job, goal: int) -> None:
            mine, other = medians(ours, theirs, fewest=5)
            verdict = self.goal(f"{goal}x", other >= goal * mine)
            row(job, shown(mine), rival, shown(other), f"{other / mine:.1f}x", verdict)

        for rules, goal in [(10, 100), (1_000, 300)]:
            root = self.workspace(rules)
            theirs = Job(["opentide", "validate", "--strict"], root)
            race(
                f"validate {rules:,} rules",
                self.ours(root, "validate", "--strict"),
                "opentide",
                theirs,
                goal,
            )

        root, schema = self.workspace(10_000), self.scratch / "any.json"
        schema.write_text('{"type":"object"}')
        files = [*root.glob("objects/*/*.yaml"), *root.glob(".opentide/states/deployment/*.json")]
        theirs = Job(
            ["jsonschema-cli", "validate", schema, "-i", *(f.relative_to(root) for f in files)],
            root,
        )
        race(
            "validate 10,000 rules",
            self.ours(root, "validate", "--strict"),
            "jsonschema-cli",
            theirs,
            3,
        )
        race(
            "migrate 1,000 rules",
            self.migration(self.program, 1_000),
            "opentide",
            self.migration("opentide", 1_000),
            10,
        )

    def migration(self, program: str | Path, rules: int) -> Job:
        def fresh_copy() -> None:
            self.copy(self.workspace(rules, legacy=100), "migrating")
            os.sync()

        return Job([program, "deploy", "migrate-state"], self.scratch / "migrating", 0, fresh_copy)

    def growth(self) -> None:
        row = table("Rules", "`validate`", "For each rule", "Peak memory", "Goal")
        each = {}
        for rules in (10, 1_000, 10_000, 100_000):
            job = self.ours(self.workspace(rules), "validate", "--strict")
            [seconds], peak = medians(job), job.peak_mib()
            each[rules], goal = seconds / rules, ""
            if rules == 10_000:
                goal = self.goal("64 MiB", peak <= 64)
            if rules == 100_000:
                goal = self.goal("linear, within 25%", each[rules] <= 1.25 * each[10_000])
            row(
                f"{rules:,}", shown(seconds), f"{each[rules] * 1e6:.0f} µs", f"{peak:.0f} MiB", goal
            )

    def workspace_jobs(self, rules: int) -> Iterator[tuple[str, Job]]:
        root = self.workspace(rules)
        one = next(root.glob("objects/rules/*.yaml"))
        yield "`validate --file`", self.ours(root, "validate", "--strict", "--file", one)
        failing = self.copy(root, "failing")
        for rule in failing.glob("objects/rules/*.yaml"):
            rule.write_text(rule.read_text().replace("\ndescription:", "\ndescripton:"))
        for name in FORMATS:
            yield (
                f"every rule failing, `--format {name}`",
                self.ours(failing, "validate", "--format", name, status=1),
            )

        schemas = self.copy(self.workspace(10), "generating")
        Job(["opentide", "generate", "schemas"], schemas).seconds()
        generated = self.copy(root, "generated")
        shutil.copytree(schemas / ".opentide/schemas", generated / ".opentide/schemas")
        yield "`validate`, generated schemas present", self.ours(generated, "validate", "--strict")
        [data] = Path(shutil.which("opentide") or "").parent.parent.glob("lib/*/*/opentide/data")
        yield "`validate --data`", self.ours(root, "validate", "--strict", "--data", data)

        tenants = self.copy(root, "tenants")
        platform = tenants / ".opentide/configurations/platforms/sentinel_one.toml"
        setup = 'url = "https://s1.mock.test"\naccount_id = 1\napi_token = "none"'
        platform.write_text(
            f'{platform.read_text()}[[tenants]]\nname = "s1-emea"\n[tenants.setup]\n{setup}\n'
        )
        yield (
            "`deploy --dry-run`",
            self.ours(
                tenants,
                "deploy",
                "--dry-run",
                "--all",
                "--strategy",
                "RELEASE",
                "--skip-unconfigured",
            ),
        )
        yield "`deploy migrate-state`", self.migration(self.program, rules)

    def commands(self) -> None:
        sizes = (10, 1_000, 10_000)
        times: dict[str, list[str]] = {}
        for rules in sizes:
            for name, job in self.workspace_jobs(rules):
                times.setdefault(name, []).append(shown(*medians(job)))
        row = table("Command", *(f"{rules:,} rules" for rules in sizes))
        for name, cells in times.items():
            row(name, *cells)

    def suites(self) -> None:
        def timed(*arguments: str, fewest: int = FEWEST_RUNS) -> float:
            return medians(self.ours(self.scratch, *arguments), fewest=fewest)[0]

        row = table("Suite", "`run`", "`sabotage`", "`explore`, 400 steps", "4,000 steps")
        for suite in SUITES:
            explore = ("explore", suite, "--seed", str(self.seed), "--steps")
            once = [
                timed("sabotage", suite, fewest=1),
                timed(*explore, "400"),
                timed(*explore, "4000", fewest=1),
            ]
            row(suite, shown(timed("run", suite)), *map(shown, once))
        seconds = timed("run")
        print(
            f"\n`run`, all three suites: {shown(seconds)} (goal: {self.goal('10 s', seconds <= 10)})."
        )

    @contextlib.contextmanager
    def served(self, *arguments: str) -> Iterator[tuple[str, str, int]]:
        """A host's URL, the first credential that it prints, and its process id."""
        with subprocess.Popen(
            [self.program, "serve", *arguments], stdout=subprocess.PIPE, text=True
        ) as host:
            try:
                assert host.stdout
                url = host.stdout.readline().strip()
                keys = (
                    re.match(r'export OPENWOP_API_KEY=(.+)|owner = "(.+)"', line)
                    for line in host.stdout
                )
                key = next(filter(None, keys))
                yield url, key[1] or key[2], host.pid
            finally:
                host.terminate()

    def hosts(self) -> None:
        row = table(
            f"Host, {CLIENTS} clients", "Request", "Each second", "99th percentile", "Peak memory"
        )
        check = f'{{"name":"lint","commit_sha":"{"a" * 40}","artifact_digest":"sha256:{"b" * 64}","status":"pending"}}'
        repository = "/api/v1/repos/harbor/ledger"
        loads = [
            ("openwop", "list records", "/agents/core.conformance.channel-agent/deployments", ""),
            (
                "openwop",
                "start a run",
                "/runs",
                '{"workflowId":"conformance-agent-channel-dispatch"}',
            ),
            ("openagents", "list runs", f"{repository}/deployments", ""),
            ("openagents", "publish a check", f"{repository}/deployment-checks", check),
        ]
        for suite, name, path, body in loads:
            script = self.scratch / "request.lua"
            script.write_text(f"wrk.method, wrk.body = 'POST', '{body}'" if body else "")
            with self.served(suite) as (url, key, pid):
                headers = [
                    f"Authorization: Bearer {key}",
                    "OpenWOP-Version: 2.0",
                    "Content-Type: application/json",
                ]
                load = [
                    "wrk",
                    "--latency",
                    "-t1",
                    f"-c{CLIENTS}",
                    f"-d{LOAD_SECONDS}s",
                    f"-s{script}",
                ]
                output = subprocess.check_output(
                    [*load, *(f"-H{header}" for header in headers), url + path], text=True
                )
                output += Path(f"/proc/{pid}/status").read_text()
            if "Non-2xx" in output or "Socket errors" in output:
                sys.exit(output)
            rate, slowest, peak = (
                re.findall(rf"{label}\s+(\S+)", output)[-1]
                for label in ("Requests/sec:", " 99%", "VmHWM:")
            )
            row(suite, name, f"{float(rate):,.0f}", slowest, f"{int(peak) / 1024:.0f} MiB")


def main() -> int:
    parts = ["rivals", "growth", "commands", "suites", "hosts"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shakedown", type=Path, help="a release build")
    parser.add_argument("--seed", type=int, default=int(time.time()) % 100_000, help="default: new")
    parser.add_argument("--only", action="append", choices=parts)
    args = parser.parse_args()

    print(f"Seed {args.seed}, {os.cpu_count()} cores.")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.shakedown.resolve(), Path(scratch), args.seed)
        for part in args.only or parts:
            getattr(bench, part)()
    return int(bool(bench.missed))


if __name__ == "__main__":
    sys.exit(main())
