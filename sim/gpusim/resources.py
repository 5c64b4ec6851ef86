"""Assigns addresses to BARs and bridge windows. What does not fit stays unassigned, as at boot."""

from dataclasses import dataclass
from typing import Optional, Union

from .description import Description, DescriptionError, model, parse_size
from .device import Bar, Device, RootBus, Span

FOUR_GIB = 1 << 32
IO_SPACE = Span(0x1000, 0xFFFF)
LOW_SPACE = Span(0x8000_0000, 0xFDFF_FFFF)
HIGH_START = 0x2000_0000_0000
WINDOW_GRANULE = {"io": 1 << 12, "mem": 1 << 20, "pref": 1 << 20}


@dataclass
class Block:
    """A BAR, or a bridge's window with the blocks inside it at their offsets."""

    owner: Union[Bar, Device]
    space: str
    size: int
    alignment: int
    inside: list[tuple[int, "Block"]]


def align(value: int, alignment: int) -> int:
    return -(-value // alignment) * alignment


def parse_bars(stated: Description, defaults: Description, copies: int) -> list[Bar]:
    """A BAR stated by its size alone keeps the kind that it has in `defaults`."""
    unassigned = stated.get("unassigned", [])
    bars = []
    for index, text in sorted(stated.get("bars", {}).items()):
        if text is None:
            continue
        size, _, kind = text.partition(" ")
        kind = kind or defaults.get("bars", {}).get(index, "").partition(" ")[2] or "mem32"
        bar = Bar(int(index), kind, parse_size(size), copies, wanted=int(index) not in unassigned)
        if bar.size.bit_count() != 1:
            raise DescriptionError(f"BAR {index} is {size}, which is no power of two")
        bars.append(bar)
    if missing := set(unassigned) - {bar.index for bar in bars}:
        raise DescriptionError(f"BAR {min(missing)} is listed as unassigned, but does not exist")
    return bars


def declare_bars(device: Device) -> None:
    defaults = model(device.model)
    sriov = device["sriov"] or {}
    try:
        device.bars = parse_bars(device.spec, defaults, 1)
        if sriov:
            stated = {"bars": {0: "1M pref64"}, **sriov}
            device.vf_bars = parse_bars(stated, defaults.get("sriov", {}), sriov.get("total", 1))
    except DescriptionError as error:
        raise DescriptionError(f"{device.address}: {error}") from None


def pack(blocks: list[Block], start: int) -> tuple[list[tuple[int, Block]], int]:
    """Lays blocks out from `start`, the most strictly aligned first, and returns where they end."""
    placed = []
    for block in sorted(blocks, key=lambda block: -block.alignment):
        start = align(start, block.alignment)
        placed.append((start, block))
        start += block.size
    return placed, start


def blocks_of(devices: list[Device], space: str) -> list[Block]:
    blocks = []
    for device in devices:
        for bar in device.bars + device.vf_bars:
            if bar.wanted and bar.space == space:
                blocks.append(Block(bar, space, bar.size * bar.copies, bar.size, []))
        inside, size = pack(blocks_of(device.children, space), 0)
        if inside:
            granule = WINDOW_GRANULE[space]
            alignment = max(granule, inside[0][1].alignment)
            blocks.append(Block(device, space, align(size, granule), alignment, inside))
    return blocks


def place(placed: list[tuple[int, Block]], base: int) -> None:
    for offset, block in placed:
        start = base + offset
        if isinstance(block.owner, Bar):
            block.owner.start = start
        else:
            block.owner.windows[block.space] = Span(start, start + block.size - 1)
            place(block.inside, start)


def fill(root: RootBus, spaces: list[str], window: Optional[Span]) -> int:
    """Gives up the largest BARs, the last first, until the rest fit. Returns the first free address."""
    start, end = window or (0, -1)
    while True:
        placed, free = pack([block for space in spaces for block in blocks_of(root.children, space)], start)
        if free - 1 <= end or not placed:
            place(placed, 0)
            return free
        bars = [bar for device in root.walk() for bar in device.bars + device.vf_bars]
        candidates = [bar for bar in reversed(bars) if bar.wanted and bar.space in spaces]
        max(candidates, key=lambda bar: bar.size * bar.copies).wanted = False


def fill_stated_windows(root: RootBus) -> None:
    if any(len(window) != 2 or window[0] > window[1] for window in root.settings["windows"]):
        raise DescriptionError(f"{root.name}: a window is [start, end]")
    root.windows = [Span(*window) for window in root.settings["windows"]]
    by_size = sorted(root.windows, key=lambda window: window.start - window.end)
    low = next((window for window in by_size if window.start < FOUR_GIB), None)
    high = next((window for window in by_size if window.start >= FOUR_GIB), None)
    if high:
        fill(root, ["pref"], high)
    fill(root, ["mem"] if high else ["mem", "pref"], low)


def share_with_vfs(device: Device) -> None:
    for number, vf in enumerate(device.virtual_functions):
        for bar in device.vf_bars:
            start = None if bar.start is None else bar.start + number * bar.size
            vf.bars.append(Bar(bar.index, bar.kind, bar.size, start=start))


def assign(roots: list[RootBus]) -> None:
    next_io, next_low, next_high = IO_SPACE.start, LOW_SPACE.start, HIGH_START
    for root in roots:
        for device in root.walk():
            declare_bars(device)
        io_end = align(fill(root, ["io"], Span(next_io, IO_SPACE.end)), WINDOW_GRANULE["io"])
        if io_end > next_io:
            root.io_window, next_io = Span(next_io, io_end - 1), io_end
        if "windows" in root.settings:
            fill_stated_windows(root)
        else:
            low_end = align(fill(root, ["mem"], Span(next_low, LOW_SPACE.end)) + 1, 16 << 20)
            # Firmware leaves room to spare up here, so that a BAR can grow.
            needed = pack(blocks_of(root.children, "pref"), 0)[1]
            size = max(1 << 40, 2 << needed.bit_length())
            high = Span(align(next_high, size), align(next_high, size) + size - 1)
            fill(root, ["pref"], high)
            root.windows = [Span(next_low, low_end - 1), high]
            next_low, next_high = low_end, high.end + 1
        for device in root.walk():
            share_with_vfs(device)
