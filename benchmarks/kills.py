"""Kill three writers that erase and back up, then look for anything lost or left: python -m benchmarks.kills"""

import argparse
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from support.writer import faults_after, kill_writers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    kills = parser.parse_args().kills
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        acknowledged = kill_writers(home, kills, random.Random(1))
        faults = faults_after(home, acknowledged)
        print(
            f"{kills} kills; acknowledged: {dict(Counter(verdict for verdict, _ in acknowledged))}; faults: {faults}",
            flush=True,
        )
        doctor = subprocess.run([sys.executable, "-m", "hitherto", "--home", home, "doctor"])
    raise SystemExit(bool(faults) or doctor.returncode)


if __name__ == "__main__":
    main()
