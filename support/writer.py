"""A process that writes to a store until it is killed, and prints each write once it has been acknowledged."""

import itertools
import subprocess
import sys
import time
from pathlib import Path

from hitherto import HithertoError, Memory
from hitherto.memory.erasure import scrub
from hitherto.memory.storage import backups, encryption
from hitherto.memory.storage.backup_folder import Manifest
from hitherto.memory.transfer import automatic
from hitherto.memory.views import health
from hitherto.settings import load
from support.disk import on_disk
from support.fake_anthropic import check_messages

FILLER = "The trains along the coast were late again this morning. " * 5


def acknowledge(*words):
    print(*words, flush=True)


def settings_for(home):
    return load(home=home, backup_folder=Path(home).with_name("elsewhere"))


def write(home, name, run):
    backups.DAY = automatic.EVERY = 2  # so that kills land in daily backups, and in their pruning and copying
    with Memory(settings=settings_for(home)) as memory:
        memory.semantic.start()
        memory.backups.start()
        session = memory.session(name)
        for i in itertools.count():
            tag = f"{name}r{run}n{i}"
            with session.turn():
                acknowledge("kept", memory.save(f"Parcel {tag} has arrived").id)
                call = {"type": "tool_use", "id": tag, "name": "look", "input": {}}
                result = {"type": "tool_result", "tool_use_id": tag, "content": FILLER}
                for role, content in [("user", f"Where is {tag}?"), ("assistant", [call]), ("user", [result])]:
                    acknowledge("kept", session.append({"role": role, "content": content}))
                    time.sleep(0.01)
                session.compact(budget=600)
            if i % 40 == 5:
                memory.forget(memory.save(secret := f"secret{tag}x").id)
                acknowledge("erased", secret)


class Writer:
    def __init__(self, home, name, run):
        self._output = home.with_name(f"{name}-{run}.out")
        with self._output.open("w") as output:
            command = [sys.executable, "-m", "support.writer", home, name, str(run)]
            self.process = subprocess.Popen(command, stdout=output)

    def acknowledged(self):
        return [line.split() for line in self._output.read_text().split("\n")[:-1]]

    def wait_for_writes(self):
        while not self.acknowledged():
            assert self.process.poll() is None, "the writer failed by itself"
            time.sleep(0.01)

    def kill(self):
        assert self.process.poll() is None, "the writer failed by itself"
        self.process.kill()
        self.process.wait()
        return self.acknowledged()


def kill_writers(home, kills, chance, longest=1.0):
    """Keep three writers running, killing one at a time. Returns all that they acknowledged."""
    writers = {name: Writer(home, name, 0) for name in "abc"}
    acknowledged = []
    try:
        for run in range(1, kills - 2):
            name = chance.choice("abc")
            if chance.random() < 0.9:  # the others die while they start
                writers[name].wait_for_writes()
            time.sleep(chance.uniform(0, longest))
            acknowledged += writers[name].kill()
            writers[name] = Writer(home, name, run)
        for writer in writers.values():
            writer.wait_for_writes()
            acknowledged += writer.kill()
    finally:
        for writer in writers.values():
            writer.process.kill()
    return acknowledged


def faults_after(home, acknowledged):
    """What is wrong with a store at its next start."""
    faults = []
    with Memory(settings=settings_for(home)) as memory:
        memory.backups.make()
        for item in (item for verdict, item in acknowledged if verdict == "kept"):
            try:
                memory.get(item)
            except HithertoError:
                faults.append(f"lost {item}")
        for name in "abc":
            with memory.session(name).turn():
                memory.session(name).compact(budget=600)
                check_messages(memory.session(name).window(budget=600))
        checks = [
            health.database(memory.db),
            health.keywords(memory.db),
            health.vector_index(memory.db, memory.semantic),
        ]
        faults += [check.finding for check in checks if not check.ok] + ["unscrubbed"] * scrub.pending(memory.db)
        faults += [f"stale copies in {place}" for place in Manifest.of(home).stale]
        folder = memory.backups.folder
    (opened := home.with_name("decrypted")).mkdir()
    for copy in folder.path.iterdir():
        encryption.decrypt(copy, opened / copy.name, folder.key())
    for backup in (*(home / "backups").iterdir(), *opened.iterdir()):
        faults += [f"{backup.name}: {fault}" for fault in filter(None, [backups.fault_in(backup)])]
    erased = [word for verdict, word in acknowledged if verdict == "erased"]
    return faults + [f"kept {word}" for word in erased if on_disk(home, word) or on_disk(opened, word)]


if __name__ == "__main__":
    write(*sys.argv[1:])
