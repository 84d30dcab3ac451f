"""The batch figures as a bar chart."""

from html import escape


def bar_chart(microseconds):
    """`microseconds` has, for each workload, the time that each program takes for a state."""
    longest, top = max(max(bars.values()) for bars in microseconds.values()), 44
    parts = ['<text x="16" y="26" font-weight="bold">Microseconds a state, on one core</text>']
    for workload, bars in microseconds.items():
        parts.append(f'<text x="16" y="{top + 13}" font-weight="bold">{escape(workload)}</text>')
        for name, value in bars.items():
            width, colour = 370 * value / longest, "#1d5fd1" if name == "batch" else "#8a95a5"
            parts += [
                f'<text x="230" y="{top + 13}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="240" y="{top}" width="{width:.0f}" height="16" fill="{colour}"/>',
                f'<text x="{246 + width:.0f}" y="{top + 13}">{value:.0f}</text>',
            ]
            top += 20
        top += 14
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{top}"'
            ' font-family="sans-serif" font-size="14" fill="#1c2430">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
