"""The server's state: the database, the review queue, incident history and the register of orders."""
