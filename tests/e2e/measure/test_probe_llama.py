"""`probe` against a real llama-server, with a model whose answer is known from its weights."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, PROJECT, run_json
from served import Address, processes_of

SENTENCE = "Seven quiet herons waded past the old mill before anyone woke"
OTHER_SENTENCE = "Seven quiet herons waded before the old mill past anyone woke"
KEY = "a-key-made-for-this-test"


@pytest.fixture(scope="module")
def conda():
    if not shutil.which("micromamba"):
        reason = "llama-server comes from conda-forge, which needs micromamba"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    script = 'source scripts/lib/conda.sh && conda_prefix "llama.cpp=9222=cpu*" gguf=0.17'
    return Path(subprocess.check_output(["bash", "-c", script], cwd=PROJECT, text=True).strip())


def llama_command(conda, folder, sentence, port, context=16384):
    model = folder / "tiny.gguf"
    subprocess.check_call([conda / "bin/python", PROJECT / "tests/support/tiny_model.py", model, sentence])
    command = [conda / "bin/llama-server", "--model", model, "--alias", "tiny", "--api-key", KEY, "--offline"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--threads", "1", "--parallel", "4"]
    command += ["--ctx-size", str(4 * context)]  # This model needs a token for every letter.
    return list(map(str, command))


@contextlib.contextmanager
def llama_server(conda, folder, sentence):
    """Yields before the server is ready, since waiting for that is gpuvet's job."""
    with Address() as address, open(folder / "server.log", "a") as log:
        with subprocess.Popen(
            llama_command(conda, folder, sentence, address.port), stdout=log, stderr=log
        ) as server:
            try:
                yield address.url
            finally:
                server.kill()


def test_a_real_server_passes_against_its_baseline_until_the_weights_change(conda, tmp_path):
    def probe(url, *arguments, key=KEY):
        return run_json("probe", "--url", url, *arguments, env={"GPUVET_API_KEY": key}, timeout=300)

    baseline = tmp_path / "baseline.json"
    # Other tests share the processor, so speed is compared but cannot fail.
    against_baseline = ["--baseline", baseline, "--tolerance", "1000000%"]
    with llama_server(conda, tmp_path, SENTENCE) as url:
        first = probe(url, "--model", "tiny", "--save", baseline)
        assert [answer["reply"]["text"].strip() for answer in first.json["answers"]] == [SENTENCE] * 4, first
        assert first.alarms() == {"llm-answer": "fail"}, "with nothing to vouch for it, this model is wrong"
        replies = [reply for each in first.json["rounds"] for reply in each["replies"]]
        assert [(reply["tokens"], reply["tokens_estimated"]) for reply in replies] == [(12, False)] * 40

        again = probe(url, *against_baseline)
        assert (again.code, again.json["status"], again.json["error_rate"]) == (0, "pass", 0), again
        assert len(again.json["comparison"]) == 7
        assert probe(url, "--model", "large").alarms() == {"llm-model": "fail"}
        assert "401" in probe(url, key="another-key").one("llm-http")["summary"]
        assert "--long-words" in probe(url, "--long-words", 4000).one("llm-http")["advice"]

    with llama_server(conda, tmp_path, OTHER_SENTENCE) as url:
        changed = probe(url, *against_baseline)
    assert (changed.code, changed.alarms()) == (1, {"llm-answer": "fail"}), changed
    assert "waded before" in changed.one("llm-answer")["evidence"][0]


@pytest.fixture
def four_gates(conda, machine, tmp_path):
    """A simulated node, and the arguments that make `check` serve a model that knows every answer."""
    with Address() as address:
        command = llama_command(conda, tmp_path, "Paris 42 yellow Marigold", address.port, context=1024)
        node = machine(devices=[{"model": "switch", "devices": ["l40s", "l40s"]}])
        yield node, ["check", "--active", "--serve", shlex.join(command), "--url", address.url]


def test_one_run_gives_four_verdicts_and_leaves_no_process(four_gates, tmp_path):
    node, arguments = four_gates
    outcome = node.json(*arguments, timeout=300)
    assert outcome.json["gates"] == dict.fromkeys(
        ["platform", "driver", "runtime", "application"], "pass"
    ), outcome
    assert "stopped again" in outcome.one("llm-started")["summary"]
    assert "its context is short" in outcome.one("llm-fit")["summary"]
    assert KEY not in outcome.out + outcome.err and processes_of(tmp_path) == {}


@pytest.mark.parametrize("mishap", ["Ctrl-C", "hang"])
def test_a_real_server_is_stopped_after_a_mishap(four_gates, tmp_path, mishap):
    node, arguments = four_gates
    with node.start(BINARY, *arguments, "--requests", 10000, "--timeout", "5s") as gpuvet:
        assert any("timing" in line for line in gpuvet.stderr)
        if mishap == "hang":
            (server,) = (pid for pid, name in processes_of(tmp_path).items() if name == "llama-server")
            os.kill(server, signal.SIGSTOP)
        else:
            gpuvet.send_signal(signal.SIGINT)
        report, _ = gpuvet.communicate(timeout=120)
    assert (gpuvet.returncode, "llm-timeout" in report) == (
        (1, True) if mishap == "hang" else (-signal.SIGINT, False)
    )
    assert processes_of(tmp_path) == {}
