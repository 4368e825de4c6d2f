import re
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from hcc import compile_model
from hcc.report.charts import frontier_charts
from hcc.report.page import render_report
from tests.models import KINDS, candidates_of, estimator_of, random_model
from tests.report.compiled import FRONTIER, compiled_of
from tests.support import ROOT, needs

ESTIMATES = [replace(point, validation_estimated=True) for point in FRONTIER]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(html)
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_states_what_was_measured():
    compiled = compiled_of(random_model())
    parity, labels = compiled.parity, compiled.candidates.labels
    html = render_report(compiled, FRONTIER)
    text = Page(html).text
    truth, c, wanted = (labels[answers[2]] for answers in (parity.truth, parity.c_classes, parity.float_classes))
    for expected in (
        "Accuracy 79.50% 200 test rows",
        "Flash 4,000 B of 4 KB",
        "Agreement 99.50%",
        "Chosen: the most accurate that fits.",
        "weights 3,000 B 75.0%",
        "level 2 (the classes) 79.5%",
        f"Margin 3 {truth} {wanted} {c} {parity.float_margins[2]:.3g}",
    ):
        assert expected in text
    assert html == render_report(compiled, FRONTIER)


def test_no_template_joins_two_sentences():
    """Jinja drops the newline after a tag, unless the tag ends in `+%}`."""
    for template in (ROOT / "compiler/hcc/report/templates").glob("*.jinja"):
        assert not re.findall(r"[\w.,}] *{%[^%]*[^+]%}\n(?:{%[^%]*%})*\w.*", template.read_text("utf-8"))
    assert "limits. These" in Page(render_report(compiled_of(random_model()), ESTIMATES)).text


def test_the_commonest_confusion_comes_first():
    compiled = compiled_of(random_model())
    parity = compiled.parity
    counts = np.zeros((6, 6), dtype=int)
    np.add.at(counts, (parity.truth, parity.c_classes), parity.truth != parity.c_classes)
    truth, answer, rows = re.search(r"Share c(\d) c(\d) (\d+)", Page(render_report(compiled, FRONTIER)).text).groups()
    assert counts[int(truth), int(answer)] == int(rows) == counts.max()


def test_users_text_stays_text_and_nothing_is_fetched():
    labels = ["<script>alert(1)</script>", '"><img src=x>', "</title></svg>", "{{ 7 * 7 }}", "a&amp;b", "é"]
    page = Page(render_report(compiled_of(random_model(), labels), FRONTIER))
    assert all(label in page.texts for label in [*labels, "<i>0"])
    assert not page.tags & {"script", "img", "link", "iframe"}
    assert not page.attributes & {"src", "href"}
    assert "url(" not in page.text


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_classes", [2, 30])
def test_every_kind_of_model(kind, n_classes):
    compiled = replace(compiled_of(random_model(1, kind, n_classes=n_classes)), budget=None, target="avr")
    html = render_report(compiled, [compiled.chosen])
    assert "Cycles 900" in Page(html).text
    assert not re.search(r"\b(nan|inf|None)\b", html)


def test_a_fault_is_shown():
    compiled = compiled_of(random_model())
    html = render_report(replace(compiled, parity=replace(compiled.parity, mismatches=2)), FRONTIER)
    assert "Bit-exact No" in Page(html).text
    assert "differs from the integer reference on 2 of 200" in html


def test_rows_without_labels_claim_no_accuracy():
    compiled = compiled_of(random_model())
    parity = replace(compiled.parity, truth=np.full(200, -2), origin="data")
    unscored = replace(compiled, parity=parity, candidates=replace(compiled.candidates, scored_rows=0))
    assert "ccuracy" not in Page(render_report(unscored, FRONTIER)).text


def test_1000_classes_stay_a_small_page():
    html = render_report(compiled_of(random_model(0, ("split", "argmax"), n_classes=1000), rows=5000), FRONTIER)
    assert len(html) < 600_000
    assert "c999" in Page(html).texts


def test_long_labels_get_the_whole_width():
    short, long = (compiled_of(random_model(), [f"{stem}{index}" for index in range(6)]) for stem in ("c", "bird/" * 5))
    assert 'class="pair"' in render_report(short, FRONTIER)
    assert 'class="pair"' not in render_report(long, FRONTIER)


def test_the_label_call_is_offered_only_with_labels():
    bare = compiled_of(random_model())
    assert "gesture_label" not in render_report(bare, FRONTIER)
    assert "gesture_label" in render_report(replace(bare, flash_parts={"labels": 20}), FRONTIER)


def test_the_budget_divides_the_frontier():
    chart, _ = frontier_charts(FRONTIER, [], FRONTIER[3], 4096, None)
    assert [x <= chart.limit for x, _, _ in chart.dots] == [True] * 4 + [False] * 2
    assert chart.chosen == chart.dots[3][:2]
    assert all(chart.axes.top <= y <= chart.axes.bottom for _, y, _ in chart.dots)


def test_the_limit_on_time_divides_its_frontier():
    by_time = [replace(point, worst_instructions=100 * 3**step) for step, point in enumerate(FRONTIER)]
    _, chart = frontier_charts(FRONTIER, by_time, by_time[2], None, 1000)
    assert [x <= chart.limit for x, _, _ in chart.dots] == [True] * 3 + [False] * 3
    assert all(chart.axes.left < x < chart.axes.right for x, _, _ in chart.dots)


@needs("cc")
@pytest.mark.parametrize("extras", [(), ("confidence",)])
def test_the_lines_to_paste_compile(tmp_path, extras):
    model = estimator_of(candidates_of(random_model()))
    compile_model(model, name="wave", extras=extras, report=tmp_path / "wave.html").write(tmp_path)
    [lines] = [text for text in Page((tmp_path / "wave.html").read_text("utf-8")).texts if "#include" in text]
    (tmp_path / "main.c").write_text(lines + "\n")
    subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "-c", "main.c"], cwd=tmp_path, check=True)
