"""Says where the C and C++ library is installed: ``python -m linregc --cmakedir``."""

from __future__ import annotations

import argparse
from pathlib import Path

from . import _linregc

_FOLDERS = {
    "cmakedir": ("lib/cmake/linregc", "the folder to give CMake as linregc_DIR"),
    "pkgconfigdir": ("lib/pkgconfig", "the folder to add to PKG_CONFIG_PATH"),
    "includedir": ("include", "the folder that holds linregc/linregc.h and linregc/linregc.hpp"),
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m linregc", description="Find the native library.")
    choices = parser.add_mutually_exclusive_group(required=True)
    for flag, (folder, description) in _FOLDERS.items():
        choices.add_argument(
            f"--{flag}",
            dest="folder",
            action="store_const",
            const=folder,
            help=f"print {description}",
        )
    print(Path(_linregc.__file__).parent / parser.parse_args().folder)


if __name__ == "__main__":
    main()
