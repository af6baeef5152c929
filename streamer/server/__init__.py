"""`railstream server`: consumes the records into the database, and serves the API and the console."""
