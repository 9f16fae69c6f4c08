"""The schedule of reviews and reports, on a clock that only work advances."""

from quat_gpu_node.ros.chores import Chores

MS = 1_000_000


class Day:
    """Plays the engine's loop. A report has 40 steps of 4 ms, and a plain review one of 1 ms."""

    def __init__(self):
        self.now_ns, self.reports_ns, self.turns_ns = 0, [], []
        self.chores = Chores(self.round, lambda: self.now_ns)

    def round(self, report):
        for _ in range(40 if report else 1):
            self.now_ns += (4 if report else 1) * MS
            yield
        if report:
            self.reports_ns.append(self.now_ns)

    def run(self, batch_ns):
        while self.now_ns < 20_500 * MS:
            if (start_ns := self.now_ns) >= self.chores.due_ns:
                self.chores.take_turn()
                self.turns_ns.append(self.now_ns - start_ns)
            self.now_ns += batch_ns or max(0, self.chores.late_ns - self.now_ns)
        return self


def test_a_sample_waits_for_one_step_of_a_report_at_most():
    day = Day().run(batch_ns=2 * MS)
    assert max(day.turns_ns) == 4 * MS
    assert len(day.reports_ns) == 20


def test_reports_come_each_second_with_no_samples():
    reports_ns = Day().run(batch_ns=None).reports_ns
    assert reports_ns == [(1000 * second + 160) * MS for second in range(1, 21)]


def test_a_flood_does_not_starve_the_reports():
    assert len(Day().run(batch_ns=250 * MS).reports_ns) >= 19
