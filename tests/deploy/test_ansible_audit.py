"""The install and audit playbooks."""

import pytest

from deployed import LOST_GPU, write_script
from harness import BINARY, load_document, run_json
from playbooks import Inventory


@pytest.fixture
def fleet(tmp_path, machine):
    return Inventory(tmp_path, machine)


def test_the_binary_is_installed_once_and_never_replaced_by_one_that_cannot_run(fleet, tmp_path):
    installed = tmp_path / "bin/gpuvet"
    installed.parent.mkdir()
    fleet.variables["node"] = {"gpuvet_program": str(installed)}

    def install(binary, *options):
        run = fleet.play("install.yml", *options, gpuvet_binary=str(binary))
        return run.code, run.count("changed")["node"]

    assert install(BINARY, "--check") == (0, 1) and not installed.exists()
    assert install(BINARY) == (0, 1) and installed.stat().st_mode & 0o777 == 0o755
    assert install(BINARY) == (0, 0)
    assert install(write_script(tmp_path / "foreign", "exit 126").name) == (2, 0)
    assert installed.read_bytes() == BINARY.read_bytes()


def test_reports_are_fetched_and_an_unreachable_node_leaves_no_old_one(fleet, tmp_path):
    fleet.add("good", dmi={"product_name": "{{ 6 * 7 }}"})
    fleet.add("bad", **LOST_GPU)
    fleet.variables["gone"] = fleet.unreachable()
    folder = tmp_path / "gpuvet-audit"
    folder.mkdir()
    (folder / "gone.json").write_text("{}")
    run = fleet.play("audit.yml")
    assert (run.code, run.nodes("unreachable"), run.nodes("changed")) == (4, ["gone"], []), run
    reports = {path.name: load_document(path.read_text()) for path in folder.iterdir()}
    assert {name: report["status"] for name, report in reports.items()} == {
        "good.json": "pass",
        "bad.json": "fail",
    }
    assert reports["good.json"] == fleet.servers["good"].check().json


def test_bundles_are_fetched_into_a_private_folder(fleet, tmp_path, monkeypatch):
    fleet.add("bad", **LOST_GPU)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    run = fleet.play("audit.yml", gpuvet_audit_bundles=True, gpuvet_audit_folder="out")
    assert (run.code, run.nodes("changed")) == (0, []), run
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o700
    assert run_json("check", "--from", tmp_path / "out/bad.tar.gz").alarms()["gpu-lost"] == "fail"
    assert list((tmp_path / "scratch").iterdir()) == []
    refused = fleet.play("audit.yml", gpuvet_audit_bundles=True, gpuvet_profile="profile.yaml")
    assert refused.code == 2 and "A bundle holds no verdict" in refused.out, refused
