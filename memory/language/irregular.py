"""English forms that the stemmer cannot join: a question asks what someone did "buy", and they said "bought"."""

_FAMILIES = """
become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
choose chose chosen, come came, draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten,
fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown, forget forgot forgotten,
get got gotten, give gave given, go went gone, grow grew grown, hear heard, hide hid hidden, hold held, keep kept,
know knew known, lead led, learn learnt, leave left, lend lent, lose lost, make made, meet met, pay paid,
ride rode ridden, run ran, say said, see saw seen, sell sold, send sent, shoot shot, sing sang sung, sit sat,
sleep slept, speak spoke spoken, spend spent, steal stole stolen, swim swam swum, take took taken, teach taught,
tell told, think thought, throw threw thrown, wake woke woken, wear wore worn, win won, write wrote written,
child children, foot feet, man men, mouse mice, person people, tooth teeth, wife wives, woman women
"""
_FORMS = {form: family for family in map(str.split, _FAMILIES.split(",")) for form in family}
# The verbs come first, up to "child".
PAST = [family[1] for family in map(str.split, _FAMILIES.partition("child")[0].split(",")) if family]


def forms(term: str) -> list[str]:
    return _FORMS.get(term, [term])
