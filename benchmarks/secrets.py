"""Score the masking of secrets: python -m benchmarks.secrets FILE.jsonl

Each line has a "text", optionally the message "before" it, and its exact "secret", or null for a lookalike. A secret
counts as masked only if none of its letters and digits is left, and a lookalike as damaged if anything in it is masked.
"""

import argparse
import json
from pathlib import Path

from hitherto.memory.secrets import masking


def is_right(case: dict) -> bool:
    text, secret = case["text"], case["secret"]
    found = masking.find(text, case.get("before") or "")
    if secret is None:
        return not found
    if secret not in text:
        raise SystemExit(f"The secret {secret!r} is not in its text.")
    start = text.rindex(secret)
    hidden = {place for each in found for place in range(each.start, each.stop)}
    return all(place in hidden for place in range(start, start + len(secret)) if text[place].isalnum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--quiet", action="store_true", help="Print only the totals.")
    arguments = parser.parse_args()
    cases = [json.loads(line) for line in arguments.file.read_text("utf-8").split("\n") if line.strip()]
    wrong = [case for case in cases if not is_right(case)]
    for case in () if arguments.quiet else wrong:
        masked = masking.mask(case["text"], about=case.get("before") or "")
        print("damaged" if case["secret"] is None else "missed ", json.dumps(masked, ensure_ascii=False))
    secrets, missed = (sum(case["secret"] is not None for case in each) for each in (cases, wrong))
    lookalikes, damaged = len(cases) - secrets, len(wrong) - missed
    print(f"secrets masked: {secrets - missed} of {secrets} ({(secrets - missed) / (secrets or 1):.1%})")
    print(f"lookalikes damaged: {damaged} of {lookalikes} ({damaged / (lookalikes or 1):.1%})")


if __name__ == "__main__":
    main()
