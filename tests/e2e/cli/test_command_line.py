"""Usage, terminal output and the generated manual."""

import os
import pty
import re
import subprocess

import pytest

from chat_server import ChatServer
from harness import BINARY, PROJECT, environment, run, run_json


def on_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    env = {**environment(), "TERM": "xterm", "NO_COLOR": "", **variables}
    subprocess.run([BINARY, *arguments], stdout=theirs, env=env, check=True)
    return os.read(ours, 1 << 16).decode()


def test_colour_only_on_a_terminal():
    assert "\x1b[" in on_terminal("demo")
    assert (
        "\x1b" not in on_terminal("demo", NO_COLOR="1") + on_terminal("demo", TERM="dumb") + run("demo").out
    )


def test_the_demo_says_that_it_is_simulated():
    outcome = run("demo")
    assert outcome.out.startswith("SIMULATED: ")
    assert (outcome.code, run_json("demo").json["simulated"]) == (0, True)


def test_the_readmes_example_is_real_output(machine):
    example = r"\$ sudo gpuvet (check .*?) http\S+\n(.*?)```"
    command, shown = re.search(example, (PROJECT / "README.md").read_text(), re.DOTALL).groups()
    server = machine(devices=["l40s"] * 2, iommu="translated", cuda={"peers": [{"fault": "lost-writes"}]})
    with ChatServer(answer=lambda prompt: "!" * 8) as model:
        outcome = server.run(*command.split(), model.url)
    assert re.fullmatch(".*".join(map(re.escape, shown.split("…\n"))), outcome.out, re.DOTALL), outcome


def test_the_opening_answer_is_whole_sentences_with_the_next_command(machine):
    assert "`sudo gpuvet plan --fix acs-redirect`" in machine("acs-redirect").json("check").json["answer"]
    with ChatServer(answer=lambda prompt: "!" * 8) as model:
        answer = machine("pcie-8gpu").json("check", "--url", model.url).json["answer"]
    assert "its text is degenerate. Check " in answer


def test_the_readmes_paste_gets_the_answer_that_it_shows():
    example = r"\$ echo '(.*?)' \| gpuvet check --from -\n(.*?)…"
    line, answer = re.search(example, (PROJECT / "README.md").read_text(), re.DOTALL).groups()
    assert run("check", "--from", "-", stdin=line + "\n").out.startswith(answer)


@pytest.mark.parametrize("scenario", ["hgx-a100", "pcie-8gpu"])
def test_a_healthy_node_fits_one_screen(machine, scenario):
    outcome = machine(scenario).run("check", "--strict")
    lines = outcome.out.splitlines()
    assert outcome.code == 0 and lines[0] == "SIMULATED: No fault was found."
    assert "not seen: nothing" in " ".join(outcome.out.split()) and "info" not in outcome.out
    assert len(lines) <= 24 and max(map(len, lines)) <= 100


def test_topo_prunes_the_tree_and_marks_redirects(machine):
    server = machine("acs-redirect")
    text = server.run("topo").out
    assert re.search(r"^gpu0 +- +PIX\* +PIX\* +PIX\* +SYS\*", text, re.MULTILINE)
    assert "1a03:2000" not in text and "1a03:2000" in server.run("topo", "-v").out


def test_route_takes_every_kind_of_selector(machine):
    server = machine("acs-redirect")
    uuid = server.check().json["gpus"][0]["uuid"]
    for selector in "gpu0", "0", "03:00.0", "00000000:03:00.0", uuid:
        assert server.json("route", selector, "mlx5_0").json["redirects"] == ["0000:02:00.0", "0000:02:04.0"]
    assert "redirects: ACS 001d" in server.run("route", "gpu0", "gpu1").out


def test_route_says_that_a_list_of_gpus_shows_no_places():
    listing = "".join(f"GPU {index}: NVIDIA L40S (UUID: GPU-{index})\n" for index in range(2))
    outcome = run("route", "gpu0", "gpu1", "--from", "-", stdin=listing)
    assert outcome.code == 2 and "the driver lists 2 GPUs" in outcome.err and "lspci" in outcome.err


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["chekc"], "did you mean check?"),
        (["check", "--format", "yaml"], "yaml"),
        (["check", "--timeout", "soon"], "not a length of time"),
        (["check", "--gpu", "1234:5678"], "no device matches '1234:5678'"),
        (["check", "--from", "/no/such/file"], "/no/such/file: No such file"),
        (["check", "--from", "[a,b]"], "[a,b]: No such file"),
        (["check", "--from=[]"], "[]: No such file"),
        (["check", "--from", "/dev/null", "--gpu", "[gpu0]", "--timeout", "{}"], "'{}' is not"),
        (["check", "--gpu", "gpu0", "++"], "'++'"),
        (["check", "--format", "[json]"], "[json] not in"),
        (["check", "--timeout=", "--strict"], "'' is not a length of time"),
        (["mig", "fit", "--model", "A100-40GB", "[1g.5gb,1g.5gb]"], "[1g.5gb"),
        (["rollback", "--yes=no"], "yes was given a disallowed flag override"),
        (["history", "--state-dir", ""], "--state-dir: the path is empty"),
        (["route", "gpu0"], "B is required"),
        (["route", "gpu0", "gpu0"], "two devices"),
        (["route", "10de:26b9", "gpu0"], "name one by its address"),
        (["explain", "gpu-lots"], "did you mean gpu-lost"),
    ],
)
def test_wrong_usage(machine, arguments, cause):
    outcome = machine(devices=["l40s", "l40s"]).run(*arguments)
    assert (outcome.code, outcome.out) == (2, "") and cause in outcome.err


def test_a_wrong_root_never_falls_back_to_the_real_machine(tmp_path):
    outcome = run("check", root=tmp_path / "missing")
    assert outcome.code == 2 and "GPUVET_ROOT" in outcome.err


def test_a_full_disk_is_not_a_pass():
    with open("/dev/full", "w") as full:
        process = subprocess.run([BINARY, "demo"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert process.returncode == 2 and "No space left" in process.stderr


def test_text_from_a_machine_cannot_steer_the_terminal(machine):
    server = machine(devices=["l40s"], dmi={"product_name": "box\x1b]0;owned\x07\u009b2J"})
    assert not re.search("[\x1b\x07\u009b]", server.run("check").out)


def test_the_findings_page_is_the_catalogue():
    assert (PROJECT / "docs/findings.md").read_text() == run("explain", "--format", "markdown").out
    assert "ReqRedir" in run("explain", "acs-redirect").out


def test_every_id_in_the_rules_has_one_topic():
    topics = [topic["id"] for topic in run_json("explain").json["topics"]]
    sources = "".join(path.read_text() for path in (PROJECT / "src/gates").rglob("*.cpp"))
    assert len(topics) == len(set(topics))
    assert set(topics) >= set(re.findall(r'\.id = "([a-z0-9-]+)"', sources)) > {"gpu-lost"}


def test_layers_point_one_way():
    page = (PROJECT / "ARCHITECTURE.md").read_text()
    rows = re.findall(r"^\| `([a-z]+)` \|.*\|(.*)\|$", page, re.MULTILINE)
    assert {name for name, _ in rows} == {path.name for path in (PROJECT / "src").iterdir() if path.is_dir()}
    allowed = {}
    for name, uses in rows:
        allowed[name] = {name}.union(*(allowed[used] for used in re.findall(r"`(\w+)`", uses)))
        for path in (PROJECT / "src" / name).rglob("*.[ch]pp"):
            assert set(re.findall(r'#include "(\w+)/', path.read_text())) <= allowed[name], path


def lines_in(pattern, *folders):
    paths = [path for folder in folders for path in (PROJECT / "src" / folder).rglob("*.[ch]pp")]
    assert len(paths) > 20
    lines = ((path.name, line) for path in paths for line in path.read_text().splitlines())
    return [(name, line) for name, line in lines if re.search(pattern, line.split("//")[0])]


def test_checks_and_planners_do_not_reach_raw_evidence():
    assert lines_in(r'#include "(evidence|input)/', "model", "compare", "gates", "change/plan") == []
    # A kind's file also has the steps that write to sysfs, and so takes its paths from evidence/.
    assert lines_in(r"\b(Evidence|Snapshot|Recorder)\b", "change/plan", "change/kinds") == []


def test_no_decision_matches_a_sentence_of_ours():
    field = r"(\.|->)(summary|expected|observed|advice|message|property|line)"
    matching = rf'{field} [!=]= "|contains(_any)?\([\w.>()-]*{field},|{field}\.(starts|ends)_with\("'
    assert lines_in(matching, "gates", "compare", "change", "fleet", "handout", "report") == []


def test_a_repeated_option_leaves_the_positional_arguments(machine):
    server = machine(devices=["l40s", "nvme", "ethernet"])
    route = server.json("route", "--gpu", "02:00.0", "--gpu", "03:00.0", "gpu1", "gpu2").json
    assert (route["from"], route["to"]) == ("0000:02:00.0", "0000:03:00.0")
