"""What one topic's report takes from the others."""

from dataclasses import replace

import pytest
from support import motion
from support.health import IMU, START_NS, Discard, alarms, samples_of

from quat_gpu_node.compute import open_device
from quat_gpu_node.health.assessment import Recording, assess
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.imu.travel import Travel
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.settings import from_keywords


def assessed(streams, lookback):
    """The statuses, by topic."""
    pipeline = Pipeline(from_keywords({}), open_device("auto"), lookback)
    for topic, samples in streams.items():
        pipeline.add(topic, IMU, Discard())
        pipeline.process(topic, samples)
    recording = None if lookback.is_live else Recording(lambda *_: None, Travel())
    if recording:
        pipeline.count_from(dict.fromkeys(streams, START_NS))
    reports = assess([pipeline.report(topic, named=False) for topic in streams], recording).topics
    return {report.status.name: report.status for report in reports}


@pytest.mark.parametrize("lookback", [Lookback.WHOLE, Lookback.RECENT], ids=["recording", "node"])
def test_a_part_that_another_topic_has_is_not_missing(lookback):
    whole = motion.tumbling(20, 20)
    gyro, accel = (samples_of(replace(whole, **{part: 0 * whole.gyro})) for part in ("accel", "gyro"))
    assert "accel_dead" in alarms(assessed({"/gyro": gyro}, lookback)["/gyro"])
    assert "accel_dead" not in alarms(assessed({"/gyro": gyro, "/accel": accel}, lookback)["/gyro"])
