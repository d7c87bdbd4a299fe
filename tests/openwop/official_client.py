"""Drives the reference host with the official client. Usage: official_client.py URL"""

import os
import sys
import threading
import uuid
from typing import Any

from openwop_client import (  # type: ignore[import-untyped, import-not-found, unused-ignore]
    AgentDeployment,
    AgentDeploymentTransition,
    CreateRunRequest,
    ForkRunRequest,
    OpenwopClient,
    ResolveInterruptRequest,
    WopError,
)

AGENT = "core.conformance.channel-agent"
GATED_AGENT = "shakedown.gated-agent"
FIXTURE = "conformance-agent-channel-dispatch"

client = OpenwopClient(sys.argv[1], os.environ["OPENWOP_API_KEY"])


def move(agent: str, transition: Any, **fields: Any) -> AgentDeployment:
    body = AgentDeploymentTransition(version="1.1.0", transition=transition, **fields)
    return client.agents_transition_deployment(agent, body, idempotency_key=str(uuid.uuid4()))


def states(agent: str) -> list[str]:
    return [record.state for record in client.agents_list_deployments(agent) or []]


def pin(run_id: str) -> str:
    events = client.runs_poll_events(run_id, timeout_seconds=1).events
    started = next(event for event in events if event.type == "agent.invocation-started")
    return str(started.payload["resolvedAgentVersion"])


def dispatch() -> str:
    return str(client.runs_create(CreateRunRequest(workflowId=FIXTURE)).runId)


def check_discovery() -> None:
    assert "agents" in client.discovery_capabilities().families
    assert client.host_effect_seams().seams == []
    assert client.agents_list_deployments("no.such-agent") is None


def check_lifecycle() -> None:
    assert states(AGENT) == ["active", "draft"]
    before = dispatch()
    try:
        move(AGENT, "pause")
    except WopError as error:
        assert error.envelope and error.envelope.error == "deployment_state_conflict"
    else:
        raise AssertionError("a draft was paused")
    assert move(AGENT, "promote").state == "test"
    assert move(AGENT, "promote", toState="staged").state == "staged"
    assert move(AGENT, "promote", channel="stable", canaryPercent=25).canaryPercent == 25
    move(AGENT, "adjust-canary", canaryPercent=100)
    assert pin(dispatch()) == "1.1.0"
    assert pin(client.runs_fork(before, ForkRunRequest(fromSeq=0, mode="replay")).runId) == "1.0.0"
    assert move(AGENT, "rollback", reason="test").rollbackPointer == "1.0.0"
    assert client.runs_get(before).status == "completed"
    assert [event.type for event in client.runs_events(before)][-1] == "run.completed"


def check_eval() -> None:
    request = CreateRunRequest(mode="eval", agentId=AGENT, evalSuiteRef="shakedown-eval-passing")
    summary = client.runs_eval_summary(client.runs_create(request).runId)
    assert summary and summary.passed


def check_approval() -> None:
    # This client drops transitionRunId, so the waiting run is found in the list.
    assert [move(GATED_AGENT, "promote").state for _ in range(3)] == [
        "test",
        "staged",
        "staged",
    ]
    listed = client.runs_list(status="waiting-approval")
    assert listed
    (run,) = listed.runs
    answer = ResolveInterruptRequest(resumeValue={"action": "accept"})
    approve = threading.Thread(
        target=client.interrupts_resolve_by_run,
        args=(run.runId, run.currentNodeId, answer),
    )
    streamed = []
    for event in client.runs_events(run.runId):
        streamed.append(event.type)
        if event.type == "interrupt.requested":
            approve.start()
    approve.join()
    assert streamed[-2:] == ["deployment.promoted", "run.completed"]
    assert states(GATED_AGENT)[1] == "active"


for check in (check_discovery, check_lifecycle, check_eval, check_approval):
    check()
    print(f"ok {check.__name__}")
