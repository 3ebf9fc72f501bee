"""Draws the README's chart: a bar for each model, as long as its time over the peer's."""

from html import escape

LEFT, WIDTH, TOP, ROW = 170, 720, 64, 19
PEER = 470  # The length of a bar that is as slow as the peer.


def svg(title, ratios):
    height = TOP + ROW * len(ratios) + 12
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(WIDTH / 2, 26, title, "middle"),
        text(LEFT + PEER, TOP - 12, "ai-edge-litert", "middle"),
        f'<path d="M{LEFT + PEER} {TOP - 6}V{height - 8}" stroke="#aaa"/>',
    ]
    for row, (model, ratio) in enumerate(ratios.items()):
        top, length = TOP + row * ROW, round(ratio * PEER)
        parts += [
            text(LEFT - 8, top + 11, model.replace("_", " "), "end"),
            f'<rect x="{LEFT}" y="{top}" width="{length}" height="13" fill="#0969da"/>',
            text(LEFT + length + 6, top + 11, f"{ratio:.2f}", "start"),
        ]
    return "\n".join([*parts, "</svg>\n"])


def text(x, y, words, anchor):
    return f'<text x="{x:g}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'
