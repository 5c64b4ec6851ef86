"""One PCI function, and the root bus that it hangs from."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, Iterator, NamedTuple, Optional

from .description import Description, merge, model

PORT_TYPES = ("root-port", "downstream")
BRIDGE_TYPES = (*PORT_TYPES, "upstream", "pci-bridge")


class Address(NamedTuple):
    domain: int
    bus: int
    slot: int
    function: int

    @staticmethod
    def parse(text: str) -> "Address":
        return Address(*(int(part, 16) for part in text.replace(".", ":").split(":")))

    def __str__(self) -> str:
        return f"{self.domain:04x}:{self.bus:02x}:{self.slot:02x}.{self.function}"


class Span(NamedTuple):
    start: int
    end: int  # inclusive, as the kernel prints it


@dataclass(eq=False)
class Bar:
    index: int
    kind: str
    size: int
    copies: int = 1  # A VF BAR spans all the VFs.
    wanted: bool = True
    start: Optional[int] = None

    @property
    def space(self) -> str:
        """Its bridge window. Only 64-bit BARs can follow a prefetchable window above 4 GiB."""
        return {"io": "io", "pref64": "pref"}.get(self.kind, "mem")

    @property
    def type_bits(self) -> int:
        return {"io": 0x1, "mem32": 0x0, "mem64": 0x4, "pref32": 0x8, "pref64": 0xC}[self.kind]

    @property
    def span(self) -> Optional[Span]:
        return None if self.start is None else Span(self.start, self.start + self.size * self.copies - 1)


@dataclass(eq=False)
class Device:
    model: str
    settings: Description  # What the description says, as opposed to the model.
    parent: Optional["Device"] = None
    children: list["Device"] = field(default_factory=list)
    address: Address = Address(0, 0, 0, 0)
    identity: str = ""  # Seeds serial numbers, which stay with a device when an override moves it.
    secondary: int = 0
    subordinate: int = 0
    multifunction: bool = False
    physical_function: Optional["Device"] = None
    virtual_functions: list["Device"] = field(default_factory=list)
    bars: list[Bar] = field(default_factory=list)
    vf_bars: list[Bar] = field(default_factory=list)
    windows: dict[str, Span] = field(default_factory=dict)
    speed: int = 1
    width: int = 0
    group: Optional[int] = None

    def __post_init__(self) -> None:
        self.override({})

    def override(self, changes: Description) -> None:
        self.settings = merge(self.settings, changes)
        self.model = self.settings.get("model", self.model)
        self.spec = merge(model(self.model), self.settings)

    def __getitem__(self, key: str) -> Any:
        """A setting, or None when neither the description nor the model has it."""
        return self.spec.get(key)

    def assume(self, key: str, value: Any) -> None:
        """Replaces the model's value, but not the description's."""
        if key not in self.settings:
            self.spec[key] = value

    @property
    def vendor(self) -> int:
        return int(self["id"][:4], 16)

    @property
    def product(self) -> int:
        return int(self["id"][5:], 16)

    @property
    def subsystem(self) -> tuple[int, int]:
        text = self["subsystem"] or f"{self.vendor:04x}:0000"
        return int(text[:4], 16), int(text[5:], 16)

    @property
    def is_port(self) -> bool:
        return self["type"] in PORT_TYPES

    @property
    def is_bridge(self) -> bool:
        return self["type"] in BRIDGE_TYPES

    @property
    def has_link(self) -> bool:
        return self["type"] not in ("pci", "integrated")

    def digest(self, purpose: str) -> str:
        """Repeatable hexadecimal digits for made-up identifiers."""
        return hashlib.sha256(f"{self.identity} {purpose}".encode()).hexdigest()

    def walk(self) -> Iterator["Device"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def ancestors(self) -> list["Device"]:
        """Nearest first."""
        return [self.parent, *self.parent.ancestors()] if self.parent else []


@dataclass(eq=False)
class RootBus:
    settings: Description
    children: list[Device]
    domain: int = 0
    bus: int = 0
    last_bus: int = 0
    io_window: Optional[Span] = None
    windows: list[Span] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.domain:04x}:{self.bus:02x}"

    def walk(self) -> Iterator[Device]:
        for child in self.children:
            yield from child.walk()
