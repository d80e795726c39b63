"""Prints the tables of docs/performance.md, and draws the README's chart, from files of `weft-bench --json`."""

import argparse
import json
import math
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from xml.sax.saxutils import escape

Row = dict[str, float | str]  # by column
Table = dict[str, Row]

LABELS = {
    "black_scholes": "Black-Scholes",
    "nbody": "n-body",
    "matmul": "matrix product",
    "stencil": "3-D stencil",
    "spmv": "sparse product",
    "kmeans": "k-means",
    "raymarch": "ray marcher",
    "hash": "integer hash",
    "sobel": "Sobel, on bytes",
    "tiled_matmul": "tiled product",
}
PEERS = {"cpu": "ISPC", "cuda": "CUDA"}  # those that the targets refer to
WEFT = "Weft, ms"


@dataclass
class Device:
    """What one file holds about one device."""

    backend: str
    sections: dict[str, Table] = field(default_factory=dict)

    @property
    def hardware(self) -> str:
        setup = {name: row.get("Details") for name, row in self.sections.get("setup", {}).items()}
        return str(setup.get("Device") or "") + (f", {setup['Threads']} threads" if "Threads" in setup else "")


def read(path: Path) -> list[Device]:
    devices: dict[str, Device] = {}
    try:
        for cell in json.loads(path.read_text(encoding="utf-8-sig")):
            sections = devices.setdefault(cell["device"], Device(cell["device"])).sections
            sections.setdefault(cell["section"], {}).setdefault(cell["row"], {})[cell["column"]] = cell["value"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"{path} is not a file of `weft-bench --json`: {error}")
    wrong = [name for d in devices.values() for t in d.sections.values() for name, row in t.items() if "Wrong" in row]
    if wrong:
        sys.exit(f"{path} is of a run with a wrong result: {wrong[0]}")
    return list(devices.values())


def speed(row: Row, column: str) -> float:
    return float(row[column]) / float(row[WEFT])


# ---- Tables ----


def show(value: float | str) -> str:
    if isinstance(value, str):
        value = re.sub(r"(?<=\d\d)\^([23])$", lambda power: {"2": "²", "3": "³"}[power[1]], value)
        return value.replace("|", "\\|")
    if isinstance(value, int) or value == 0:
        return str(value)
    return f"{value:.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def with_speeds(table: Table) -> Table:
    """A peer's time becomes Weft's speed against it."""
    result: Table = {}
    first_peer = "Speed"
    for name, row in table.items():
        result[name] = {}
        for column, value in row.items():
            if WEFT in row and column != WEFT and column.endswith(", ms"):
                heading = f"Speed against {column.removesuffix(', ms')}"
                first_peer = heading if first_peer == "Speed" else first_peer
                result[name][heading] = speed(row, column)
            else:
                result[name][first_peer if column == "Speed" else column] = value
    return result


def markdown(table: Table) -> str:
    columns = sorted(dict.fromkeys(c for row in table.values() for c in row), key=lambda c: c == "Target")
    words = {c for row in table.values() for c, value in row.items() if isinstance(value, str)}
    lines = [["", *columns]]
    for name, row in table.items():
        lines.append([show(LABELS.get(name, name)), *(show(row.get(column, "")) for column in columns)])
    heading, *rows = ("| " + " | ".join(line) + " |" for line in lines)
    return "\n".join([heading, "|---|" + "".join("---|" if c in words else "--:|" for c in columns), *rows])


def tables(devices: list[Device]) -> str:
    parts = []
    for device in devices:
        parts.append(f"## `{device.backend}`" + (f": {device.hardware}" if device.hardware else ""))
        for name, table in device.sections.items():
            parts += [f"### {name}", markdown(with_speeds(table) if name in ("workloads", "python") else table)]
    return "\n\n".join(parts)


# ---- The chart ----

# A page may be dark where the system is light, so there is one set of colours: mid tones, on no background.
INK, FASTER, SLOWER = "#737d89", "#2f81f7", "#8b949e"
LABEL_WIDTH, PANEL_WIDTH, BAR_WIDTH, TOP, ROW_HEIGHT, GAP = 132, 340, 280, 78, 21, 10
MEAN = "geometric mean"


def speeds(device: Device) -> dict[str, float]:
    """Of the plain kernels, which are those that the CPU's targets cover too."""
    result = {}
    column = f"{PEERS.get(device.backend)}, ms"
    for name, row in device.sections.get("workloads", {}).items():
        if name == MEAN:
            result[name] = float(row["Speed"])
        elif column in row and name not in ("tiled_matmul", "histogram"):
            result[name] = speed(row, column)
    return result


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}"{" " * bool(style)}{style}>{escape(content)}</text>'


def weight(name: str) -> str:
    return 'font-weight="600"' if name == MEAN else ""


def panel(device: Device, left: float, tops: dict[str, float], bottom: float, scale: float) -> list[str]:
    peer = PEERS[device.backend]
    parts = [
        text(left, 44, f"{device.backend} against {peer}", 'font-weight="600"'),
        text(left, 61, device.hardware, 'font-size="11"'),
    ]
    for name, value in speeds(device).items():
        y, colour = tops[name], FASTER if round(value, 2) >= 1 else SLOWER
        parts.append(f'<rect x="{left}" y="{y}" width="{value * scale:.1f}" height="14" rx="2" fill="{colour}"/>')
        parts.append(text(left + max(value, 1) * scale + 6, y + 11.5, f"{value:.2f}x", weight(name)))
    parts.append(f'<path d="M{left + scale:.1f} {TOP - 6}V{bottom}" stroke="{INK}" stroke-dasharray="3 3"/>')
    parts.append(text(left + scale, bottom + 14, f"{peer} = 1", 'font-size="11" text-anchor="middle"'))
    return parts


def chart(devices: list[Device]) -> str:
    first: dict[str, Device] = {}
    for device in filter(speeds, devices):
        first.setdefault(device.backend, device)
    shown = [first[backend] for backend in PEERS if backend in first]
    if not shown:
        sys.exit("there is nothing to draw: no file has a workload with its ISPC or CUDA twin")

    tops: dict[str, float] = {}
    bottom = TOP
    for name in dict.fromkeys(name for device in shown for name in speeds(device)):
        tops[name] = bottom
        bottom += ROW_HEIGHT + GAP * (name == MEAN)
    scale = BAR_WIDTH / max(2, *(value for device in shown for value in speeds(device).values()))
    width, height = LABEL_WIDTH + PANEL_WIDTH * len(shown), bottom + 22
    title = "Weft's speed against hand-written code. Longer is faster."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="{INK}">',
        f"<title>{title}</title>",
        text(0, 16, title, 'font-size="15" font-weight="600"'),
    ]
    for name, y in tops.items():
        parts.append(text(LABEL_WIDTH - 10, y + 11.5, LABELS.get(name, name), f'text-anchor="end" {weight(name)}'))
    for i, device in enumerate(shown):
        parts += panel(device, LABEL_WIDTH + i * PANEL_WIDTH, tops, bottom, scale)
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="the chart takes each device from the first that has it")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="where to draw it")
    arguments = parser.parse_args()
    devices = [device for path in arguments.files for device in read(path)]
    if arguments.chart:
        try:
            arguments.chart.write_text(chart(devices), encoding="utf-8")
        except OSError as error:
            sys.exit(f"cannot write the chart: {error}")
    print(tables(devices))


if __name__ == "__main__":
    main()
