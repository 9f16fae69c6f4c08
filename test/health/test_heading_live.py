"""The heading against the gyro, by the node's short memory."""

import numpy as np
from support import motion
from support.health import Rig, samples_of

from quat_gpu_node.health.heading import HeadingCheck
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.health.measure.travel import Travel


def test_a_bend_is_found_and_outlasts_a_long_rest():
    def yaw(time):
        return 40 * np.minimum(time, 50)

    samples = samples_of(motion.ideal(lambda t: (0 * t, 0 * t, yaw(t)), 300, 10))
    bent = motion.ideal(lambda t: (0 * t, 0 * t, yaw(t) + 12 * np.sin(np.radians(yaw(t)))), 300, 10)
    samples.quat = samples_of(bent).quat
    rig, check, states = Rig(live=True), HeadingCheck(Travel(Lookback.RECENT), lambda *_: None), []
    for second in range(299):
        report = rig.feed(samples.take(slice(10 * second, 10 * second + 10))).report()
        list(check.compare([report]))
        status = check.with_findings(report).status
        states.append(status.values["heading"])
    assert (set(states[:10]), set(states[20:])) == ({"unchecked"}, {"wrong"})
    (found,) = (each for each in status.findings if each.code == "heading_bent")
    assert abs(found.numbers["size_deg"] - 12) < 1.5
