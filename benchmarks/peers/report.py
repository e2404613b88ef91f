"""The figures of a run as Markdown tables and as a chart."""

import math
from itertools import groupby
from statistics import geometric_mean

CALLS = {"new": "allocating", "out": "`out=`"}


def fastest_peer(row, call):
    peers = ((times[call], name) for name, times in row["times"].items() if name != "ours")
    return min(peers, default=(math.nan, "none"))


def ratio(row, call):
    return fastest_peer(row, call)[0] / row["times"]["ours"][call]


def line(row):
    ours = row["times"]["ours"]
    calls = (
        f"{call} {ours[call] * 1e6:9.1f} us {ratio(row, call):6.2f}x "
        f"{fastest_peer(row, call)[1]:<13}"
        for call in (["new"] if row["family"] == "layer" else CALLS)
    )
    shape = "x".join(map(str, row["shape"]))
    return f"{row['label']:<22} {shape:>15}  {'  '.join(calls)}  copy {row['copy'] * 1e6:8.1f} us"


def _table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _group(row):
    """HiFloat8 stands apart: only en_dtypes has it, and its ratios would swamp the means."""
    if "hif8" in row["label"]:
        return row["label"].replace("cast ", "") if row["family"] == "plain" else "quant_hif8"
    if row["family"] == "plain" and row["label"].startswith("cast"):
        return "cast, 8-bit floats" if " e" in row["label"] else "cast, others"
    return row["label"].split()[0]


def _groups(rows):
    names = dict.fromkeys(map(_group, rows))
    return {name: [row for row in rows if _group(row) == name] for name in names}


def _means(rows, power):
    at_size = [row for row in rows if row["power"] == power]
    return " / ".join(
        f"{geometric_mean(ratio(row, call) for row in at_size):.1f}" for call in CALLS
    )


def summary(rows):
    powers = sorted({row["power"] for row in rows})
    common = [row for row in rows if "hif8" not in row["label"]]
    fused, plain = ([row for row in common if row["family"] == each] for each in ("fused", "plain"))
    groups = {**_groups(rows), "**all fused**": fused, "**all casts and Adds**": plain}

    def to_copy(group):
        largest = (row for row in group if row["power"] == powers[-1])
        return f"{geometric_mean(row['times']['ours']['out'] / row['copy'] for row in largest):.2f}"

    header = ["Work", *(f"2^{power}" for power in powers), f"Our time / copy, 2^{powers[-1]}"]
    body = [[name, *(_means(g, p) for p in powers), to_copy(g)] for name, g in groups.items() if g]
    parts = [_table(header, body)]
    for call, name in CALLS.items() if fused else ():
        parts.append(f"Fused graphs, {name}: {geometric_mean(ratio(r, call) for r in fused):.2f}x")
    # Later sizes reuse our kernels, so only the first counts as a new graph.
    new = [row["times"] for row in fused if row["power"] == powers[0] and "XLA" in row["times"]]
    if new:
        ratios = [times["XLA"]["first"] / times["ours"]["first"] for times in new]
        parts.append(
            f"First result against jax.jit: {geometric_mean(ratios):.2f}x "
            f"({min(ratios):.2f} to {max(ratios):.2f})"
        )
    lost = [
        [
            row["label"],
            " x ".join(map(str, row["shape"])),
            CALLS[call],
            f"{ratio(row, call):.2f}",
            fastest_peer(row, call)[1],
            f"{row['times']['ours'][call] / row['copy']:.2f}",
        ]
        for row in rows
        for call in CALLS
        if ratio(row, call) < 1 and row["power"] >= 16
    ]
    parts.append(_table(["Lost", "Shape", "Call", "Ratio", "To", "Our time / copy"], lost))
    return "\n\n".join(parts)


def layer_summary(rows):
    body = [
        [
            row["label"],
            " x ".join(map(str, row["shape"])),
            f"{row['times']['ours']['new'] * 1e6:,.0f}",
            f"{ratio(row, 'new'):.2f}",
            fastest_peer(row, "new")[1],
        ]
        for row in rows
    ]
    table = _table(["Layer", "Sizes", "Our µs", "Ratio", "Fastest peer"], body)
    return f"{table}\n\nLayers: {geometric_mean(ratio(row, 'new') for row in rows):.2f}x"


def chart(rows):
    """One dot for each allocating call, on a logarithmic scale of speed-up."""
    groups, left, step, octave = _groups(rows), 140, 22, 62
    colours = dict(zip((12, 16, 20, 24), ("#999999", "#e69f00", "#009e73", "#0072b2"), strict=True))
    width, bottom = left + 10 * octave + 20, 40 + step * len(groups)

    def x(speed_up):
        return round(left + (min(max(math.log2(speed_up), -2), 8) + 2) * octave, 1)

    marks = [f'<rect width="{width}" height="{bottom + 44}" fill="white"/>']
    for tick in (2**power for power in range(-2, 9)):
        stroke = "#333" if tick == 1 else "#e4e4e4"
        marks.append(f'<path d="M{x(tick)} 32V{bottom}" stroke="{stroke}"/>')
        marks.append(f'<text x="{x(tick)}" y="{bottom + 16}" text-anchor="middle">{tick:g}x</text>')
    for index, (name, group) in enumerate(groups.items()):
        y = 50 + step * index
        marks.append(f'<text x="{left - 8}" y="{y + 4}" text-anchor="end">{name}</text>')
        for power, same in groupby(group, lambda row: row["power"]):
            dots = (
                f'<circle cx="{x(ratio(row, "new"))}" cy="{y + (power - 18) // 2}" r="3.5"/>'
                for row in same
            )
            marks.append(f'<g fill="{colours[power]}" opacity="0.8">{"".join(dots)}</g>')
    for index, (power, colour) in enumerate(colours.items()):
        marks.append(
            f'<text x="{left + 130 * index}" y="20" fill="{colour}">&#9679; n = 2^{power}</text>'
        )
    caption = "speed-up on the fastest peer of each case"
    marks.append(f'<text x="{x(8)}" y="{bottom + 36}" text-anchor="middle">{caption}</text>')
    size = f'width="{width}" height="{bottom + 44}" font-family="sans-serif" font-size="12"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>\n' + "\n".join(marks) + "\n</svg>\n"
