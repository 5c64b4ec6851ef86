"""The keys below `cuda` in a description, and their defaults. docs/p2p.md explains them."""

import re
from typing import Any

from .schema import ADDRESS, SIZE, Each

NUMBER = (int, float)
THROTTLE_BITS = {"power-cap": 0x04, "slowdown": 0x08, "thermal": 0x40, "power-brake": 0x80}
GPU_FAULTS = {"absent", "prohibited", "memory", "link", "slow-link"}
PEER_FAULTS = {"lost-writes", "mirror", "hang", "corrupt", "stale-flag", "lost-atomics", "no-mapping", "slow"}
LATE_FAULTS = {"memory", "link", "peer", "hang", "ecc", "corrected", "nvlink"}
WEAR = {"bad_cell": SIZE, "late_fault": LATE_FAULTS, "after": NUMBER, "heating": NUMBER}

CUDA: dict[str, Any] = {
    "library": bool,
    "nccl": (int, None),
    "nccl_fault": {"old-driver", "multicast", "small-messages"},
    "faults": Each(re.compile(r"(cu|nccl)[A-Z]\w+"), ({"hang", "crash"}, int)),
    "computed": SIZE,
    "isolates": bool,
    "speeds": {"translated": NUMBER, "socket": NUMBER, "nvlink": NUMBER, "local": NUMBER},
    "gpus": Each(ADDRESS, {"fault": GPU_FAULTS, "throttle": set(THROTTLE_BITS), **WEAR}),
    "peers": [{"from": ADDRESS, "to": ADDRESS, "fault": PEER_FAULTS}],
    "traffic_writes": Each(re.compile(r"/.+"), str),
}

DEFAULTS: dict[str, Any] = {
    "library": True,
    "nccl": 22803,
    "nccl_fault": "",
    "faults": {},
    "computed": "32K",
    "isolates": True,
    "speeds": {"translated": None, "socket": 21, "nvlink": 23, "local": 600},
    "gpus": {},
    "peers": [],
    "traffic_writes": {},
}
