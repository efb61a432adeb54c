from hypothesis import given, settings
from hypothesis import strategies as st

from plc_lightning.data.files.evidence.decisions import (
    Action,
    Decision,
    audit_answers,
    checks_in,
    disagreements,
    merged,
)

CAT, DOG = ("cat",), ("dog",)


def at(second):
    return f"2026-01-01T00:00:{second:02}.000Z"


def said(reviewer, second, check, blind="no", replaces=()):
    return Decision(0, check, blind, reviewer, at(second), tuple(map(at, replaces)))


CHECKS = st.sampled_from([CAT, DOG, *Action])
WORDS = st.tuples(st.sampled_from("abc"), CHECKS, st.sampled_from(["yes", "no"]), st.sets(st.integers(0, 7)))


@settings(derandomize=True, deadline=None)
@given(st.lists(WORDS, max_size=8), st.randoms(use_true_random=False))
def test_logs_merge_alike_in_any_order_and_any_number_of_times(words, random):
    decisions = [said(who, second, *rest) for second, (who, *rest) in enumerate(words)]
    once, again = merged((), decisions), ()
    for each in random.sample(decisions * 2, 2 * len(decisions)):
        again = merged(again, [each])
    assert sorted(again, key=lambda each: each.time) == decisions
    assert (checks_in(again), audit_answers(again)) == (checks_in(once), audit_answers(once))


def test_a_disagreement_is_no_check_until_someone_who_saw_it_decides():
    log = (said("ann", 1, CAT, "yes"), said("bob", 2, DOG, "yes"))
    assert (checks_in(log), [*disagreements(log)], audit_answers(log)) == ({0: Action.CLEAR}, [0], ([], [0]))
    log += (said("cy", 3, CAT, replaces=[1, 2]),)
    assert (checks_in(log), disagreements(log), audit_answers(log)) == ({0: CAT}, {}, ([0], []))
    assert [*disagreements((*log, said("cy", 4, Action.CLEAR)))] == [0]


def test_a_reviewer_takes_back_only_what_is_theirs_or_was_in_sight():
    log = (said("ann", 1, CAT), said("bob", 2, DOG))
    assert checks_in((*log, said("ann", 3, Action.CLEAR))) == {0: DOG}
    assert checks_in((*log, said("ann", 3, Action.CLEAR, replaces=[2]))) == {0: Action.CLEAR}


def test_a_later_look_keeps_a_blind_answer_in_the_audit():
    log = (said("ann", 1, CAT, "yes"),)
    assert audit_answers((*log, said("ann", 2, CAT))) == ([0], [])
    assert audit_answers((*log, said("ann", 2, DOG))) == ([], [0])
    assert audit_answers((*log, said("ann", 2, Action.CLEAR))) == ([], [])


def test_an_edited_line_outlasts_a_repeat_of_the_line_that_it_was():
    log = merged((said("ann", 1, CAT),), [said("ann", 1, DOG)])
    assert checks_in(merged(log, [said("ann", 1, CAT)])) == {0: DOG}
    assert checks_in(merged(log, [log[-1]._replace(check=CAT)])) == {0: CAT}


def test_a_hand_written_line_overrules_unless_it_has_a_name():
    log = (said("ann", 1, CAT),)
    assert checks_in(merged(log, [Decision(0, DOG)])) == {0: DOG}
    named = merged(log, [Decision(0, DOG, reviewer="bob")])
    assert [*disagreements(named)] == [0]
    settled = merged(named, [Decision(0, CAT)])
    assert checks_in(merged(settled, [Decision(0, DOG, reviewer="bob")])) == {0: CAT}
