"""Draws the rows that race.py printed, wherever they stand in standard input, as an SVG bar chart."""

import re
import sys

ROW = re.compile(r"^\| ([\w-]+) \| [\d.]+ \| [\d.]+ \| [a-z+-]+ \| ([\d.]+) \| \d+ \| \d+ \|$", re.MULTILINE)
WIDTH, LEFT, TOP, STEP = 640, 130, 40, 17


def main() -> None:
    rows = sorted(((float(times), name) for name, times in ROW.findall(sys.stdin.read())), reverse=True)
    scale, bottom = (WIDTH - LEFT - 50) / rows[0][0], TOP + STEP * len(rows)
    print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 24}" width="{WIDTH}" font-family="sans-serif" font-size="12">')
    print('<rect width="100%" height="100%" fill="white"/>')
    print(f'<text x="{LEFT}" y="22" font-size="14" font-weight="bold">Times as fast as the best of ClickHouse, DuckDB and Polars</text>')
    for i, (times, name) in enumerate(rows):
        y = TOP + STEP * i
        print(f'<text x="{LEFT - 8}" y="{y + 11}" text-anchor="end">{name}</text>', end="")
        print(f'<rect x="{LEFT}" y="{y}" width="{times * scale:.1f}" height="13" fill="{"#4c8fcf" if times >= 1 else "#d1603d"}"/>', end="")
        print(f'<text x="{LEFT + times * scale + 5:.1f}" y="{y + 11}">{times}</text>')
    print(f'<path d="M{LEFT + scale:.1f} {TOP - 4}V{bottom + 2}" stroke="black" stroke-dasharray="3"/>')
    print(f'<text x="{LEFT + scale:.1f}" y="{bottom + 15}" text-anchor="middle">the best peer</text>\n</svg>')


if __name__ == "__main__":
    main()
