"""The report's errors by node, its boxes, and the frontier of time."""

from dataclasses import replace

import numpy as np
import pytest

from hcc.ir.stage import leaf
from hcc.options import Options
from hcc.reference.floating import run_float
from hcc.report.charts import WIDTH
from hcc.report.node_errors import rows_by_node
from hcc.report.outline import outline
from hcc.report.tree_chart import tree_chart
from hcc.search.search import Search
from hcc.stages.nodes.split import Split
from hcc.targets import TARGETS
from tests.compiler.test_search import networks
from tests.models import plain_model, random_model, random_rows


def errors_of(children, values, truth):
    """Three splits of one feature: at 0, then at 1 above it and at -1 below it."""
    nodes = Split(0, (1, 2)), Split(1, tuple(map(leaf, children[:2]))), Split(2, tuple(map(leaf, children[2:])))
    model = plain_model(np.ones((3, 1)), np.array([0.0, -1.0, 1.0]), nodes, 4)
    outcome = run_float(model, np.array(values)[:, None])
    found = rows_by_node(model.classifier.node_summaries(), outcome, np.array(truth))
    return [(node.errors, node.rows) for node in found]


def test_an_error_counts_where_the_true_class_was_lost():
    values = [2, 2, 2, 0.5, -2, -2, np.nan]
    assert errors_of([0, 1, 2, 3], values, [0, 1, 3, 0, 0, -2, 1]) == [(2, 5), (2, 4), (0, 1)]


def test_a_class_on_both_sides_of_a_split_is_not_lost_there():
    assert errors_of([0, 1, 1, 3], [2, -2, -2], [1, 1, 0]) == [(1, 3), (1, 1), (1, 2)]


@pytest.mark.parametrize("kinds", [("split",), ("split", "argmax"), ("split", "shortlist"), ("network",)])
@pytest.mark.parametrize("n_classes", [4, 300])
def test_every_box_is_labelled_and_the_boxes_hold_every_error(kinds, n_classes):
    model = random_model(2, kinds, n_classes=n_classes)
    labels = tuple(f"a long name for class {index}" for index in range(n_classes))
    outcome = run_float(model, random_rows(model, 500))
    truth = np.where(np.arange(500) % 3, outcome.classes, np.arange(500) % n_classes)
    found = rows_by_node(model.classifier.node_summaries(), outcome, truth)
    chart = tree_chart(outline(model, labels), found, labels)
    assert all(box.lines and 6 * max(map(len, box.lines)) < box.width for box in chart.boxes)
    assert sum(box.width * box.height for box in chart.boxes) == WIDTH * chart.height
    shown = sum(int(box.lines[-1].split()[0]) for box in chart.boxes if " error" in box.lines[-1])
    assert shown == np.count_nonzero(truth != outcome.classes)


def test_each_time_on_the_frontier_works_as_a_limit():
    options = Options(target=TARGETS["cortex-m4"])
    points = Search(networks(), options).time_frontier()
    assert len(points) > 1
    for point in points:
        chosen = Search(networks(), replace(options, max_instructions=point.worst_instructions)).choose()
        assert chosen.trial.accuracy == point.validation_accuracy
