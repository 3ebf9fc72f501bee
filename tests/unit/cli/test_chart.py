from xml.etree import ElementTree

from litesmith.cli import chart


def test_points_are_placed_by_size_and_time_and_names_stay_text():
    points = [chart.Point("<ours> & co", 1.0, 4.0, True), chart.Point("peer", 8.0, 1.0, False)]
    root = ElementTree.fromstring(chart.svg("a\x00</text>", points))
    ours, peer = ((float(c.get("cx")), float(c.get("cy"))) for c in root.findall("{*}circle"))
    assert ours[0] < peer[0]
    assert ours[1] < peer[1]  # Slower is higher.
    assert {"<ours> & co", "a</text>"} <= {text.text for text in root.findall("{*}text")}
