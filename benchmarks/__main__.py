"""Usage: python -m benchmarks [SUITE]..."""

import logging
import os
import platform
import sys
import warnings
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import sopd

SUITES = [
    "embedding",
    "linkage",
    "scale",
    "recognition",
    "live",
    "start",
    "commands",
    "streams",
    "web",
    "dashboard",
    "soak",
]
ON_SPEECH = ["accuracy", "naming", "diarization", "turns", "published", "traits"]
"""These need the recordings in ../shared/data, so they run only when they are named."""
EVERY = [*SUITES, *ON_SPEECH, "cuda"]


def main(names: list[str]) -> None:
    if unknown := set(names) - {*EVERY}:
        sys.exit(f"there is no suite {unknown.pop()!r}; choose from {', '.join(EVERY)}")
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from sopd_plugins.common.runtime import core

    cpu = core.get_property("CPU", "FULL_DEVICE_NAME").strip()
    print(f"{cpu}, {sopd.available_cores()} cores, Python {platform.python_version()}\n")
    print("| work | sopd | peer | ratio |\n|---|---|---|---|")
    for name in names or SUITES:
        with TemporaryDirectory(prefix="sopd-") as folder:
            for row in import_module(f"benchmarks.{name}").rows(Path(folder)):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
