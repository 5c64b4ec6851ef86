"""The textfile behind a real node_exporter, and the alert rules under promtool."""

import re
import subprocess
from pathlib import Path

import pytest
import yaml

from deployed import DEPLOY, HEALTHY, LOST_GPU, UNREADABLE
from hostile import MARKUP, hostile_machine
from servers import node_exporter, program

RULES = DEPLOY / "prometheus/gpuvet.rules.yml"
RULE_TESTS = Path(__file__).with_name("alerts.yml")


def promtool(*arguments, stdin=""):
    done = subprocess.run([program("promtool"), *arguments], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def scraped(machine, tmp_path):
    """What node_exporter serves after a check of such a machine."""
    options = ["--collector.disable-defaults", "--collector.textfile", "--web.disable-exporter-metrics"]
    with node_exporter(tmp_path, *options, f"--collector.textfile.directory={tmp_path}") as scrape:

        def check(description):
            outcome = machine(**description).run("check", "--format", "prom", "-o", tmp_path / "gpuvet.prom")
            assert outcome.code == 0, outcome
            return scrape()

        yield check


def test_node_exporter_serves_each_new_verdict_and_promtool_accepts_it(scraped):
    for description, status, gpus in ((LOST_GPU, "fail", 1), (HEALTHY, "pass", 2)):
        metrics = scraped(description)
        promtool("check", "metrics", stdin=metrics)
        lines = metrics.splitlines()
        assert {
            "node_textfile_scrape_error 0",
            f"gpuvet_gpus {gpus}",
            f'gpuvet_status{{status="{status}"}} 1',
        } <= set(lines)
        assert ('id="gpu-lost"' in metrics) == (status == "fail")


def test_promtool_reads_metrics_with_any_name_in_them(machine):
    metrics = hostile_machine(machine).run("check", "--format", "prom").out
    assert MARKUP.replace('"', '\\"') in metrics
    promtool("check", "metrics", stdin=metrics)


def test_every_alert_passes_its_test():
    promtool("check", "rules", RULES)
    promtool("test", "rules", RULE_TESTS)
    cases = [
        case for test in yaml.safe_load(RULE_TESTS.read_text())["tests"] for case in test["alert_rule_test"]
    ]
    alerts = {rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]}
    for fires in (True, False):
        assert {case["alertname"] for case in cases if ("exp_alerts" in case) == fires} == alerts


@pytest.mark.parametrize(
    "description, alerts",
    [
        (HEALTHY, []),
        (LOST_GPU, ["GpuvetFailure"]),
        ({"extends": "acs-redirect"}, ["GpuvetHazard"]),
        (UNREADABLE, ["GpuvetUndecided"]),
    ],
)
def test_the_rules_fire_on_what_gpuvet_really_writes(scraped, tmp_path, description, alerts):
    samples = dict(re.findall(r"^(gpuvet_.*) (\S+)$", scraped(description), re.MULTILINE))
    values = {series: f"{value}+0x30" for series, value in samples.items()}
    assert values.pop("gpuvet_check_timestamp_seconds") and "gpuvet_gpus" in values
    firing = {
        "expr": 'group by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "2h",
        "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in alerts],
    }
    series = [{"series": name, "values": each} for name, each in values.items()]
    test = {"interval": "5m", "input_series": series, "promql_expr_test": [firing]}
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": [test]}))
    promtool("test", "rules", tmp_path / "test.yml")
