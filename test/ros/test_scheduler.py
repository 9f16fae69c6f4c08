"""When the node's report runs, on a clock that the test moves."""

from quat_gpu_node.ros.node.scheduler import Scheduler

US, MS, SECOND = 10**3, 10**6, 10**9


class Report:
    """A job of 100 steps, each of which takes 100 µs."""

    def __init__(self):
        self.now_ns = self.steps = 0
        self.scheduler = Scheduler(self._job, lambda: self.now_ns)

    def _job(self):
        for _ in range(100):
            self.now_ns += 100 * US
            self.steps += 1
            yield

    def steps_of_a_turn(self, at_ns):
        self.now_ns, before = at_ns, self.steps
        self.scheduler.take_turn()
        return self.steps - before


def test_a_report_on_time_takes_one_step_in_each_turn():
    report = Report()
    due_ns = report.scheduler.due_ns
    assert [report.steps_of_a_turn(due_ns + turn * 700 * US) for turn in range(101)] == [1] * 100 + [0]
    assert report.scheduler.due_ns == due_ns + SECOND


def test_a_late_report_gets_as_much_time_as_the_batch_before_it_took():
    report = Report()
    assert report.steps_of_a_turn(report.scheduler.late_ns) == 1
    assert report.steps_of_a_turn(report.now_ns + 3 * MS) == 30


def test_seconds_that_were_missed_are_skipped():
    report = Report()
    due_ns = report.scheduler.due_ns
    assert report.steps_of_a_turn(due_ns + 5500 * MS) == 100
    assert report.scheduler.due_ns == due_ns + 6 * SECOND
