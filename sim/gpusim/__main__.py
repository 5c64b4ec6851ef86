"""python3 -m gpusim SCENARIO FOLDER: makes FOLDER a simulated server, or keeps the one that is there."""

import sys
from pathlib import Path

from . import DescriptionError, generate, load_scenario

MARKER = ".gpusim"


def prepare(scenario: str, root: Path) -> None:
    description = load_scenario(scenario)
    name = str(Path(scenario).resolve()) if scenario.endswith((".yaml", ".yml")) else scenario
    marker = root / MARKER
    if marker.is_file():
        held = marker.read_text().strip()
        if held != name:
            raise DescriptionError(f"{root} holds the scenario {held}; name that one, or use another folder")
        return
    generate(description, root)
    marker.write_text(name + "\n")


def main() -> int:
    if len(sys.argv) != 3:
        print(__doc__, file=sys.stderr)
        return 2
    try:
        prepare(sys.argv[1], Path(sys.argv[2]))
    except (DescriptionError, OSError) as error:
        print(f"sim: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
