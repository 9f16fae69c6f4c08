from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import motion
from support.health import samples_of

from quat_gpu_node.imu.estimate import typical
from quat_gpu_node.imu.table import Table, Tabulator

IMU = motion.tumbling(4, 100)


def table_of(imu, cuts=()):
    tabulator, samples, parts = Tabulator(), samples_of(imu), []
    for rows in np.split(np.arange(len(samples)), sorted(cuts)):
        tabulator.add(samples.take(rows), imu.seconds[rows], 0)
        parts.append(tabulator.take())
    return Table.join([part for part in parts if part])


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.sets(st.integers(1, 399), max_size=6))
def test_the_spans_do_not_depend_on_where_batches_are_cut(cuts):
    whole, joined = table_of(IMU), table_of(IMU, cuts)
    for name in {each.name for each in fields(Table)} - {"white"}:
        np.testing.assert_allclose(getattr(joined, name), getattr(whole, name), atol=1e-9, err_msg=name)


def test_a_block_has_the_mean_and_the_variance_of_its_second():
    block, rows = table_of(IMU).blocks[1:2], slice(100, 201)
    assert block.gyro[0] == pytest.approx(IMU.gyro[rows].mean(axis=0), abs=1e-3)
    assert block.variance[0, 3:] == pytest.approx(IMU.accel[rows].var(axis=0), rel=0.05)


def test_no_span_crosses_a_gap():
    table = table_of(IMU[np.r_[:100, 250:400]])
    assert table.seconds.max() < 0.14 and table.seconds.sum() == pytest.approx(2.4, abs=0.1)


def test_the_bound_holds_the_truth_although_errors_last():
    errors = np.random.default_rng(0).normal(size=(300, 16)).repeat(10, axis=1)
    assert 0.88 < np.mean([not typical(each, "").exceeds(0) for each in errors]) < 0.99
