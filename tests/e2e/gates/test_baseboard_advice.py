"""A GPU on a baseboard has no slot, riser, bridge or power cable, so no advice may name one."""

import re

import pytest
from harness import check_text, run_json

CARDS = ["l40s", "l40s"]
BOARD = ["h100", "h100", "nvswitch"]
FIRST = "0000:01:00.0"
MODULE = "01:00.0 3D controller [0302]: NVIDIA Corporation GH100 [H100 SXM5 80GB] [10de:2330] (rev a1)"
OF_A_CARD = re.compile(r"(?i)seat|riser|power cable|card's cable|another slot")
# These rows are about a NIC, or about a slot's wiring.
NOT_ABOUT_SEATING = ("mlx5-", "agent-ib-port", "iommu-rmrr")


def advice(outcome):
    return " ".join(finding["advice"] for finding in outcome.json["findings"])


def xid(number, address=FIRST):
    return f"NVRM: Xid (PCI:{address[:-2]}): {number}, pid=7, name=python, text"


@pytest.mark.parametrize(
    "fault",
    [
        {"overrides": {FIRST: {"link": {"width": 8}}}},
        {"overrides": {FIRST: {"aer": {"nonfatal": {"CmpltTO": 3}}}}},
        {"overrides": {FIRST: {"lost": True}}},
        {"log": [xid(79)]},
    ],
)
def test_only_a_card_is_reseated(machine, fault):
    assert OF_A_CARD.search(advice(machine(devices=CARDS, **fault).check()))
    on_board = advice(machine(devices=BOARD, **fault).check())
    assert "BMC" in on_board and not OF_A_CARD.search(on_board), on_board


def test_a_nic_beside_a_baseboard_is_still_a_card(machine):
    nic = {"model": "connectx-7", "aer": {"nonfatal": {"CmpltTO": 3}}}
    assert "reseat the card" in machine(devices=[*BOARD, nic]).check().one("aer-errors")["advice"]


def test_each_row_that_names_a_part_of_a_card_has_advice_for_a_board():
    rows = [
        row
        for row in run_json("explain", "messages").json["topics"]
        if OF_A_CARD.search(row["fix"]) and not row["id"].startswith(NOT_ABOUT_SEATING)
    ]
    shown = {}
    for row in rows:
        line = row["pattern"].split("|")[0].replace("*", " ~ ")
        findings = check_text(f"{MODULE}\n\n{line}\n").json["findings"]
        shown |= {row["id"]: finding["advice"] for finding in findings if row["id"] in finding["codes"]}
    assert len(shown) > 20
    assert {row: text for row, text in shown.items() if OF_A_CARD.search(text)} == {}
