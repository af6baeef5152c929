"""The editors' forms, and the conversion of the values that a reviewer writes to a record's fields."""
