"""Reads shakedown's reports with independent readers, and drives the HTML in Chromium."""

from __future__ import annotations

import http.server
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from junitparser import JUnitXml
from playwright.sync_api import Page, sync_playwright
from sarif import loader
from sarif_pydantic import Sarif

SHAKEDOWN = sys.argv[1]
HOSTILE = "</pre><img src=x onerror=\"document.title='run'\"><script>document.title='run'</script>"


def shakedown(status: int, *arguments: str | Path) -> str:
    environment = {**os.environ, "OPENWOP_API_KEY": "any-key"}
    done = subprocess.run(
        [SHAKEDOWN, *arguments], capture_output=True, text=True, env=environment, check=False
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def read_findings(scratch: Path) -> None:
    workspace = shutil.copytree("fixtures/validate/base", scratch / "workspace")
    rule = workspace / "objects/rules/task-from-shell.yaml"
    rule.write_text(rule.read_text().replace("tlp: clear", r'tlp: "<a> & ]]> \e \uFFFF"'))

    log = scratch / "findings.sarif"
    log.write_text(shakedown(1, "validate", workspace, "--format", "sarif"))
    Sarif.model_validate_json(log.read_text())
    [record] = loader.load_sarif_file(str(log)).get_records()
    place = (record["Code"], record["Location"], int(record["Line"]))
    assert place == ("vocab_unknown", "objects/rules/task-from-shell.yaml", 8), record

    junit = JUnitXml.fromstring(shakedown(1, "validate", workspace, "--format", "junit").encode())
    [[case]] = [list(suite) for suite in junit]
    assert case.is_failure and "<a> & ]]>" in case.result[0].message


class HostileHost(http.server.BaseHTTPRequestHandler):
    """Advertises the facet, and answers everything else with markup."""

    def do_GET(self) -> None:
        facet = {"status": "stable", "since": "2.0", "witness": "witnessable-gated"}
        discovery = {
            "protocolVersions": ["2.0"],
            "preferredVersion": "2.0",
            "fixtures": ["conformance-agent-channel-dispatch"],
            "agents": {**facet, "deployment": {"channels": ["stable"]}},
        }
        body = json.dumps(discovery if "well-known" in self.path else [{"state": HOSTILE}])
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("OpenWOP-Version", "2.0")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def read_run(scratch: Path, page: Page) -> None:
    host = http.server.ThreadingHTTPServer(("127.0.0.1", 0), HostileHost)
    threading.Thread(target=host.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{host.server_port}"
    report = json.loads(shakedown(1, "run", "openwop", "--json", "--url", url, "--report", scratch))
    totals = report["results"]["totals"]
    junit = JUnitXml.fromfile(str(scratch / "junit.xml"))
    junit.update_statistics()
    assert (junit.failures, junit.errors) == (totals["executedFail"], totals["blocked"])

    requests: list[str] = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((scratch / "report.html").as_uri())
    assert page.inner_text("h1") == "Does not conform"
    page.uncheck("input[value=blocked]")
    assert page.locator("details:visible").count() == sum(totals.values()) - totals["blocked"]
    page.fill("[type=search]", "0082.list-valid")
    page.click("details:visible summary")
    assert "<script>document.title='run'</script>" in page.inner_text("details:visible dl")
    assert page.title() != "run" and page.locator("img").count() == 0 and len(requests) == 1

    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def read_matrix(scratch: Path, page: Page) -> None:
    [matrix] = json.loads(shakedown(0, "sabotage", "openwop", "--json", "--report", scratch))[
        "suites"
    ]
    page.goto((scratch / "sabotage.html").as_uri())
    assert page.locator("tbody tr").count() == len(matrix["faults"])
    assert page.locator("td.good").count() == sum(len(row["named"]) for row in matrix["faults"])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        read_findings(Path(folder))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        read_run(Path(folder), page)
        read_matrix(Path(folder), page)
    print("SARIF, JUnit and HTML read as they should.")


if __name__ == "__main__":
    main()
