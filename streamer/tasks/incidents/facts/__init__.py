"""Adds the tagged mentions up into the facts that the rule table needs."""
