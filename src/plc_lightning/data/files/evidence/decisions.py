"""The log of who decided what about which row. Logs merge, in any order, and the checks follow from them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from enum import Enum
from typing import Literal, NamedTuple, TypeAlias


class Action(Enum):
    DROP = "drop"
    #: Takes an earlier check back.
    CLEAR = "clear"


#: A row's right label, or all its right tags, as a trusted file spells them; or an action.
Check: TypeAlias = tuple[str, ...] | Action
#: An answer in the audit; one there that came to see the label; any other; or the file does not say.
Blind: TypeAlias = Literal["yes", "shown", "no", ""]
#: The time of checks from before there was a log.
LONG_AGO = "1970-01-01T00:00:00.000Z"


_INSTANT = timedelta(milliseconds=1)


class Decision(NamedTuple):
    row: int
    check: Check
    blind: Blind = ""
    reviewer: str = ""
    #: When it was saved, in ISO 8601. With the row, this names the decision. A hand-written line has none.
    time: str = ""
    #: The times of the other reviewers' decisions on the row that were in sight, and are overruled.
    replaces: tuple[str, ...] = ()


Log: TypeAlias = tuple[Decision, ...]


def merged(log: Log, new: Iterable[Decision]) -> Log:
    """The log with the decisions that it lacks. A line that was edited is newer than the one that it was.

    A hand-written line overrules all that its row has. If it names a reviewer, it leaves other names' alone.
    """
    latest, known = latest_by_row(log), {each._replace(reviewer="") for each in log}
    names = {(each.row, each.time) for each in log}
    now, times, added = _after(log), dict[str, str](), []
    for each in new:
        if not each.time:
            before = latest.get(each.row, [])
            own = [
                old
                for old in (before if each.reviewer else standing(before))
                if old.reviewer == each.reviewer
            ]
            overruled = [old.time for old in before if not (each.reviewer and old.reviewer)]
            is_repeat = own and own[0].check == each.check and (each.blind != "yes" or own[0].blind == "yes")
            if is_repeat and (each.reviewer or len(standing(before)) == 1):
                continue
            time = times.setdefault(each.reviewer, _written(now + len(times) * _INSTANT))
            each = each._replace(time=time, replaces=tuple(overruled))
        # A reviewer's name may have changed since.
        if (nameless := each._replace(reviewer="")) not in known:
            known.add(nameless)
            added.append(each)
            if (each.row, each.time) in names:
                # Under a time of its own, the next download can be edited back.
                added.append(each._replace(time=_written(datetime.fromisoformat(each.time) + _INSTANT)))
    return (*log, *added)


def latest_by_row(log: Log) -> dict[int, list[Decision]]:
    """For each row, every reviewer's last word."""
    rows: dict[int, dict[str, Decision]] = defaultdict(dict)
    for each in sorted(log, key=lambda each: each.time):
        rows[each.row][each.reviewer] = each
    return {row: [*own.values()] for row, own in rows.items()}


def standing(latest: Sequence[Decision]) -> list[Decision]:
    """Of one row's last words, the answers that nobody has overruled or taken back."""
    overruled = {time for each in latest for time in each.replaces if time != each.time}
    return [each for each in latest if each.time not in overruled and each.check is not Action.CLEAR]


def checks_in(log: Log) -> dict[int, Check]:
    """By row, the answer on which its reviewers agree. CLEAR where there is none, or they disagree."""
    answers = {row: {each.check for each in standing(own)} for row, own in latest_by_row(log).items()}
    return {row: own.pop() if len(own) == 1 else Action.CLEAR for row, own in answers.items()}


def disagreements(log: Log) -> dict[int, list[Decision]]:
    answers = {row: standing(own) for row, own in sorted(latest_by_row(log).items())}
    return {row: own for row, own in answers.items() if len({each.check for each in own}) > 1}


def audit_answers(log: Log) -> tuple[list[int], list[int]]:
    """The rows whose check is a blind answer; and the audit's other rows, whose truth is in doubt."""
    asked: dict[tuple[int, str], list[Decision]] = defaultdict(list)
    for each in sorted(log, key=lambda each: each.time):
        if each.check is Action.CLEAR:
            asked.pop((each.row, each.reviewer), None)
        elif each.blind in ("yes", "shown"):
            asked[each.row, each.reviewer].append(each)
    checks, disputed = checks_in(log), disagreements(log)
    answers = [each for own in asked.values() for each in own]
    answers = [each for each in answers if isinstance(checks[each.row], tuple) or each.row in disputed]
    sure = {each.row for each in answers if each.blind == "yes" and each.check == checks[each.row]}
    return sorted(sure), sorted({each.row for each in answers} - sure)


def _after(log: Log) -> datetime:
    """Now, or later than all of the log if a clock was wrong."""
    last = datetime.fromisoformat(max((each.time for each in log), default=LONG_AGO))
    return max(datetime.now(UTC), last + _INSTANT)


def read_time(text: str) -> str:
    """Any ISO 8601 time in the log's one form, which sorts as text. Raises ValueError for anything else."""
    time = datetime.fromisoformat(text)
    return _written(time.astimezone(UTC) if time.tzinfo else time)


def _written(time: datetime) -> str:
    return f"{time.replace(tzinfo=None).isoformat(timespec='milliseconds')}Z"
