"""Grades incident reports by applying a rule table to the predicted event and the extracted facts."""
