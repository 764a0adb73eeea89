"""Processes, programs and containers that come and go in one cgroup, and what they did."""
import random
import shutil
import subprocess
import threading
import time
from collections import Counter, deque

from containers import new_id
from harness import TIMEOUT, Builder, Spawner, output_of, read_line

ROUND_SECONDS = 1
# A program's file outlives it by so many rounds, or by none.
GRACE_ROUNDS = 10
SHORT_JOBS = 6
LONG_JOBS = 8
CONTAINERS = 3
NEW_PROGRAM = """
static void work_{number}(volatile long *cells, long count)
{{
    for (long i = 0; i < 2000 * count; i++)
        cells[i * 7919 % count] += {number};
}}
void (*volatile call)(volatile long *, long) = work_{number};
void work(volatile long *cells, long count) {{ call(cells, count); }}
"""
# With its own count of faults, which nobody knows.
BYSTANDERS = ("ls -l /usr/lib", "perl -e '$seen{$_}++ for 1..5000'", "seq 5000 | sort -r | cksum")


def send(process, text):
    print(text, file=process.stdin, flush=True)


def reap(spawner):
    for process in [process for process in spawner.processes if process.poll() is not None]:
        process.stdin.close()
        process.stdout.close()
        spawner.processes.remove(process)


class Job:
    """A running workloads/churn.c. `key` is its comm and its container's id."""

    def __init__(self, process, key, threads, files=()):
        self.process, self.key, self.threads, self.files = process, key, threads, files

    def fault(self, count):
        send(self.process, count)
        read_line(self.process)
        return count * self.threads

    def end(self):
        send(self.process, 0)
        assert self.process.wait(TIMEOUT) == 0, f"{self.key} failed"


class Churn:
    """`faults` has those in touch(), by a job's key. Read it while no round runs."""

    def __init__(self, engine, seed):
        self.engine, self.chance = engine, random.Random(seed)
        self.directory = engine.new_directory("churn")
        build = Builder(self.directory)
        self.program, self.object = build("churn.c", "-g"), build("churn.c", "-g", "-c")
        self.static = build("churn.c", "-static", "-Wl,--gc-sections")
        self.spawn = Spawner()
        # As on a whole host, most processes descend from one that the daemon knows.
        self.shell = self.spawn(*engine.within("shell"), "sh", "-e", cwd=self.directory,
                                start_new_session=True)
        self.faults, self.made = Counter(), Counter()
        self.long_jobs, self.containers, self.litter = [], [], deque()
        self.stopping, self.thread, self.failure = threading.Event(), None, None

    def name(self, kind):
        self.made[kind] += 1
        return f"{kind}_{self.made[kind]}"

    def run(self, command):
        send(self.shell, f"({command}) > /dev/null; echo")
        read_line(self.shell)

    def run_chain(self, *steps, is_counted=True):
        """One process that calls exec for each further (program, name)."""
        words, lines = [], ""
        for program, name in steps:
            threads, count = self.chance.randint(1, 3), self.chance.randint(1, 100)
            words += [str(program), name, str(threads)]
            lines += f"{count} 0 "
            if is_counted:
                self.faults[name, None] += count * threads
        self.run(f"printf '%s\\n' {lines} | {' '.join(words)}")

    def start_job(self, spawn, name, threads):
        process = spawn(*self.engine.within("long"), self.program, name, threads,
                        start_new_session=True)
        return Job(process, (name, None), threads)

    def start_long_job(self):
        return self.start_job(self.spawn, self.name("long"), self.chance.randint(1, 2))

    def start_container(self):
        name, root = self.name("box"), self.engine.new_directory("rootfs")
        output_of("cp", self.static, root / "app")
        box = self.engine.start(root, "/app", name, 1, container_id=new_id(),
                                start_new_session=True)
        return Job(box.process, (name, box.id), 1, (root, box.bundle))

    def replace_one(self, jobs, most, start):
        """A random one goes, so that some live long. The others do a little."""
        if len(jobs) == most:
            job = jobs.pop(self.chance.randrange(most))
            job.end()
            self.litter += [(self.made["round"], path) for path in job.files]
        jobs.append(start())
        for job in jobs:
            self.faults[job.key] += job.fault(self.chance.randint(1, 50))

    def run_new_program(self):
        """Every other one is deleted at once, so its samples may rightly have no names."""
        name = self.name("new")
        number, folder = self.made["new"], self.directory / name
        folder.mkdir()
        (folder / "new.c").write_text(NEW_PROGRAM.format(number=number))
        self.run(f"cd {name}; gcc -O1 -g -pthread new.c {self.object} -o {name}")
        is_kept = number % 2
        self.run_chain((folder / name, name if is_kept else f"gone_{number}"), is_counted=is_kept)
        if is_kept:
            self.litter.append((self.made["round"], folder))
        else:
            shutil.rmtree(folder)

    def run_round(self):
        self.made["round"] += 1
        for _ in range(SHORT_JOBS):
            self.run_chain(*((self.chance.choice((self.program, self.static)), self.name("short"))
                             for _ in range(self.chance.randint(1, 2))))
        self.run(self.chance.choice(BYSTANDERS))
        self.run_new_program()
        self.replace_one(self.long_jobs, LONG_JOBS, self.start_long_job)
        self.replace_one(self.containers, CONTAINERS, self.start_container)
        while self.litter and self.litter[0][0] + GRACE_ROUNDS < self.made["round"]:
            shutil.rmtree(self.litter.popleft()[1])
        reap(self.spawn)
        reap(self.engine.spawn)

    def run_rounds(self):
        try:
            while True:
                due = time.monotonic() + ROUND_SECONDS * self.chance.uniform(0.8, 1.2)
                self.run_round()
                if self.stopping.wait(due - time.monotonic()):
                    return
        except (AssertionError, OSError, subprocess.SubprocessError) as failure:
            self.failure = failure

    def start(self):
        self.stopping.clear()
        self.thread = threading.Thread(target=self.run_rounds)
        self.thread.start()

    def check(self):
        if self.failure:
            raise self.failure

    def stop(self):
        """Returns after the round that is running."""
        self.stopping.set()
        if self.thread:
            self.thread.join()

    def close(self):
        self.stop()
        self.spawn.kill_all()
