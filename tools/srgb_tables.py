#!/usr/bin/env python3
"""Writes src/kernels/image/srgb_tables.weft from the sRGB curve."""

import math
import struct
from pathlib import Path

OUTPUT = Path(__file__).resolve().parent.parent / "src" / "kernels" / "image" / "srgb_tables.weft"
PER_LINE = 6


def linear(encoded: float) -> float:
    return encoded / 12.92 if encoded <= 0.04045 else math.pow((encoded + 0.055) / 1.055, 2.4)


def nearest_float(x: float) -> float:
    return float(struct.unpack("f", struct.pack("f", x))[0])


def float_at_least(x: float) -> float:
    (bits,) = struct.unpack("I", struct.pack("f", x))
    return float(struct.unpack("f", struct.pack("I", bits + (nearest_float(x) < x)))[0])


def table(comment: str, name: str, values: list[float]) -> str:
    numbers = [f"{value:.8e}f," for value in values]
    rows = "".join(f"    {' '.join(numbers[i : i + PER_LINE])}\n" for i in range(0, len(numbers), PER_LINE))
    return f"\n// {comment}\nconstant float {name}[{len(values)}] = {{\n{rows}}};\n"


def main() -> None:
    values = [nearest_float(linear(byte / 255)) for byte in range(256)]
    limits = [float_at_least(linear((byte + 0.5) / 255)) for byte in range(256)]
    OUTPUT.write_text(
        "// Written by tools/srgb_tables.py.\n#pragma once\n"
        + table("The linear value of each byte.", "srgb_values", values)
        + table("The least linear value that rounds to more than each byte.", "srgb_limits", limits)
    )


if __name__ == "__main__":
    main()
