"""Picks familiar nouns, with their definitions, from the WordNet 3.0 database files."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

# Lexicographer files, by number. Those about people and groups are left out: they hold the slurs.
ANIMAL, ARTIFACT, FEELING, FOOD, NATURAL_OBJECT, PHENOMENON, PLANT, SUBSTANCE, TIME = 5, 6, 12, 13, 17, 19, 20, 27, 28
ALWAYS_FAMILIAR = {ANIMAL, FOOD, PLANT}
TOPICS = ALWAYS_FAMILIAR | {ARTIFACT, FEELING, NATURAL_OBJECT, PHENOMENON, SUBSTANCE, TIME}

UNSUITABLE_GLOSS = re.compile(
    r"sex|erotic|obscen|offensive|vulgar|derogat|slang|genital|prostitut|porn|excre[mt]|fec[ae]|urin[ae]|narcotic"
    r"|\bdrugs?\b|tortur|execut|slave|corpse|negro|primitive|savage|indians?\b|eskimo|gyps[yi]",
    re.IGNORECASE,
)


class Sense(NamedTuple):
    topic: int
    words: list
    gloss: str
    has_usage_label: bool


def word_list(name):
    lines = Path(__file__).with_name(name).read_text().splitlines()
    return [word for line in lines if not line.startswith("#") for word in line.split()]


def records(path):
    # Indented lines are the licence.
    return (line for line in path.read_text().splitlines() if not line.startswith(" "))


def read_noun_senses(folder):
    """The senses of each noun, the most frequent first."""
    by_offset = {}
    for line in records(folder / "data.noun"):
        head, gloss = line.split(" | ", 1)
        fields = head.split()
        words = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
        definition = gloss.split('"')[0].rstrip(" ;:,")  # Examples follow in quotes.
        by_offset[fields[0]] = Sense(int(fields[1]), words, definition, ";u" in fields)
    senses = {}
    for fields in map(str.split, records(folder / "index.noun")):
        senses[fields[0]] = [by_offset[offset] for offset in fields[-int(fields[2]) :]]
    return senses


def read_usage_counts(folder):
    """How often each word occurs in WordNet's tagged texts: as a noun, and as anything else."""
    as_noun, as_other = Counter(), Counter()
    for key, _, count in map(str.split, records(folder / "cntlist.rev")):
        word, sense = key.split("%")
        (as_noun if sense.startswith("1") else as_other)[word] += int(count)
    return as_noun, as_other


def familiar_nouns(folder, vocabulary, count):
    """`count` (word, gloss) pairs in alphabetical order. `vocabulary` ranks common words, the commonest lowest."""
    senses = read_noun_senses(Path(folder))
    as_noun, as_other = read_usage_counts(Path(folder))
    excluded = set(word_list("excluded-words.txt"))

    def is_suitable(word):
        sense = senses[word][0]
        return (
            re.fullmatch("[a-z]{3,}", word)
            and word not in excluded
            and word in sense.words  # Not a proper name, which would be capitalised there.
            and sense.topic in TOPICS
            and not sense.has_usage_label
            and not UNSUITABLE_GLOSS.search(sense.gloss)
            and as_noun[word] >= as_other[word]
            and (word in vocabulary or (as_noun[word] > 0 and sense.topic in ALWAYS_FAMILIAR))
        )

    def unfamiliarity(word):
        return senses[word][0].topic not in ALWAYS_FAMILIAR, -as_noun[word], vocabulary.get(word, 0), word

    chosen = {word: next(s for s in senses[word] if s.topic == ANIMAL) for word in word_list("birds.txt")}
    chosen |= {word: senses[word][0] for word in word_list("included-words.txt")}
    for word in sorted(filter(is_suitable, senses), key=unfamiliarity):
        sense = senses[word][0]
        # One word per sense, or a search would mostly find synonyms with the same definition.
        if len(chosen) < count and word not in chosen and sense not in chosen.values():
            chosen[word] = sense
    return sorted((word, sense.gloss) for word, sense in chosen.items())
