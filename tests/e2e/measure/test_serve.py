"""`--serve` and `--control`, with scripted servers that gpuvet starts on loopback."""

import json
import os
import shlex
import signal
import subprocess
import sys

import pytest
from changes import NIC, SMALL, Server
from chat_server import ChatServer
from harness import BINARY, environment, run, run_json, wait_for
from served import Address, processes_of

KEY = "sk-made-for-this-test"
# Other tests share the processor, so speed cannot decide.
FEW = ["--concurrency", 1, "--requests", 5, "--tolerance", "1000000%"]
CUDA_ERROR = "CUDA error: an illegal memory access was encountered"


@pytest.fixture
def address(tmp_path):
    with Address() as reserved:
        yield reserved
    assert processes_of(tmp_path) == {}


@pytest.fixture
def serving(address, tmp_path):
    """The options that start a scripted server. SERVER in `script` stands for its command."""

    def options(script="SERVER", behaviour="sound"):
        command = script.replace("SERVER", address.command(tmp_path, behaviour))
        return ["--url", address.url, "--serve", command, *FEW]

    return options


@pytest.fixture
def stray(tmp_path):
    """Shell words that leave an orphan in a session of its own, which ignores SIGTERM."""
    return f"(trap '' TERM; setsid sh -c 'sleep 600; :' {tmp_path} &);"


def test_the_start_is_timed_and_the_run_can_be_judged_again(serving, tmp_path):
    outcome = run_json("probe", *serving("sleep 0.3; SERVER"), "--save", tmp_path / "run.json")
    assert (outcome.code, outcome.alarms(), outcome.json["ready_seconds"] > 0.25) == (0, {}, True), outcome
    assert "stopped again" in outcome.one("llm-started")["summary"]
    assert run_json("probe", "--from", tmp_path / "run.json").json == outcome.json


def test_a_server_in_the_background_of_its_command_is_still_stopped(serving):
    assert run("probe", *serving("setsid SERVER &")).code == 0


def test_a_hung_server_that_ignores_sigterm_is_killed_with_its_strays(serving, stray):
    options = serving(f"{stray} trap '' TERM; SERVER", "hangs")
    outcome = run_json("probe", *options, "--timeout", "2s")
    assert (outcome.alarms(), outcome.json["launch"]["killed"]) == ({"llm-timeout": "fail"}, True), outcome


def test_a_server_that_never_listens_shows_what_it_printed(address):
    outcome = run_json("probe", "--url", address.url, "--serve", "echo loading; sleep 600", "--wait", "1s")
    assert "output: loading" in outcome.one("llm-unreachable")["evidence"]


def test_endless_output_keeps_nothing_from_ending(serving):
    assert run("probe", *serving("yes | tr -d '\\n' & SERVER")).code == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_no_process_outlives_gpuvet(serving, tmp_path, kill, number):
    options = serving(f"(setsid sh -c 'sleep 600; :' {tmp_path} &); SERVER", "hangs")
    command = ["env", "--default-signal", BINARY, "probe", *map(str, options)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment(), start_new_session=True, **pipes) as gpuvet:
        assert any("timing" in line for line in gpuvet.stderr)
        kill(gpuvet.pid, number)
        assert (gpuvet.communicate(timeout=50)[0], gpuvet.returncode) == ("", -number)
    if number == signal.SIGKILL:
        wait_for(lambda: not processes_of(tmp_path))


@pytest.mark.parametrize(
    "script, ending, advice",
    [
        ("no-such-server --port 1", "status 127", "whole path"),
        ("true", "status 0", "foreground"),
        ("sleep 600 & exit 3", "status 3", "by hand"),
        ("kill -9 $$", "status 137 (Killed)", "dmesg"),
    ],
)
def test_a_command_that_ends_is_not_waited_for(serving, script, ending, advice):
    outcome = run_json("probe", *serving(script))
    assert (outcome.code, outcome.alarms()) == (1, {"llm-exited": "fail"}), outcome
    assert ending in outcome.one("llm-exited")["summary"] and advice in outcome.one("llm-exited")["advice"]


def test_a_crash_is_explained_by_the_output(serving):
    outcome = run_json("probe", *serving(behaviour="crashes"))
    cause = outcome.one(outcome.one("llm-exited")["caused_by"])
    assert (outcome.code, cause["gate"]) == (1, "application") and CUDA_ERROR in cause["evidence"][0]
    assert {each["caused_by"] for each in outcome.json["findings"] if each != cause} <= {
        cause["id"],
        "llm-exited",
    }


@pytest.mark.parametrize(
    "script, code",
    [
        (f"echo '{CUDA_ERROR}' >&2; SERVER", 1),
        ("printf '10%%\\r\\033[31mNCCL error: unhandled system error\\033[0m\\n'; SERVER", 1),
        ("echo 'WARNING Custom allreduce is disabled because it is not supported'; SERVER", 0),
        (f"trap 'echo {CUDA_ERROR}' TERM; SERVER", 0),
    ],
)
def test_errors_in_the_output_count_until_the_server_is_stopped(serving, script, code):
    outcome = run_json("probe", *serving(script))
    assert outcome.code == code and all(name.endswith("-message") for name in outcome.alarms()), outcome


def test_a_server_that_was_there_before_is_refused(machine, tmp_path):
    with ChatServer() as other:
        options = ["--url", other.url, "--serve", f"touch {tmp_path}/started"]
        for command in (["probe"], ["check", "--active"], ["confirm"], ["rollback"]):
            outcome = machine(**SMALL).run(*command, *options, env={"GPUVET_API_KEY": KEY})
            assert outcome.code == 2 and "already answers" in outcome.err, outcome
    assert not (tmp_path / "started").exists()
    assert {headers["Authorization"] for _, headers, _ in other.seen} == {None}


def test_a_server_that_comes_later_does_not_pass_for_ours(address, tmp_path):
    options = ["--url", address.url, "--serve", f"touch {tmp_path}/started; sleep 600", *map(str, FEW)]
    with subprocess.Popen([BINARY, "probe", *options], stdout=subprocess.PIPE, text=True) as gpuvet:
        wait_for((tmp_path / "started").exists)
        with ChatServer(port=address.port):
            report, _ = gpuvet.communicate(timeout=120)
    assert gpuvet.returncode == 3 and "llm-leftover" in report


@pytest.mark.parametrize(
    "script",
    [
        f"set -x; SERVER --api-key {KEY}",
        f"SERVER --api-key='{KEY}'",
        f"SERVER --api-key first '{KEY}'",
        'SERVER --api-key "$PASSED"',
        f"HF_TOKEN={KEY} sh -c 'echo $HF_TOKEN {CUDA_ERROR}; exit 1'",
        f"echo {KEY}; exit 1",
        "echo \"args: {'api_key': ['$(printenv PASSED)']}\"; exit 1",
        f"echo ( --api-key {KEY}",
    ],
)
def test_no_output_shows_a_key_of_the_command(serving, script):
    outcome = run_json("probe", *serving(script, "echoes"), env={"PASSED": KEY})
    assert outcome.code == 1 and KEY not in outcome.out + outcome.err, outcome


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["check", "--serve", "true"], "--serve needs --url"),
        (["probe", "URL", "--control"], "--control needs --serve"),
        (["check", "URL", "--serve", " "], "the command is empty"),
        (["check", "URL", "--serve", "true", "--from", "-"], "cannot go with --from"),
        (["probe", "--serve", "true", "--from", "-"], "cannot go with --from"),
        (["probe", "URL", "--serve", "server", "--api-key", KEY], "in quotes"),
    ],
)
def test_bad_options(address, arguments, message):
    outcome = run(*(word.replace("URL", f"--url={address.url}") for word in arguments))
    assert outcome.code == 2 and message in outcome.err and KEY not in outcome.err, outcome


def test_a_redacted_report_quotes_only_known_words(machine, serving):
    outcome = machine(**SMALL).check("--redact", *serving(f"echo ann: {CUDA_ERROR}; echo bob; exit 1"))
    assert "illegal memory access" in outcome.out and "ann:" not in outcome.out and "bob" not in outcome.out
    assert (outcome.json["gates"]["runtime"], outcome.json["gates"]["application"]) == ("skipped", "fail")


def test_no_server_is_started_on_gpus_that_hang(machine, address, tmp_path):
    node = machine(devices=["l40s"], cuda={"faults": {"cuInit": "hang"}})
    outcome = node.check(
        "--active", "--deadline", "1s", "--url", address.url, "--serve", f"touch {tmp_path}/up"
    )
    assert outcome.alarms("application") == {"llm-not-started": "unknown"} and not (tmp_path / "up").exists()


def test_a_change_serves_at_each_step_and_journals_no_key(machine, serving):
    server = Server(machine(**SMALL))
    state = {"sriov": [{"device": NIC, "vfs": 2}]}
    assert server.apply(*serving(f"set -x; SERVER --api-key {KEY}", "crashes"), **state).code == 1
    assert server.plan("--check", **state).code == 1
    options = serving(f"SERVER --api-key {KEY}")
    applied = server.apply(*options, "--confirm-within", "10m", **state)
    for outcome in (applied, server.json("confirm", *options), server.rollback(*options)):
        assert "stopping the server" in outcome.err and outcome.json["problems"] == [], outcome
    journal = [path for path in (server.root / "var/lib/gpuvet").rglob("*") if path.is_file()]
    assert journal and not any(KEY.encode() in path.read_bytes() for path in journal)


@pytest.mark.incident("garbage-tokens")
@pytest.mark.parametrize(
    "script, behaviour, severity, summary",
    [
        ("SERVER", "sound", "info", "P2P does not matter"),
        ("GGML_CUDA_P2P=1 NCCL_P2P_DISABLE=0 SERVER", "garbles-with-p2p", "fail", "P2P breaks"),
        ("SERVER", "garbles", "info", "with P2P off as well"),
        ("env -u NCCL_P2P_DISABLE SERVER", "sound", "warn", "not off in all"),
        ("NCCL_P2P_DISABLE=1 SERVER", "sound", "warn", "off in the first run too"),
        ('test -z "$GPUVET_CONTROL" && SERVER', "sound", "warn", "do not compare"),
    ],
)
def test_the_control_says_whether_p2p_matters(serving, script, behaviour, severity, summary):
    finding = run_json("probe", "--control", *serving(script, behaviour)).one("llm-control")
    assert finding["severity"] == severity and summary in finding["summary"], finding


def test_the_control_reaches_containers_and_vllm(serving, tmp_path):
    note = shlex.join([sys.executable, "-Sc", "import sys; print(*sys.argv[1:])"])
    script = f"{note} docker run --rm image vllm serve model -tp 2 >>{tmp_path}/words; env >{tmp_path}/env"
    run("probe", "--control", *serving(script), env={"GGML_CUDA_P2P": "0"})
    assert (tmp_path / "words").read_text().splitlines() == [
        "docker run --rm image vllm serve model -tp 2",
        "docker run -e NCCL_P2P_DISABLE=1 -e NCCL_NVLS_ENABLE=0 --rm image"
        " vllm serve model --disable-custom-all-reduce -tp 2",
    ]
    variables = (tmp_path / "env").read_text().splitlines()
    assert "NCCL_NVLS_ENABLE=0" in variables and "GGML_CUDA_P2P=0" not in variables


def test_the_speed_of_the_control_is_compared(serving, tmp_path):
    document = run_json("probe", "--control", *serving()).json
    for milliseconds, severity, summary in [(200, "info", "P2P matters"), (50, "warn", "P2P slows")]:
        for one_run, time in ((document, 100), (document["control"], milliseconds)):
            for each in one_run["rounds"]:
                each["seconds"] = time / 1000
                each["replies"][0].update(first_token_ms=10, total_ms=time, tokens=10)
        finding = run_json("probe", "--from", "-", stdin=json.dumps(document)).one("llm-control")
        assert finding["severity"] == severity and summary in finding["summary"], finding
        assert "throughput is 100 tokens/s with P2P" in finding["summary"]
