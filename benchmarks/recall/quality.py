"""Recall@10 on conversations, and the first hit on short facts, through `Memory.recall` with default settings.

python -m benchmarks.recall.quality --cache FOLDER [--one-session] SET.json...
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from benchmarks.recall import sets
from hitherto import Hit, Memory
from hitherto.memory.language.terms import identifiers
from hitherto.memory.recall.search import absent_ids

LIMIT = 10


def answers(trials: list[sets.Trial]) -> Iterator[tuple[sets.Question, list[Hit]]]:
    for trial in trials:
        with Memory(trial.home) as memory:
            while memory.semantic.chroma.sync():
                pass
            for question in trial.questions:
                yield question, memory.recall(question.text, limit=LIMIT, now=question.now)


def share_found(question: sets.Question, hits: list[Hit]) -> float:
    return len(question.evidence & {hit.id for hit in hits}) / len(question.evidence)


def fact_scores(trial: sets.Trial) -> dict[str, list[float]]:
    scores = defaultdict(list)
    for question, hits in answers([trial]):
        if question.kind == "absent":
            offered = any(identifiers(hit.text).keys() & identifiers(question.text).keys() for hit in hits)
            scores["absent id: reported"].append(float(bool(absent_ids(question.text, hits)) and not offered))
        elif question.kind == "unrelated":
            scores["unrelated: hits offered unasked"].append(sum(hit.relevant for hit in hits))
        elif question.kind != "conversation":
            scores[f"{question.kind}: first"].append(share_found(question, hits[:1]))
            if question.kind != "invoice":
                scores["labelled: first"].append(share_found(question, hits[:1]))
                scores["labelled: in the top 3"].append(share_found(question, hits[:3]))
                scores["labelled: offered unasked"].append(share_found(question, [hit for hit in hits if hit.relevant]))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="without any, only the facts are scored")
    parser.add_argument("--cache", type=Path, required=True, help="where the embedded stores are kept between runs")
    parser.add_argument("--one-session", action="store_true", help="load each history as one endless conversation")
    options = parser.parse_args()
    for path in options.files:
        trials = sets.conversations(path, options.cache, one_session=options.one_session)
        print(f"{path.stem}: {mean(share_found(*answer) for answer in answers(trials)):.3f}", flush=True)
    for among in [None, *(sets.histories(path)[0] for path in options.files[:1])]:
        print("facts among a conversation" if among else "facts")
        for name, values in sorted(fact_scores(sets.facts(options.cache, among)).items()):
            print(f"  {name:34} {mean(values):.3f} of {len(values)}")
    for path in options.files[:1]:
        asides = list(answers([sets.asides(options.cache, sets.histories(path)[0])]))
        print(f"facts in passing: {mean(share_found(*answer) for answer in asides):.3f} of {len(asides)}")


if __name__ == "__main__":
    main()
