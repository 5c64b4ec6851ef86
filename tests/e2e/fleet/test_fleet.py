import gzip
import json
import os
import shutil
import tarfile

import pytest

from harness import PROJECT, run, run_json


def switched(acs=0, **more):
    return {
        "devices": [{"model": "switch", "devices": [{"model": "l40s", "count": 2, "port": {"acs": acs}}]}],
        **more,
    }


@pytest.fixture
def fleet(machine, tmp_path):
    """Adds `count` copies of a server's report to a folder, with `host` changed as given."""

    class Fleet:
        folder = tmp_path / "fleet"
        size = 0

        def add(self, count, description, **host):
            report = machine(**description).check().json
            for _ in range(count):
                self.size += 1
                report["host"].update(host, name=f"node{self.size:02}")
                (self.folder / f"{self.size}.json").write_text(json.dumps(report))
            return self

        def survey(self, *options):
            return run_json("fleet", self.folder, *options)

    Fleet.folder.mkdir()
    return Fleet()


def clues(survey):
    (outlier,) = survey.json["outliers"]
    return [(clue["trait"], clue["values"], clue["other_nodes"]) for clue in outlier["clues"]]


def test_the_outliers_and_what_sets_them_apart(fleet):
    survey = fleet.add(12, switched(), bios="2.5").add(5, switched(0x1D), bios="2.4").survey()
    assert (survey.code, survey.json["counts"]) == (0, {"pass": 12, "warn": 5, "unknown": 0, "fail": 0})
    assert [len(group["nodes"]) for group in survey.json["groups"]] == [12, 5]
    assert survey.json["outliers"][0]["nodes"] == [f"node{number}" for number in range(13, 18)]
    assert clues(survey) == [("bios", ["2.4"], 0)]
    text = " ".join(run("fleet", fleet.folder).out.split())
    assert text.startswith("SIMULATED 17 nodes in 2 groups: 12 pass, 5 warn")
    assert "acs-redirect on 5 nodes" in text and "All have BIOS 2.4, and no other node is known to." in text
    assert "Like group 1, but with BIOS 2.4 (not 2.5); acs-redirect (warn)." in text
    assert fleet.survey("--strict").code == 1


@pytest.mark.parametrize(
    "healthy, faulty, expected",
    [
        ({"2.5": 8, "2.4": 2}, {"2.4": 3}, [("bios", ["2.4"], 2)]),
        ({"2.5": 2, "2.4": 8}, {"2.4": 3}, []),  # Most healthy nodes have it too.
        ({"2.5": 8}, {"2.3": 2, "2.4": 2}, [("bios", ["2.3", "2.4"], 0)]),
        ({"2.5": 8}, {"2.3": 1, "2.4": 1}, []),  # Two values cover any two nodes.
        ({None: 8}, {"2.4": 3}, []),  # Unknown is not different.
        ({"2.5": 8}, {None: 3}, []),
        ({}, {"2.4": 3}, []),
    ],
)
def test_a_clue_is_named_only_where_it_tells(fleet, healthy, faulty, expected):
    for acs, versions in ((0, healthy), (0x1D, faulty)):
        for bios, count in versions.items():
            fleet.add(count, switched(acs), bios=bios)
    assert clues(fleet.survey()) == expected


def test_a_group_is_compared_with_its_own_model_and_ignores_what_always_differs(fleet):
    fleet.add(3, switched(), model="A", command_line="root=UUID=1 iommu=pt")
    fleet.add(3, switched(hostname="other"), model="A", command_line="iommu=pt quiet root=UUID=2")
    fleet.add(3, switched(), model="B").add(1, switched(), model="B", driver="550.54.15")
    groups = fleet.survey().json["groups"]
    assert [(len(group["nodes"]), group["reference"]) for group in groups] == [(6, None), (3, 0), (1, 1)]


def test_a_node_that_lacks_a_gpu_stands_out_among_many_groups(fleet):
    for kernel in range(12):
        fleet.add(2, switched(), kernel=f"6.{kernel}")
    fleet.add(3, {"devices": ["a100"]}, model="another").add(1, {"devices": ["l40s"]})
    (odd,) = fleet.survey().json["odd_hardware"]
    assert (odd["trait"], odd["nodes"], odd["value"][0], odd["usual"][0]) == ("gpus", ["node28"], "1", "2")
    for form in "text", "html":
        shown = " ".join(run("fleet", fleet.folder, "--format", form).out.split())
        assert "on 1 node, where 24 of that model have" in shown and "node28" in shown


@pytest.mark.parametrize(
    "full, short, gpu, host, code",
    [
        (3, 1, "l40s", {}, 1),
        (2, 1, "l40s", {}, 1),
        (6, 2, "l40s", {}, 1),
        (1, 1, "l40s", {}, 0),
        (4, 2, "l40s", {}, 0),  # two configurations
        (3, 1, "rtx4090", {}, 0),
        (3, 1, "l40s", {"role": "guest"}, 0),
        (3, 1, "l40s", {"model": None}, 0),
    ],
)
def test_a_node_that_lacks_a_gpu_warns(fleet, full, short, gpu, host, code):
    survey = fleet.add(full, switched(), **host).add(short, {"devices": [gpu]}, **host).survey("--strict")
    assert (survey.code, survey.json["counts"]["warn"]) == (code, short * code)
    assert [outlier["id"] for outlier in survey.json["outliers"]] == ["fewer-gpus"] * code
    assert fleet.survey().code == 0


def test_a_profile_can_accept_fewer_gpus(fleet, tmp_path):
    fleet.add(3, switched()).add(1, {"devices": ["l40s"]})
    for policy, code in ("", 1), ("severities: {fewer-gpus: info}", 0):
        (tmp_path / "profile").write_text("version: 1\n" + policy)
        assert fleet.survey("--strict", "--profile", tmp_path / "profile").code == code


def test_a_node_is_the_same_as_a_report_a_bundle_or_a_folder(machine, tmp_path):
    server, folder = machine(**switched(0x1D)), tmp_path / "fleet"
    (folder / "rack").mkdir(parents=True)
    report = server.check().out
    (folder / "plain.json").write_text(report)
    (folder / "packed.json.gz").write_bytes(gzip.compress(report.encode()))
    (folder / "powershell.json").write_text(report, encoding="utf-16", newline="\r\n")
    assert server.run("collect", "-o", folder / "rack/bundle.tar.gz").code == 0
    with tarfile.open(folder / "rack/bundle.tar.gz") as archive:
        archive.extractall(folder / "unpacked")
    (folder / "rack/loop").symlink_to(folder)
    (folder / ".hidden").write_text("x")
    survey = run_json("fleet", folder, folder / "plain.json").json
    (group,) = survey["groups"]
    assert (survey["nodes"], survey["unreadable"], group["findings"]) == (5, [], {"acs-redirect": "warn"})
    assert len(survey["repeated_hosts"]) == 1 and all(node["name"] == node["path"] for node in group["nodes"])


def test_damaged_files_are_listed_and_the_rest_go_on(fleet):
    whole = (fleet.add(2, switched()).folder / "1.json").read_text()
    damaged = {
        "cut.json": (whole[:200], "parse error"),
        "empty.json": ("", "empty"),
        "newer.json": (whole.replace("report/1", "report/2"), "use a newer gpuvet"),
        "no-gates.json": (whole.replace('"gates"', '"x"'), "'gates' not found"),
        "odd.json": (whole.replace('"status": "pass"', '"status": "fine"'), "'fine' is not a status"),
        "other.json": ('{"schema": "gpuvet.plan/1"}', "not a gpuvet report"),
        "notes.txt": ("rack 4", "not recognised"),
    }
    for name, (text, _) in damaged.items():
        (fleet.folder / name).write_text(text)
    (fleet.folder / "cut.tar.gz").write_bytes((PROJECT / "tests/samples/bundle-1.tar.gz").read_bytes()[:2000])
    os.mkfifo(fleet.folder / "pipe")
    survey = fleet.survey("/nonexistent")
    reasons = {os.path.basename(file["path"]): file["reason"] for file in survey.json["unreadable"]}
    assert (survey.code, survey.json["status"], survey.json["nodes"]) == (3, "unknown", 2)
    assert set(reasons) == {*damaged, "cut.tar.gz", "pipe", "nonexistent"}
    assert all(cause in reasons[name] for name, (_, cause) in damaged.items()), reasons
    assert fleet.add(1, {"devices": [{"model": "l40s", "lost": True}]}).survey().code == 1


def test_nothing_to_read_is_an_error(tmp_path):
    assert "holds no file" in run("fleet", tmp_path).err
    (tmp_path / "notes.txt").write_text("rack 4")
    refused = run("fleet", tmp_path)
    assert (refused.code, refused.out) == (2, "") and "notes.txt: not recognised" in refused.err


def test_stored_samples_open(tmp_path):
    for name in ("report-1.json", "bundle-1.tar.gz"):
        shutil.copy(PROJECT / "tests/samples" / name, tmp_path)
    survey = run_json("fleet", tmp_path).json
    assert (survey["nodes"], survey["unreadable"]) == (2, [])
    assert any(outlier["id"] == "acs-redirect" for outlier in survey["outliers"])


def test_a_report_reads_alike_however_it_is_indented(machine, tmp_path):
    written = machine(**switched(0x1D)).check()
    forms = {"own": written.out, **{f"indent-{n}": json.dumps(written.json, indent=n) for n in (None, 1, 4)}}
    cuts = {key: written.out[: written.out.index(f'\n  "{key}"') + 200] for key in ("checks", "observed")}
    (tmp_path / "fleet").mkdir()
    for name, text in {**forms, **cuts}.items():
        (tmp_path / "fleet" / name).write_text(text)
    survey = run_json("fleet", tmp_path / "fleet").json
    (group,) = survey["groups"]
    assert (len(group["nodes"]), group["findings"]) == (len(forms), {"acs-redirect": "warn"})
    reasons = {os.path.basename(each["path"]): each["reason"] for each in survey["unreadable"]}
    assert all(f"line {cut.count(chr(10)) + 1}," in reasons[key] for key, cut in cuts.items()), reasons
