"""The batch figures as a bar chart."""

from html import escape


def bar_chart(microseconds):
    bars, longest = sorted(microseconds.items(), key=lambda bar: bar[1]), max(microseconds.values())
    parts = ['<text x="16" y="26" font-weight="bold">Microseconds a state, on one core</text>']
    for row, (name, value) in enumerate(bars):
        top, width = 44 + 30 * row, 400 * value / longest
        colour = "#1d5fd1" if name.startswith("batch") else "#8a95a5"
        parts += [
            f'<text x="190" y="{top + 15}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="200" y="{top}" width="{width:.0f}" height="20" fill="{colour}"/>',
            f'<text x="{206 + width:.0f}" y="{top + 15}">{value:.0f}</text>',
        ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{54 + 30 * len(bars)}"'
            ' font-family="sans-serif" font-size="14" fill="#1c2430">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
