"""What /proc says of a process."""
from collections import namedtuple
from pathlib import Path

TaskStat = namedtuple("TaskStat", "state own_ticks all_ticks")


def task_stat(pid):
    """Its state, and its clock ticks without and with those of the children that it reaped."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    return TaskStat(fields[0], sum(map(int, fields[11:13])), sum(map(int, fields[11:15])))
