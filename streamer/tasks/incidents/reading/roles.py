"""The tagger's labels. The order of each enumeration is the order of the model's outputs."""

from enum import IntEnum, auto


class Role(IntEnum):
    """What a token says about the accident. A measure's lower-case name is the name of its fact."""

    HARMLESS = 0
    # Measures
    DEATHS = auto()
    SERIOUS_INJURIES = auto()
    SLIGHT_INJURIES = auto()
    INJURIES = auto()  # of unstated severity
    MISSING = auto()
    CASUALTIES = auto()  # dead and injured together
    LOSS_YUAN = auto()
    DERAILED = auto()
    DERAILED_POSITION = auto()
    INTERRUPTION_MINUTES = auto()
    DELAY_MINUTES = auto()
    OUTAGE_MINUTES = auto()
    COACHES_DETACHED = auto()
    COACHES_SCRAPPED = auto()
    COACHES_HEAVILY_DAMAGED = auto()
    LOCOMOTIVES_HEAVILY_DAMAGED = auto()
    LOCOMOTIVES_MODERATELY_DAMAGED = auto()
    UNIT_CARS_MODERATELY_DAMAGED = auto()
    # Dates and times of day
    OCCURRED = auto()
    STARTED = auto()  # a closure, stop or failure that began after the accident
    REOPENED = auto()
    DEPARTED = auto()
    REPAIRED = auto()
    # Stretches of words
    NO_CASUALTIES = auto()
    TRAIN_NUMBER = auto()
    PASSENGER_TRAIN = auto()
    FREIGHT_TRAIN = auto()
    LOCATION = auto()
    BOTH_TRACKS = auto()
    SIDING = auto()
    DANGEROUS_GOODS = auto()
    CATENARY_REMOVED = auto()


def _list_roles(first: Role, last: Role) -> tuple[Role, ...]:
    return tuple(map(Role, range(first, last + 1)))


MEASURE_ROLES = _list_roles(Role.DEATHS, Role.UNIT_CARS_MODERATELY_DAMAGED)
DURATION_ROLES = _list_roles(Role.INTERRUPTION_MINUTES, Role.OUTAGE_MINUTES)
DAMAGE_ROLES = _list_roles(Role.COACHES_DETACHED, Role.UNIT_CARS_MODERATELY_DAMAGED)
TIME_ROLES = _list_roles(Role.OCCURRED, Role.REPAIRED)


class Relation(IntEnum):
    """How a figure combines with the others of its measure. A later member gives a higher sum."""

    UNCONFIRMED = 0  # forecast, feared, vague or said to be unknown
    TOTAL = auto()
    PART = auto()
    ADDITION = auto()


class ReportKind(IntEnum):
    REPORT = 0
    FOLLOW_UP = auto()
    RETRACTION = auto()
    UNRELATED = auto()


# A word of harm with no number stands for 0 to 3 people or vehicles, or for a count that it does not give.
UNSTATED_COUNT = 4
COUNT_CLASSES = UNSTATED_COUNT + 1
