import json
import re
from contextlib import suppress

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from chainkeep.parsers import RouteParseError, RouteParser

NAMES = ["tech", "tech_support", "billing", "账单"]
PARSER = RouteParser(NAMES)

PIECES = [
    *"{}[]()\"'`“”｛｝:,;\\\n #",
    *NAMES,
    *["//", "/*", "*/", "```", "<think>", "</think>", "<< INPUT >>", "<< OUTPUT >>", "not ", "**"],
    *["destination", '"destination": ', '"next_inputs": ', "reason: ", '"confidence": ', "1e999"],
    *['{"destination": "billing"}', '{"destination": "tech", ', "\\u", "\\ud83d", "\ud83d", "null"],
]
awkward = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)
values = st.recursive(
    awkward | st.integers() | st.floats(allow_nan=False) | st.booleans() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(awkward, inner, max_size=3),
    max_leaves=5,
)


@st.composite
def valid_replies(draw):
    name = draw(st.sampled_from(NAMES))
    fields = [("destination", name), ("next_inputs", draw(values)), ("reason", draw(awkward))]
    text = json.dumps(
        dict(draw(st.permutations(fields))),
        indent=draw(st.sampled_from([None, 2, "\t"])),
        separators=draw(st.sampled_from([None, (",", ":"), (" , ", " : ")])),
        ensure_ascii=draw(st.booleans()),
    )
    frame = draw(st.sampled_from(["%s", "```json\n%s\n```", "<think>hm</think>Here: %s Done."]))
    return frame % text, name, json.loads(text)["next_inputs"]


@settings(max_examples=300)
@given(valid_replies())
def test_valid_json_keeps_next_inputs_exactly(case):
    reply, name, next_inputs = case
    decision = PARSER.decide(reply)
    assert decision.destination == name
    assert repr(decision.next_inputs) == repr(next_inputs)


@given(st.sampled_from(NAMES), values)
def test_a_python_literal_keeps_next_inputs_exactly(name, next_inputs):
    reply = repr({"destination": name, "next_inputs": next_inputs})
    assume(not re.search(r"inf|\\ud83d\\ud[c-f]", reply))  # these do not spell the same in JSON
    assume(not ('"' in reply and re.search(r"\\[xU]", reply)))  # two readings
    decision = PARSER.decide(reply)
    assert (decision.destination, decision.next_inputs) == (name, next_inputs)


@given(valid_replies(), st.booleans())
def test_no_prefix_gives_another_destination_or_a_shortened_input(case, cut_off):
    reply, name, next_inputs = case
    for end in range(len(reply)):
        with suppress(RouteParseError):
            decision = PARSER.decide(reply[:end], cut_off=cut_off)
            assert decision.destination == name
            assert decision.next_inputs in (None, next_inputs)


@settings(max_examples=500)
@given(awkward | st.text(), awkward, awkward, st.booleans())
def test_any_text_gives_a_known_destination_or_our_error(reply, prompt, caller, cut_off):
    with suppress(RouteParseError):
        decision = PARSER.decide(reply, prompt=prompt, caller_texts=[caller], cut_off=cut_off)
        assert decision.destination in [*NAMES, None]


@given(valid_replies(), valid_replies())
def test_two_objects_are_read_only_if_they_agree(first, second):
    reply = "\n".join(case[0].replace("<think>hm</think>", "") for case in (first, second))
    try:
        destination = PARSER.decide(reply).destination
    except RouteParseError:
        destination = None
    assert destination == (first[1] if first[1] == second[1] else None)
