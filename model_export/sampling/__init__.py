"""`railstream sample`: selects the unlabelled rows that are most worth labelling."""
