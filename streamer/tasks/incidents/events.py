"""The events that the code handles specially. The rule table defines all others."""

ROUTINE = "routine"  # nothing went wrong
NOT_REAL = "not_real"  # a drill, a case study or a false alarm
UNSPECIFIED = "unspecified"  # an accident of unstated type
TRAIN_DERAILMENT = "train_derailment"
SHUNTING_DERAILMENT = "shunting_derailment"
